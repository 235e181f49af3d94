import type { TimeRange } from '@/lib/domain/metrics/time-ranges';
import { Prisma } from '@/lib/platform/db';
import { filterCondition, type ResolvedFilter } from './filters';

/** A query for the calls whose error has `caller_error`. Rollups know only the code, which other failures share. */
export const callerErrorCalls = ({ from, to }: TimeRange, filter: ResolvedFilter): Prisma.Sql =>
  Prisma.sql`SELECT skill, coalesce(version, '') AS version, source FROM spans
    WHERE error_code = 'EXECUTION_FAILED' AND started_at >= ${from} AND started_at < ${to}
      AND ${filterCondition(filter, 'spans')} AND error->>'caller_error' = 'true'`;
