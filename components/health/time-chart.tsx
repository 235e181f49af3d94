import { useRouter } from 'next/navigation';
import { Bar, CartesianGrid, ComposedChart, Line, ReferenceLine, Tooltip, XAxis, YAxis } from 'recharts';
import { useFormatter, useTranslations } from 'use-intl';
import { AXIS, SERIES_COLOURS } from '@/components/patterns/chart-style';
import { Panel } from '@/components/patterns/panel';
import { useTimeZone } from '@/components/traces/use-time-zone';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import type { CallFilter } from '@/lib/domain/traces/schema';
import type { Dashboard } from '@/lib/observe/health/schema';
import { groupBy } from '@/lib/util/collections';
import { type Series, stepRanges } from './series';

interface TimeChartProps {
  title: string;
  dashboard: Dashboard;
  skill?: string;
  team?: string;
  series: Series[];
  /** Counts are stacked bars from zero; other figures are lines. */
  counts?: boolean;
  isRate?: boolean;
  toText: (value: number) => string;
  /** Added to the filter of a point's traces. */
  filter?: CallFilter;
}

const colourOf = ({ colour }: Series) => SERIES_COLOURS[colour % SERIES_COLOURS.length];

/** An axis that goes down from 100% in four round steps. */
function rateAxis(series: Series[]) {
  const lowest = Math.min(1, ...series.flatMap(({ values }) => [...values.values()].filter((value) => value !== null)));
  const step = [0.01, 0.02, 0.05, 0.1].find((size) => 1 - 4 * size <= lowest) ?? 0.25;
  return { domain: [1 - 4 * step, 1], ticks: [4, 3, 2, 1, 0].map((steps) => 1 - steps * step) };
}

export function TimeChart({ title, dashboard, skill, team, series, counts, isRate, toText, filter }: TimeChartProps) {
  const t = useTranslations();
  const format = useFormatter();
  const router = useRouter();
  const timeZone = useTimeZone();
  const steps = stepRanges(dashboard);
  const starts = [...steps.keys()];
  const marks = groupBy(dashboard.events, ({ at }) => starts.findLast((start) => start <= Date.parse(at)));
  const day = { month: 'short', day: 'numeric', timeZone } as const;
  const hour = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23', timeZone } as const;
  const timesOf = (start: number) => {
    const step = steps.get(start);
    return step && format.dateTimeRange(step.from, step.to, { ...day, ...hour });
  };
  function open(start: number) {
    const step = steps.get(start);
    if (step) router.push(routes.callsInRange(step, { skill, team, ...filter }));
  }

  const tooltip = (start: number) => (
    <div className="floating space-y-0.5 px-3 py-2 text-xs">
      <p className="text-muted">{timesOf(start)}</p>
      {series.map(({ label, values }) => {
        const value = values.get(start);
        return (
          typeof value === 'number' && (
            <p key={label}>
              {label} <b>{toText(value)}</b>
            </p>
          )
        );
      })}
      {marks.get(start)?.map(({ id, action, after }) => (
        <p key={id} className="font-medium text-accent">
          {t(`audit.actions.${action}`)} {String(after?.version ?? '')}
        </p>
      ))}
    </div>
  );
  const legend = series.flatMap((one) =>
    one.links.map(([label, own]) => (
      <Link
        key={label}
        href={routes.callsInRange(dashboard, { skill, team, ...filter, ...own })}
        className="flex h-6 items-center gap-1.5 rounded text-xs text-muted hover:text-ink"
      >
        <span
          className={one.dashed ? 'w-2.5 border-t-2 border-dotted' : 'size-2 rounded-xs'}
          style={{ borderColor: colourOf(one), background: one.dashed ? undefined : colourOf(one) }}
        />
        {label}
      </Link>
    )),
  );

  return (
    <Panel title={title} flush>
      <ComposedChart
        responsive
        // With throttling, a tap would arrive before the chart knows which point is under it.
        throttledEvents={[]}
        title={title}
        data={starts.map((start) => ({ start, ...series.map(({ values }) => values.get(start) ?? null) }))}
        barCategoryGap="14%"
        margin={{ top: 16, right: 16, bottom: 0, left: 4 }}
        style={{ height: 170, cursor: 'pointer' }}
        onClick={({ activeLabel }) => open(Number(activeLabel))}
      >
        <CartesianGrid vertical={false} stroke="var(--color-line)" />
        <XAxis
          {...AXIS}
          dataKey="start"
          height={24}
          minTickGap={56}
          tickFormatter={(start) => format.dateTime(start, dashboard.step_seconds > 1800 ? day : hour)}
        />
        <YAxis
          {...AXIS}
          width={56}
          tickCount={4}
          allowDecimals={!counts}
          {...(isRate && rateAxis(series))}
          tickFormatter={toText}
        />
        <Tooltip
          isAnimationActive={false}
          filterNull={false}
          cursor={{ stroke: 'var(--color-edge)' }}
          content={({ label }) => label !== undefined && tooltip(Number(label))}
        />
        {series.map((one, index) =>
          counts ? (
            <Bar
              key={one.label}
              dataKey={String(index)}
              stackId="all"
              fill={colourOf(one)}
              maxBarSize={48}
              isAnimationActive={false}
            />
          ) : (
            <Line
              key={one.label}
              dataKey={String(index)}
              stroke={colourOf(one)}
              strokeWidth={1.5}
              strokeDasharray={one.dashed ? '3 3' : undefined}
              dot={{ r: 1, fill: colourOf(one) }}
              isAnimationActive={false}
            />
          ),
        )}
        {[...marks.keys()].map((start) => (
          <ReferenceLine
            key={start}
            x={start}
            stroke="var(--color-ink)"
            strokeDasharray="2 3"
            label={{ value: '▾', position: 'top', fill: 'var(--color-ink)', offset: 0 }}
          />
        ))}
      </ComposedChart>
      <div className="flex min-h-8 flex-wrap gap-x-4 px-4 pb-2">
        {legend.length ? legend : <p className="flex h-6 items-center text-xs text-muted">{t('health.none')}</p>}
      </div>
    </Panel>
  );
}
