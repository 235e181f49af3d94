import type { ReactNode } from 'react';
import { Bar, BarChart, CartesianGrid, ReferenceArea, Tooltip, XAxis, YAxis } from 'recharts';
import { useFormatter, useTranslations } from 'use-intl';
import { CallsLink } from '@/components/health/calls-link';
import { AXIS } from '@/components/patterns/chart-style';
import { routes } from '@/lib/domain/console-routes';
import { formatRate, successRate } from '@/lib/domain/metrics/counting';
import type { TimeRange } from '@/lib/domain/metrics/time-ranges';
import type { CallFilter, Volume } from '@/lib/domain/traces/schema';
import { useTimeZone } from './use-time-zone';
import { volumeSeries } from './volume-series';

const COLOURS = { others: 'var(--color-chart)', failures: 'var(--color-bad)' };

interface VolumeChartProps {
  volume: Volume;
  filter: CallFilter;
  onZoom: (range: TimeRange) => void;
}

export function VolumeChart({ volume, filter, onZoom }: VolumeChartProps) {
  const t = useTranslations('traces');
  const tSearch = useTranslations('traceSearch');
  const format = useFormatter();
  const timeZone = useTimeZone();
  const { bars, calls, failures, tickFormat } = volumeSeries(volume);
  const { production } = volume;
  // A rate says nothing about calls that were chosen for how they ended.
  const hasRate = production.calls > 0 && !(filter.outcome ?? filter.error_code ?? filter.failed_in ?? filter.basis);
  const total = (count: number) => (volume.cut_off ? tSearch('atLeast', { count }) : format.number(count));
  const countedFrom = Date.parse(volume.cut_off?.searched_to ?? volume.from);
  const lastUncounted = bars.findLast((bar) => bar.from < countedFrom)?.from;
  const barAt = (from: unknown) => bars.find((bar) => bar.from === from);

  function zoom(from: unknown) {
    const bar = barAt(from);
    if (bar) onZoom({ from: new Date(bar.from), to: new Date(bar.to) });
  }
  function tooltip(from: unknown) {
    const bar = barAt(from);
    if (!bar) return null;
    return (
      <div className="floating px-3 py-2 text-xs">
        <p className="text-muted">
          {format.dateTimeRange(bar.from, bar.to, { month: 'short', day: 'numeric', ...tickFormat, timeZone })}
        </p>
        <p className="font-medium">
          {bar.from < countedFrom
            ? tSearch('uncounted')
            : t('barCounts', { calls: bar.others + bar.failures, failures: bar.failures })}
        </p>
      </div>
    );
  }

  return (
    <figure aria-label={t('chart')} className="space-y-2 px-4 pt-3 pb-1">
      <figcaption className="flex flex-wrap gap-x-6">
        <Total colour={COLOURS.others} figure={total(calls)} label={t('calls', { count: calls })} />
        <Total colour={COLOURS.failures} figure={total(failures)} label={t('failures', { count: failures })} />
        {hasRate && (
          <Total
            figure={formatRate(successRate(production))}
            label={
              production.calls === calls
                ? t('succeeded')
                : t.rich('productionSucceeded', {
                    calls: production.calls,
                    all: (text) =>
                      filter.source ? text : <CallsLink href={routes.callsInRange(volume, filter)}>{text}</CallsLink>,
                  })
            }
          />
        )}
      </figcaption>
      <BarChart
        responsive
        throttledEvents={[]}
        title={t('chart')}
        data={bars}
        barCategoryGap="14%"
        margin={{ top: 8, right: 0, bottom: 0, left: 0 }}
        style={{ height: 146, cursor: 'zoom-in' }}
        onClick={({ activeLabel }) => zoom(activeLabel)}
      >
        <CartesianGrid vertical={false} stroke="var(--color-line)" />
        <XAxis
          {...AXIS}
          dataKey="from"
          height={24}
          minTickGap={56}
          tickFormatter={(from) => format.dateTime(from, { ...tickFormat, timeZone })}
        />
        <YAxis
          {...AXIS}
          width={36}
          tickCount={3}
          allowDecimals={false}
          tickFormatter={(count) => format.number(count, { notation: 'compact' })}
        />
        {lastUncounted && <ReferenceArea x2={lastUncounted} fill="var(--color-sunken)" fillOpacity={1} zIndex={0} />}
        <Tooltip
          isAnimationActive={false}
          cursor={{ fill: 'var(--color-sunken)' }}
          content={({ label }) => tooltip(label)}
        />
        {(['failures', 'others'] as const).map((series) => (
          <Bar
            key={series}
            dataKey={series}
            stackId="calls"
            fill={COLOURS[series]}
            maxBarSize={48}
            isAnimationActive={false}
          />
        ))}
      </BarChart>
    </figure>
  );
}

function Total({ colour, figure, label }: { colour?: string; figure: string; label: ReactNode }) {
  return (
    <p className="flex items-baseline gap-1.5 text-muted">
      {colour && <span className="size-2 rounded-xs" style={{ background: colour }} />}
      <span className="text-lg font-semibold text-ink tabular-nums">{figure}</span> <span>{label}</span>
    </p>
  );
}
