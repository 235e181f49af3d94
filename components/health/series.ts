import { NONE } from '@/lib/domain/metrics/counting';
import { splitAt, type TimeRange } from '@/lib/domain/metrics/time-ranges';
import type { CallFilter } from '@/lib/domain/traces/schema';
import type { Dashboard, HealthFigures } from '@/lib/observe/health/schema';
import { groupBy, sumOf } from '@/lib/util/collections';

export interface Series {
  label: string;
  /** Its place in the palette. */
  colour: number;
  dashed?: boolean;
  /** By the start of each step. */
  values: Map<number, number | null>;
  /** Its legend entries, each with the filter that finds its calls. */
  links: [label: string, filter: CallFilter][];
}

type DashboardPoint = Dashboard['points'][number];

const NAMED_CAUSES = 3;
const MAX_OTHER_LINKS = 20;

/** The time range of each step, by its start. The first and the last step may be cut short. */
export function stepRanges({ from, to, steps }: Dashboard): Map<number, TimeRange> {
  const starts = steps.map((start) => new Date(start));
  const ranges = splitAt({ from: new Date(from), to: new Date(to) }, starts);
  return new Map(ranges.map((range, index) => [Number(starts[index]), range]));
}

export function byVersion(
  { points, versions }: Dashboard,
  labelOf: (version: string) => string,
  figure: (point: DashboardPoint) => number | null,
): Series[] {
  return [...groupBy(points, ({ version }) => version)].map(([version, own], colour) => ({
    label: labelOf(version),
    colour,
    values: new Map(own.map((point) => [Date.parse(point.start), figure(point)])),
    links: [[labelOf(version), versions.length ? { version: version || NONE } : {}]],
  }));
}

/** Failures by error code, commonest first. A call that a fallback answered has the code `NONE`. */
export function causesOf({ failures, errors }: HealthFigures): [cause: string, count: number][] {
  return Object.entries({ ...errors, [NONE]: failures - sumOf(Object.values(errors)) })
    .filter(([, count]) => count)
    .sort(([, a], [, b]) => b - a);
}

export const filterOfCause = (cause: string): CallFilter => ({ outcome: 'failed', error_code: cause });

/** One series for each of the commonest causes, and one for the rest. */
export function byCause(
  { points, total }: Dashboard,
  labels: { fallback: string; other: string; code: (code: string) => string },
): Series[] {
  const labelOf = (cause: string): string => (cause === NONE ? labels.fallback : labels.code(cause));
  const causes = causesOf(total).map(([cause]) => cause);
  const rest = causes.length > NAMED_CAUSES + 1 ? causes.splice(NAMED_CAUSES) : [];
  const steps = [...groupBy(points, ({ start }) => Date.parse(start))];
  return [...causes.map((cause) => [cause]), ...(rest.length ? [rest] : [])].map((some, colour) => ({
    label: some === rest ? labels.other : labelOf(String(some)),
    colour,
    values: new Map(
      steps.map(([start, all]) => [
        start,
        sumOf(all.flatMap(causesOf).map(([cause, count]) => (some.includes(cause) ? count : 0))),
      ]),
    ),
    links: some.slice(0, MAX_OTHER_LINKS).map((cause) => [labelOf(cause), filterOfCause(cause)]),
  }));
}
