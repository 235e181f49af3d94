import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import { useFormatter, useTranslations } from 'use-intl';
import { AXIS } from '@/components/patterns/chart-look';
import { formatSuccess } from '@/components/patterns/format';
import type { Volume } from '@/lib/features/traces/schema';
import { volumeSeries } from './volume-series';

const COLOURS = { ok: 'var(--color-chart)', error: 'var(--color-bad)' };

export function VolumeChart({ volume, onZoom }: { volume: Volume; onZoom: (range: { from: Date; to: Date }) => void }) {
  const t = useTranslations('traces');
  const format = useFormatter();
  const { bars, calls, errors, tickFormat } = volumeSeries(volume);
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
          {format.dateTimeRange(bar.from, bar.to, { month: 'short', day: 'numeric', ...tickFormat })}
        </p>
        <p className="font-medium">{t('barCounts', { calls: bar.ok + bar.error, errors: bar.error })}</p>
      </div>
    );
  }

  return (
    <figure aria-label={t('chart')} className="space-y-2 px-4 pt-3 pb-1">
      <figcaption className="flex flex-wrap gap-x-6">
        <Total colour={COLOURS.ok} figure={format.number(calls)} label={t('calls', { count: calls })} />
        <Total colour={COLOURS.error} figure={format.number(errors)} label={t('errors', { count: errors })} />
        {errors > 0 && errors < calls && <Total figure={formatSuccess(calls, errors)} label={t('succeeded')} />}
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
          tickFormatter={(from) => format.dateTime(from, tickFormat)}
        />
        <YAxis
          {...AXIS}
          width={36}
          tickCount={3}
          allowDecimals={false}
          tickFormatter={(count) => format.number(count, { notation: 'compact' })}
        />
        <Tooltip
          isAnimationActive={false}
          cursor={{ fill: 'var(--color-sunken)' }}
          content={({ label }) => tooltip(label)}
        />
        {(['error', 'ok'] as const).map((series) => (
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

function Total({ colour, figure, label }: { colour?: string; figure: string; label: string }) {
  return (
    <p className="flex items-baseline gap-1.5 text-muted">
      {colour && <span className="size-2 rounded-xs" style={{ background: colour }} />}
      <span className="text-lg font-semibold text-ink tabular-nums">{figure}</span> {label}
    </p>
  );
}
