import { type inferParserType, parseAsIsoDateTime, parseAsString, parseAsStringLiteral } from 'nuqs';
import { type CallFilter, sourceFilterSchema } from '@/lib/features/traces/schema';

const MINUTE = 60_000;
const RANGE_MINUTES = { '15m': 15, '1h': 60, '24h': 1440, '7d': 10_080, '30d': 43_200 };
export const RANGES = Object.keys(RANGE_MINUTES) as (keyof typeof RANGE_MINUTES)[];

/** The list's filters, as the URL holds them. `from` and `to` take the place of `range`. */
export const filterParsers = {
  value: parseAsString.withDefault(''),
  skill: parseAsString,
  version: parseAsString,
  outcome: parseAsStringLiteral(['ok', 'error', 'fallback']),
  error_code: parseAsString,
  source: parseAsStringLiteral(sourceFilterSchema.options),
  trace_id: parseAsString,
  subject: parseAsString,
  range: parseAsStringLiteral(RANGES).withDefault('24h'),
  from: parseAsIsoDateTime,
  to: parseAsIsoDateTime,
};
export type Filters = inferParserType<typeof filterParsers>;

/** A range starts on a whole minute, so that the query stays the same from one refresh to the next. */
export function toCallFilter({ range, from, to, value, ...exact }: Filters, now: Date): CallFilter & { from: string } {
  const start = from ?? new Date((Math.floor(+(to ?? now) / MINUTE) - RANGE_MINUTES[range]) * MINUTE);
  const given = Object.entries({ ...exact, value: value.trim(), to: to?.toISOString() }).filter(([, text]) => text);
  return { ...Object.fromEntries(given), from: start.toISOString() };
}

export function isFiltered({ range, ...others }: Filters): boolean {
  return range !== filterParsers.range.defaultValue || Object.values(others).some(Boolean);
}

/** The value of a `datetime-local` input, which is in the browser's time zone. */
export function toLocalInput(date: Date | null): string {
  return date ? new Date(+date - date.getTimezoneOffset() * MINUTE).toISOString().slice(0, 19) : '';
}
