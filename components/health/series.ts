import { groupBy, sumOf } from '@/lib/core/collections';
import type { Dashboard } from '@/lib/features/health/schema';

export interface Series {
  label: string;
  /** Its place in the palette. */
  colour: number;
  dashed?: boolean;
  /** By the start of each step. */
  values: Map<number, number | null>;
  /** What finds its calls in the traces. */
  filter: Record<string, string | undefined>;
}

type Point = Dashboard['points'][number];

const NAMED_CODES = 3;

export function stepsOf({ from, to, step_seconds }: Dashboard): number[] {
  const [start, step] = [Date.parse(from), step_seconds * 1000];
  return Array.from({ length: (Date.parse(to) - start) / step }, (_, index) => start + index * step);
}

export function byVersion(
  { points }: Dashboard,
  labelOf: (version: string) => string,
  figure: (point: Point) => number | null,
): Series[] {
  return [...groupBy(points, ({ version }) => version)].map(([version, own], colour) => ({
    label: labelOf(version),
    colour,
    values: new Map(own.map((point) => [Date.parse(point.start), figure(point)])),
    filter: { version: version || undefined },
  }));
}

/** The commonest codes, and the rest as one. */
export function byCode({ points, total }: Dashboard, otherLabel: string): Series[] {
  const codes = Object.entries(total.errors)
    .sort(([, a], [, b]) => b - a)
    .map(([code]) => code);
  const rest = codes.length > NAMED_CODES + 1 ? codes.splice(NAMED_CODES) : [];
  const steps = [...groupBy(points, ({ start }) => Date.parse(start))];
  return [...codes.map((code) => [code]), ...(rest.length ? [rest] : [])].map((some, colour) => ({
    label: some === rest ? otherLabel : String(some),
    colour,
    values: new Map(
      steps.map(([start, all]) => [start, sumOf(all.flatMap(({ errors }) => some.map((code) => errors[code] ?? 0)))]),
    ),
    filter: { outcome: 'error', error_code: some === rest ? undefined : some[0] },
  }));
}
