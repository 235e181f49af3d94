import { keepPreviousData } from '@tanstack/react-query';
import { ChartColumn } from 'lucide-react';
import Link from 'next/link';
import { useQueryStates } from 'nuqs';
import { useFormatter, useNow, useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Figures } from '@/components/patterns/figures';
import { formatDuration, formatSuccess } from '@/components/patterns/format';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Timeline } from '@/components/patterns/timeline';
import { useHistoryEntry } from '@/components/skills/history';
import { TimeRange } from '@/components/traces/filter-bar';
import { filterParsers, toCallFilter } from '@/components/traces/filters';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { Dashboard as Data } from '@/lib/features/health/schema';
import { MakeSample, SampleNotice } from './sample';
import { byCode, byVersion } from './series';
import { TimeChart } from './time-chart';

/** Production calls over a chosen range: all of them, or one skill's by version. */
export function Dashboard({ skill }: { skill?: string }) {
  const t = useTranslations('health');
  const [filters, setFilters] = useQueryStates(filterParsers);
  const { from, to } = toCallFilter(filters, useNow({ updateInterval: 60_000 }));
  const query = useApi(
    'getDashboard',
    { skill, from, to },
    { placeholderData: keepPreviousData, refetchInterval: 15_000 },
  );
  return (
    <div className="space-y-5">
      <SampleNotice />
      <div className="flex flex-wrap justify-end gap-2">
        <TimeRange filters={filters} start={new Date(from)} onChange={setFilters} />
      </div>
      <Loaded query={query}>
        {(data) =>
          data.total.calls ? (
            <Charts data={data} skill={skill} />
          ) : (
            <div className="card">
              <EmptyState icon={ChartColumn} title={t('empty')} text={t('emptyText')}>
                {!skill && <MakeSample />}
                <ButtonLink href={routes.connect}>{t('connect')}</ButtonLink>
              </EmptyState>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Charts({ data, skill }: { data: Data; skill?: string }) {
  const t = useTranslations('health');
  const format = useFormatter();
  const entryOf = useHistoryEntry();
  const { calls, failures, p50_ms, p95_ms } = data.total;
  const named = (measure: string) => (version: string) =>
    skill ? `${version || t('noVersion')} ${/^p\d/.test(measure) ? measure : ''}` : measure;
  const common = { dashboard: data, skill };
  const count = (value: number) => format.number(value, { notation: 'compact' });
  const latency = [
    ...byVersion(data, named('p50'), (point) => point.p50_ms),
    ...byVersion(data, named('p95'), (point) => point.p95_ms).map((one) => ({ ...one, dashed: true })),
  ];
  return (
    <>
      <Figures
        figures={[
          { label: t('calls'), value: format.number(calls) },
          { label: t('success'), value: formatSuccess(calls, failures), note: t('failures', { count: failures }) },
          { label: 'p50', value: formatDuration(p50_ms ?? 0) },
          { label: 'p95', value: formatDuration(p95_ms ?? 0) },
        ]}
      />
      <div className="grid gap-5 @3xl:grid-cols-2">
        <TimeChart
          {...common}
          title={t('calls')}
          counts
          show={count}
          series={byVersion(data, named(t('calls')), (point) => point.calls)}
        />
        <TimeChart
          {...common}
          title={t('success')}
          isRate
          filter={{ outcome: 'error' }}
          show={(rate) => format.number(rate, { style: 'percent', maximumFractionDigits: 1 })}
          series={byVersion(data, named(t('success')), (point) => 1 - point.failures / point.calls)}
        />
        <TimeChart {...common} title={t('latency')} show={formatDuration} series={latency} />
        <TimeChart
          {...common}
          title={t('errors')}
          counts
          filter={{ outcome: 'error' }}
          show={count}
          series={byCode(data, t('other'))}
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
  const figures: Record<'busiest' | 'slowest' | 'most_failing', (row: Data['busiest'][number]) => string> = {
    busiest: ({ calls }) => format.number(calls),
    slowest: ({ mean_ms }) => formatDuration(mean_ms),
    most_failing: (row) => t('ofCalls', row),
  };
  return (
    <div className="grid gap-5 @4xl:grid-cols-3">
      {(['busiest', 'slowest', 'most_failing'] as const).map((ranking) => (
        <Panel key={ranking} title={t(ranking)} flush>
          {data[ranking].length === 0 && <p className="px-4 py-2 text-muted">–</p>}
          {data[ranking].map((row) => (
            <Link
              key={row.skill}
              href={routes.traces({
                skill: row.skill,
                source: 'production',
                outcome: ranking === 'most_failing' ? 'error' : undefined,
                from: data.from,
                to: data.to,
              })}
              prefetch={false}
              className="flex h-9 items-center justify-between gap-3 px-4 -outline-offset-2 hover:bg-canvas"
            >
              <span className="ident truncate">{row.skill}</span>
              <span className="shrink-0 tabular-nums">{figures[ranking](row)}</span>
            </Link>
          ))}
        </Panel>
      ))}
    </div>
  );
}
