import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Skeleton } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useShortList } from '@/components/patterns/use-short-list';
import { Badge, type Tone } from '@/components/ui/badge';
import { Disclosure } from '@/components/ui/disclosure';
import type { RoutingImpact, RoutingShift } from '@/lib/domain/evals/schema';
import { groupBy } from '@/lib/util/collections';
import { DegradedNotice } from './candidates';

const KINDS = { broken: 'bad', fixed: 'good', moved: 'neutral' } satisfies Record<string, Tone>;
const INITIAL_ROWS = 6;

/** Which queries a change would move, and between which skills. */
export function ImpactView({ impact }: { impact: RoutingImpact }) {
  const t = useTranslations();
  const { status, cases, queries, fixed, broken, moved, removed } = impact;
  if (status === 'running') return <Skeleton />;
  if (cases + queries + removed.length === 0) return <p className="text-muted">{t('impact.nothingToReplay')}</p>;
  const counts = { fixed: fixed.length, broken: broken.length, moved: moved.length };
  return (
    <div className="space-y-3">
      <DegradedNotice degraded={impact.degraded} />
      {impact.affected_teams.length > 0 && (
        <Notice tone="warn" title={t('ownership.affects')}>
          {bullets(
            impact.affected_teams.map((one) => t('ownership.affectsItem', { ...one, skills: one.skills.join(', ') })),
          )}
        </Notice>
      )}
      {removed.length > 0 && <RemovedCases removed={removed} />}
      <div>
        <p className="font-medium">
          {t(counts.fixed + counts.broken + counts.moved ? 'impact.summary' : 'impact.still', counts)}
        </p>
        <p className="text-xs text-muted">
          {t('impact.basis', { cases, queries })} {t(`evals.scored.${impact.scored}`)}
        </p>
        {impact.fixed_by_copy > 0 && (
          <p className="text-xs text-muted">{t('learning.fixedByCopy', { count: impact.fixed_by_copy })}</p>
        )}
      </div>
      {(Object.keys(KINDS) as (keyof typeof KINDS)[]).flatMap((kind) =>
        [...groupBy(impact[kind], ({ before, after }) => JSON.stringify([kind, before, after]))]
          .sort(([, a], [, b]) => b.length - a.length)
          .map(([pair, shifts], index) => (
            <MovedQueries key={pair} kind={kind} shifts={shifts} startOpen={index < (kind === 'broken' ? 5 : 1)} />
          )),
      )}
    </div>
  );
}

function RemovedCases({ removed }: Pick<RoutingImpact, 'removed'>) {
  const t = useTranslations();
  const [shown, more] = useShortList(removed, INITIAL_ROWS);
  return (
    <Notice tone="warn" title={t('impact.removed', { count: removed.length })}>
      <ul className="space-y-1.5">
        {shown.map(({ query, before, after, removed_by, removed_at }) => (
          <li key={`${query} ${removed_at}`}>
            <p>{query || t('ownership.hiddenQueries', { count: 1 })}</p>
            <p className="text-xs">
              <span className="ident">
                {before ?? t('routing.none')} → {after ?? t('routing.none')}
              </span>
              {' · '}
              {t('impact.removedBy', { name: removed_by })} <Time at={removed_at} />
            </p>
          </li>
        ))}
      </ul>
      {more}
    </Notice>
  );
}

function MovedQueries({
  kind,
  shifts,
  startOpen,
}: {
  kind: keyof typeof KINDS;
  shifts: RoutingShift[];
  startOpen: boolean;
}) {
  const t = useTranslations();

  const { before, after } = shifts[0] ?? {};
  const readable = shifts.filter(({ query }) => query);
  const [shown, more] = useShortList(readable, INITIAL_ROWS);
  const hidden = shifts.length - readable.length;
  const summary = (
    <>
      <Badge tone={KINDS[kind]}>{t(`impact.${kind}`, { count: shifts.length })}</Badge>
      <span className="ident">
        {before ?? t('routing.none')} → {after ?? t('routing.none')}
      </span>
    </>
  );
  return (
    <Disclosure summary={summary} startOpen={startOpen}>
      <ul
        aria-label={t(`impact.${kind}`, { count: shifts.length })}
        className="mt-1 ml-1.5 space-y-0.5 border-l pl-3.5 wrap-anywhere"
      >
        {shown.map(({ query }) => (
          <li key={query}>{query}</li>
        ))}
        {hidden > 0 && <li className="text-muted">{t('ownership.hiddenQueries', { count: hidden })}</li>}
      </ul>
      {more}
    </Disclosure>
  );
}
