import { Inbox, Sparkles } from 'lucide-react';
import { useEffect, useState } from 'react';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useHotkey } from '@/components/patterns/use-hotkey';
import { TeamFilter, useTeamFilter } from '@/components/teams/team-filter';
import { ButtonLink } from '@/components/ui/button';
import { recoverFocus } from '@/components/ui/focus';
import { useApi } from '@/lib/apps/console/queries';
import type { MissInbox as Listing } from '@/lib/control/misses/schema';
import { routes } from '@/lib/domain/console-routes';
import { groupBy, sumOf } from '@/lib/util/collections';
import { MissGroupCard } from './miss-group-card';
import { type MissDecisions, useMissDecisions } from './use-miss-decisions';

export function MissInbox() {
  // Only the groups are shown, so one item is enough.
  const inbox = useApi('listMisses', { limit: 1, team: useTeamFilter() });
  const decisions = useMissDecisions();
  useHotkey('u', () => decisions.undo(), { repeats: false });
  return (
    <div className="space-y-4">
      <TeamFilter />
      <Loaded query={inbox}>{(listing) => <Groups {...listing} decisions={decisions} />}</Loaded>
    </div>
  );
}

function Groups({ groups: all, open, decisions }: Listing & { decisions: MissDecisions }) {
  const t = useTranslations('misses');
  const groups = all.flatMap((group) => {
    const queries = group.queries.filter(({ ids }) => !ids.every((id) => decisions.pending.has(id)));
    return queries.length ? { ...group, queries, count: sumOf(queries.map(({ ids }) => ids.length)) } : [];
  });
  // The focus stays with its group when the order changes. When that group leaves, the next one takes its place.
  const [focus, setFocus] = useState<{ id?: string; index: number }>({ index: 0 });
  const found = groups.findIndex(({ id }) => id === focus.id);
  const current = found >= 0 ? found : Math.min(focus.index, groups.length - 1);
  const focusOn = (index: number) => setFocus({ id: groups[index]?.id, index });
  const move = (step: number) => document.getElementById(`misses-${groups[current + step]?.id}`)?.focus();
  useHotkey('j', () => move(1));
  useHotkey('k', () => move(-1));

  const byState = groupBy(groups, ({ state }) => state);
  const isDone = focus.id !== undefined && !byState.has('open');
  useEffect(() => {
    if (isDone) recoverFocus();
  }, [isDone]);
  const unlisted = open - sumOf(all.map(({ state, count }) => (state === 'open' ? count : 0)));
  return (
    <>
      <NextSteps fixes={decisions.fixes} />
      {!byState.has('open') && (
        <div className="card">
          <EmptyState icon={Inbox} title={t('empty')} text={t('emptyText')}>
            <ButtonLink href={routes.connect()}>{t('connect')}</ButtonLink>
          </EmptyState>
        </div>
      )}
      {[...byState].map(([state, some]) => (
        <Panel key={state} title={t(`${state}.title`)} note={t(`${state}.note`)} flush>
          <div className="divide-y">
            {some.map((group) => (
              <MissGroupCard
                key={group.id}
                group={group}
                decisions={decisions}
                isCurrent={group === groups[current]}
                onFocus={() => focusOn(groups.indexOf(group))}
              />
            ))}
            {state === 'open' && unlisted > 0 && (
              <p className="px-4 py-3 text-muted">{t('unlisted', { count: unlisted })}</p>
            )}
          </div>
        </Panel>
      ))}
    </>
  );
}

function NextSteps({ fixes }: Pick<MissDecisions, 'fixes'>) {
  const t = useTranslations('misses');
  const links = new Map(fixes.map((fix) => [routes.suggestFix(fix.skill, fix.other), fix]));
  if (!links.size) return null;
  return (
    <Notice tone="good" title={t('next')}>
      <div className="flex flex-wrap gap-2">
        {[...links].map(([href, { skill, other }]) => (
          <ButtonLink key={href} href={href} icon={Sparkles} className="max-w-full">
            <span className="truncate">
              {other ? t('suggestForPair', { skill, other }) : t('suggestFor', { skill })}
            </span>
          </ButtonLink>
        ))}
      </div>
    </Notice>
  );
}
