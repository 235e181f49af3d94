import { DateTime } from 'luxon';
import { type inferParserType, parseAsIsoDateTime, parseAsString, parseAsStringLiteral } from 'nuqs';
import { startOfLast } from '@/lib/domain/metrics/time-ranges';
import {
  armSchema,
  basisSchema,
  type CallFilter,
  feedbackOutcomeSchema,
  outcomeFilterSchema,
  sourceFilterSchema,
} from '@/lib/domain/traces/schema';
import { MINUTE_MS } from '@/lib/util/time';

const RANGE_MINUTES = { '15m': 15, '1h': 60, '24h': 1440, '7d': 10_080, '30d': 43_200 };
export const RANGES = Object.keys(RANGE_MINUTES) as (keyof typeof RANGE_MINUTES)[];

/** The list's filters, as the URL holds them. `from` and `to` take the place of `range`. */
export const filterParsers = {
  value: parseAsString.withDefault(''),
  skill: parseAsString,
  group: parseAsString,
  owner: parseAsString,
  team: parseAsString,
  version: parseAsString,
  outcome: parseAsStringLiteral(outcomeFilterSchema.options),
  error_code: parseAsString,
  source: parseAsStringLiteral(sourceFilterSchema.options),
  trace_id: parseAsString,
  subject: parseAsString,
  user: parseAsString,
  rollout: parseAsString,
  arm: parseAsStringLiteral(armSchema.options),
  feedback: parseAsStringLiteral(feedbackOutcomeSchema.options),
  meant_for: parseAsString,
  failed_in: parseAsString,
  basis: parseAsStringLiteral(basisSchema.options),
  finished_by: parseAsIsoDateTime,
  range: parseAsStringLiteral(RANGES).withDefault('24h'),
  from: parseAsIsoDateTime,
  to: parseAsIsoDateTime,
};
export type Filters = inferParserType<typeof filterParsers>;

export function toCallFilter(filters: Filters, now: Date): CallFilter & { from: string } {
  const { range, from, to, finished_by, value, ...exact } = filters;
  const start = from ?? startOfLast(RANGE_MINUTES[range] * MINUTE_MS, to ?? now);
  const times = { to: to?.toISOString(), finished_by: finished_by?.toISOString() };
  const given = Object.entries({ ...exact, ...times, value: value.trim() }).filter(([, text]) => text);
  return { ...Object.fromEntries(given), from: start.toISOString() };
}

export function isFiltered({ range, ...others }: Filters): boolean {
  return range !== filterParsers.range.defaultValue || Object.values(others).some(Boolean);
}

/** The value of a `datetime-local` input, which has no time zone of its own. */
export function toLocalInput(date: Date | null, zone: string | undefined): string {
  return date ? DateTime.fromJSDate(date, { zone }).toFormat("yyyy-MM-dd'T'HH:mm:ss", { locale: 'en' }) : '';
}

export const fromLocalInput = (text: string, zone: string | undefined): Date =>
  DateTime.fromISO(text, { zone }).toJSDate();
