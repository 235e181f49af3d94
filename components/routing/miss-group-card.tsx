import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { Time } from '@/components/patterns/time';
import { useCan } from '@/components/shell/session';
import { SkillOrNone } from '@/components/skills/skill-link';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { Link } from '@/components/ui/link';
import type { MissGroup } from '@/lib/control/misses/schema';
import { routes } from '@/lib/domain/console-routes';
import { MissActions } from './miss-actions';
import type { MissDecisions } from './use-miss-decisions';

const FIRST_QUERIES = 8;
const WRONG_CHOICES_SHOWN = 3;

interface MissGroupCardProps {
  group: MissGroup;
  decisions: MissDecisions;
  /** The keys act on this group. */
  isCurrent: boolean;
  onFocus: () => void;
}

/** A decision covers the queries that are shown and ticked, and no others. */
export function MissGroupCard({ group, decisions, isCurrent, onFocus }: MissGroupCardProps) {
  const t = useTranslations('misses');
  const mayDecide = useCan()('propose');
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? group.queries : group.queries.slice(0, FIRST_QUERIES);
  const isTicked = (ids: string[]) => !ids.some((id) => decisions.leftOut.has(id));
  return (
    <article
      id={`misses-${group.id}`}
      aria-label={shown[0]?.query ?? t('noQuery')}
      aria-current={isCurrent}
      tabIndex={-1}
      onFocus={onFocus}
      className={cn(
        'scroll-my-24 space-y-2 px-4 py-3 -outline-offset-2',
        isCurrent && 'bg-canvas shadow-[inset_3px_0_var(--color-accent)]',
      )}
    >
      <Heading group={group} />
      <ul>
        {shown.map(({ query, ids, trace_id, span_id }) => (
          <li key={query} className="flex items-start gap-3">
            <label className="flex min-w-0 flex-1 items-start gap-2 py-1 wrap-anywhere">
              <input
                type="checkbox"
                hidden={!mayDecide}
                className="mt-0.5 size-4 shrink-0 accent-accent"
                checked={isTicked(ids)}
                onChange={() => decisions.setTicked(ids, !isTicked(ids))}
              />
              <span className={cn(query === null && 'text-muted')}>{query ?? t('noQuery')}</span>
            </label>
            <Link
              href={routes.trace(trace_id, span_id)}
              title={t('openTrace')}
              className="link shrink-0 py-1 text-xs leading-5 tabular-nums"
            >
              {t('times', { count: ids.length })}
            </Link>
          </li>
        ))}
      </ul>
      {shown.length < group.queries.length && (
        <Button size="small" variant="ghost" onClick={() => setShowsAll(true)}>
          {t('showMore', { count: group.queries.length - shown.length })}
        </Button>
      )}
      {shown[0]?.query === null && <p className="text-xs text-muted">{t('sendQuery')}</p>}
      {mayDecide && (
        <MissActions
          group={group}
          queries={shown.filter(({ ids }) => isTicked(ids))}
          decisions={decisions}
          isCurrent={isCurrent}
          onAct={onFocus}
        />
      )}
    </article>
  );
}

function Heading({ group }: { group: MissGroup }) {
  const t = useTranslations('misses');
  const { state, expected, guess, case_skill } = group;
  const skills = (label: 'chosen' | 'expected' | 'guess' | 'caseSkill', names: (string | null)[]) => (
    <span className="inline-flex flex-wrap items-baseline gap-x-1.5">
      {label === 'guess' ? <Badge tone="warn">{t(label)}</Badge> : <span className="text-muted">{t(label)}</span>}
      {names.map((name) => (
        <SkillOrNone key={name} name={name} />
      ))}
    </span>
  );
  return (
    <header className="flex flex-wrap items-baseline gap-x-4 gap-y-1 wrap-anywhere">
      <h3 className="font-semibold tabular-nums">{t('count', { count: group.count })}</h3>
      {state === 'open' && group.fits_no_skill && <span className="font-medium">{t('usersWant')}</span>}
      {group.wrong_choices.length > 0 && skills('chosen', group.wrong_choices.slice(0, WRONG_CHOICES_SHOWN))}
      {state === 'known' && skills('caseSkill', [case_skill])}
      {expected && expected !== case_skill && skills('expected', [expected])}
      {guess && skills('guess', [guess])}
      <span className="flex flex-wrap items-center gap-1.5 text-xs text-muted @3xl:ml-auto">
        {group.sample && <Badge tone="accent">{t('sample')}</Badge>}
        {group.signals.map((signal) => (
          <Badge key={signal}>{t(`signals.${signal}`)}</Badge>
        ))}
        <Time at={group.last_at} />
      </span>
    </header>
  );
}
