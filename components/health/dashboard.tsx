import { keepPreviousData } from '@tanstack/react-query';
import { ChartColumn } from 'lucide-react';
import { useQueryStates } from 'nuqs';
import type { ReactNode } from 'react';
import { useFormatter, useNow, useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Figures } from '@/components/patterns/figures';
import { formatDuration } from '@/components/patterns/format';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Timeline } from '@/components/patterns/timeline';
import { useNames } from '@/components/patterns/use-names';
import { useHistoryEntry } from '@/components/skills/history';
import { TimeRangePicker } from '@/components/traces/filter-bar';
import { filterParsers, toCallFilter } from '@/components/traces/filters';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { formatRate, successRate } from '@/lib/domain/metrics/counting';
import type { CallFilter } from '@/lib/domain/traces/schema';
import type { Dashboard as Data } from '@/lib/observe/health/schema';
import { CallsLink } from './calls-link';
import { SampleNotice, SampleTrafficButton } from './sample';
import { byCause, byVersion } from './series';
import { TimeChart } from './time-chart';
import { VersionFigures } from './version-figures';

type DashboardScope = Pick<CallFilter, 'skill' | 'team'>;

/** Production calls over a chosen range: all of them, one team's, or one skill's by version. */
export function Dashboard({ skill, team }: DashboardScope) {
  const t = useTranslations('health');
  const [filters, setFilters] = useQueryStates(filterParsers);
  const { from, to } = toCallFilter(filters, useNow({ updateInterval: 60_000 }));
  const query = useApi(
    'getDashboard',
    { skill, team, from, to },
    { placeholderData: keepPreviousData, refetchInterval: 15_000 },
  );
  return (
    <div className="space-y-5">
      <SampleNotice />
      <div className="flex flex-wrap justify-end gap-2">
        <TimeRangePicker filters={filters} start={new Date(from)} onChange={setFilters} />
      </div>
      <Loaded query={query}>
        {(data) =>
          data.total.calls ? (
            <Charts data={data} skill={skill} team={team} />
          ) : (
            <div className="card">
              <EmptyState icon={ChartColumn} title={t('empty')} text={t('emptyText')}>
                {data.total.refused > 0 && (
                  <ButtonLink href={routes.callsInRange(data, { skill, team, outcome: 'refused' })}>
                    {t('refused', { count: data.total.refused })}
                  </ButtonLink>
                )}
                {!skill && !team && <SampleTrafficButton />}
                <ButtonLink href={routes.connect()}>{t('connect')}</ButtonLink>
              </EmptyState>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Charts({ data, skill, team }: DashboardScope & { data: Data }) {
  const t = useTranslations('health');
  const codeName = useNames('codes');
  const format = useFormatter();
  const entryOf = useHistoryEntry();
  const { calls, failures, refused, p50_ms, p95_ms } = data.total;
  const linked = (text: string, filter?: CallFilter) => (
    <CallsLink href={routes.callsInRange(data, { skill, team, ...filter })}>{text}</CallsLink>
  );
  const named = (measure: string) => (version: string) =>
    skill ? `${version || t('noVersion')} ${/^p\d/.test(measure) ? measure : ''}` : measure;
  const common = { dashboard: data, skill, team };
  const count = (value: number) => format.number(value, { notation: 'compact' });
  const latency = [
    ...byVersion(data, named('p50'), (point) => point.p50_ms),
    ...byVersion(data, named('p95'), (point) => point.p95_ms).map((one) => ({ ...one, dashed: true })),
  ];
  return (
    <>
      <Figures
        figures={[
          {
            label: t('calls'),
            value: linked(format.number(calls)),
            note: refused > 0 && linked(t('refused', { count: refused }), { outcome: 'refused' }),
          },
          {
            label: t('success'),
            value: linked(formatRate(successRate(data.total))),
            note: linked(t('failures', { count: failures }), { outcome: 'failed' }),
          },
          { label: 'p50', value: linked(formatDuration(p50_ms ?? 0)) },
          { label: 'p95', value: linked(formatDuration(p95_ms ?? 0)) },
        ]}
      />
      {skill && (
        <Panel title={t('byVersion')} flush>
          <VersionFigures name={skill} range={data} versions={data.versions} />
        </Panel>
      )}
      <div className="grid gap-5 @3xl:grid-cols-2">
        <TimeChart
          {...common}
          title={t('calls')}
          counts
          toText={count}
          series={byVersion(data, named(t('calls')), (point) => point.calls)}
        />
        <TimeChart
          {...common}
          title={t('success')}
          isRate
          filter={{ outcome: 'failed' }}
          toText={formatRate}
          series={byVersion(data, named(t('success')), successRate)}
        />
        <TimeChart {...common} title={t('latency')} toText={formatDuration} series={latency} />
        <TimeChart
          {...common}
          title={t('errors')}
          counts
          filter={{ outcome: 'failed' }}
          toText={count}
          series={byCause(data, { fallback: t('fallback'), other: t('other'), code: codeName })}
        />
      </div>
      {!skill && <Rankings data={data} />}
      {data.events.length > 0 && (
        <Panel title={t('events')}>
          <Timeline entries={data.events.toReversed().map(entryOf)} />
        </Panel>
      )}
    </>
  );
}

function Rankings({ data }: { data: Data }) {
  const t = useTranslations('health');
  const format = useFormatter();
  const linked = (skill: string, filter?: CallFilter) => (text: ReactNode) => (
    <CallsLink href={routes.callsInRange(data, { skill, ...filter })}>{text}</CallsLink>
  );
  const figures: Record<'busiest' | 'slowest' | 'most_failing', (row: Data['busiest'][number]) => ReactNode> = {
    busiest: ({ skill, calls }) => linked(skill)(format.number(calls)),
    slowest: ({ skill, mean_ms }) => linked(skill)(formatDuration(mean_ms)),
    most_failing: (row) =>
      t.rich('ofCalls', { ...row, all: linked(row.skill), failed: linked(row.skill, { outcome: 'failed' }) }),
  };
  return (
    <div className="grid gap-5 @4xl:grid-cols-3">
      {(['busiest', 'slowest', 'most_failing'] as const).map((ranking) => (
        <Panel key={ranking} title={t(ranking)} flush>
          {data[ranking].length === 0 && <p className="px-4 py-2 text-muted">–</p>}
          {data[ranking].map((row) => (
            <div key={row.skill} className="flex h-9 items-center justify-between gap-3 px-4">
              <CallsLink
                href={routes.callsInRange(data, {
                  skill: row.skill,
                  outcome: ranking === 'most_failing' ? 'failed' : undefined,
                })}
                className="ident truncate no-underline"
              >
                {row.skill}
              </CallsLink>
              <span className="shrink-0 tabular-nums">{figures[ranking](row)}</span>
            </div>
          ))}
        </Panel>
      ))}
    </div>
  );
}
