import { Prisma } from '@/lib/platform/db';
import type { CallFilter } from './schema';
import { termOf } from './terms';

const { sql } = Prisma;

/** Whether rollups hold every column that this filter asks about. */
export function fitsRollups({ trace_id, subject, value }: CallFilter): boolean {
  return !trace_id && !subject && !value;
}

export function whereOf(filter: CallFilter, table: 'spans' | 'rollups'): Prisma.Sql {
  const { skill, version, outcome, error_code, source, trace_id, subject, value, from, to } = filter;
  const time = table === 'spans' ? sql`started_at` : sql`bucket`;
  const ok = table === 'spans' ? sql`ok` : sql`(error_code = '')`;
  const conditions = [
    table === 'spans' ? sql`kind = 'call'` : sql`true`,
    skill && sql`skill = ${skill}`,
    version && sql`version = ${version}`,
    outcome && (outcome === 'ok' ? ok : sql`NOT ${ok}`),
    error_code && sql`NOT ${ok} AND error_code = ${error_code}`,
    source && sql`source = ${source}`,
    trace_id && sql`trace_id = ${trace_id}`,
    subject && sql`subject = ${subject}`,
    value && sql`terms @> ARRAY[${termOf(value)}::text]`,
    from && sql`${time} >= ${new Date(from)}`,
    to && sql`${time} < ${new Date(to)}`,
  ];
  return Prisma.join(conditions.filter(Boolean), ' AND ');
}
