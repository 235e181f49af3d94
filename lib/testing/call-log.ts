// Fills the call log with SQL, far faster than calls could.

import { ROLL_UP } from '@/lib/observe/traces/store';
import { DAY_MS } from '@/lib/util/time';
import type { TestServer } from './server';
import { ECHO, skillFiles } from './skills';

export const LOG_SKILLS = 140;
const ROWS_PER_INSERT = 25_000;

/** The skills of the log, and one that can be called. */
export const logSkillFiles = (count = LOG_SKILLS) =>
  Object.assign(
    skillFiles('write', { side_effects: ['writes'] }, ECHO),
    ...Array.from({ length: count }, (_, index) => skillFiles(`skill_${index}`, { group: `group_${index % 10}` })),
  );

/** A number from 0 to 1 that is the same for the same row and name. */
const draw = (name: string, row = 'n'): string =>
  `((hashtext('${name}' || ${row}) & 2147483647) / 2147483648.0::float8)`;

const idOf = (row: string): string => `('00000000-0000-4000-8000-' || left(md5((${row})::text), 12))::uuid`;

/**
 * A trace has three calls, of which the last is nested in the second. Some skills are ten times as busy as others.
 * Shares of all calls: 3% fail, 30% have the value `common` and 0.3% `uncommon`, 5% are of the subject and user `busy`,
 * 5% have a query, and 0.1% or fewer are fallbacks, refused, cancelled, trials or of the version 0.9.0.
 */
const calls = (skills: number): string => `
  INSERT INTO spans (id, parent_id, started_at, trace_id, kind, skill, version, ok, error_code, fallback, dry_run, latency_ms,
    source, subject, end_user, arm, rollout_id, query, input, error, warnings, terms)
  SELECT ${idOf('n')}, CASE WHEN n % 3 = 2 THEN ${idOf('n - 1')} END,
    $3::timestamptz + ($4::timestamptz - $3) * ((n - $1::int) / ($2::int - $1 + 1.0))::float8, 'trace-' || n / 3,
    CASE code WHEN 'CANCELLED' THEN 'cancelled' ELSE 'call' END, CASE code WHEN 'SKILL_NOT_FOUND' THEN 'unknown' ELSE skill END,
    CASE WHEN code = 'SKILL_NOT_FOUND' THEN NULL WHEN ${draw('version')} < 0.001 THEN '0.9.0' ELSE '1.0.0' END,
    code IS NULL, code, luck > 0.9995, ${draw('dry')} < 0.0002, 20 * exp(3 * ${draw('latency')}),
    CASE WHEN ${draw('source')} < 0.0005 THEN 'playground' ELSE 'api' END,
    CASE WHEN who < 0.05 THEN 'busy' ELSE 'subject-' || n / 30 END, CASE WHEN who < 0.05 THEN 'busy' ELSE 'user-' || n / 30 END,
    CASE WHEN skill = 'skill_3' THEN CASE WHEN who < 0.5 THEN 'stable' ELSE 'candidate' END END, CASE skill WHEN 'skill_3' THEN 'rollout_1' END,
    CASE WHEN n % 3 = 0 AND ${draw('query')} < 0.15 THEN 'Where is order ' || n END, json_build_object('order_id', 'ORD' || n, 'note', note),
    CASE WHEN code IS NOT NULL THEN json_build_object('code', code, 'message', 'It failed.', 'retryable', false, 'hint', 'Try again.') END,
    '{}', ARRAY['ord' || n, note]
  FROM generate_series($1::int, $2::int) AS n, LATERAL (SELECT ${draw('luck', 'n - n % 3 / 2')} AS luck, ${draw('who', 'n / 3')} AS who,
      'skill_' || floor(${skills} * ${draw('skill')} ^ 1.7) AS skill, ${draw('note')} AS share OFFSET 0) AS drawn,
    LATERAL (SELECT CASE WHEN share < 0.3 THEN 'common' WHEN share < 0.303 THEN 'uncommon' ELSE 'note' || n END AS note,
      CASE WHEN luck < 0.0002 THEN 'CANCELLED' WHEN luck < 0.0005 THEN 'SKILL_NOT_FOUND' WHEN luck < 0.02 THEN 'INVALID_PARAMS'
        WHEN luck < 0.03 THEN 'EXTERNAL_TIMEOUT' END AS code) AS derived`;

/** 10% of the traces are reported as completed, and 0.5% as meant for `skill_1`. */
const FEEDBACK = `
  INSERT INTO feedback (trace_id, outcome, skill, expect_skill, at, counted)
  SELECT 'trace-' || n / 3, CASE WHEN said < 0.1 THEN 'completed' ELSE 'wrong_skill' END, '', CASE WHEN said < 0.1 THEN '' ELSE 'skill_1' END, $3, true
  FROM generate_series($1::int, $2::int) AS n, LATERAL (SELECT ${draw('feedback')} AS said) AS drawn WHERE n % 3 = 0 AND said < 0.105`;

const ROLLOUT = `
  INSERT INTO rollouts (id, skill, version_id, salt, percent, guard, step_minutes, ceiling, reroutes, status, started_at, started_by, step_at, tally, cursor)
  SELECT 'rollout_1', skill, id, '', 50, false, 0, 1, false, 'promoted', now(), '', now(), '{}', '{}' FROM versions WHERE skill = 'skill_3'
  ON CONFLICT DO NOTHING`;

interface Load {
  /** The number of the first call. Each load must have numbers of its own. */
  first: number;
  count: number;
  days: number;
  now: number;
  skills?: number;
}

/** Spreads calls evenly over the days before `now`, with their rollups and feedback. */
export async function loadCalls(server: TestServer, { first, count, days, now, skills = LOG_SKILLS }: Load) {
  const timeOf = (index: number): Date => new Date(now - days * DAY_MS * (1 - index / count));
  await server.sql(ROLLOUT);
  await server.sql('SELECT ensure_span_day($1::date - back) FROM generate_series(0, $2::int) AS back', [
    new Date(now).toISOString().slice(0, 10),
    Math.ceil(days),
  ]);
  for (let done = 0; done < count; done += ROWS_PER_INSERT) {
    const end = Math.min(count, done + ROWS_PER_INSERT);
    const numbers = [first + done, first + end - 1];
    await server.sql(`WITH fresh AS (${calls(skills)} RETURNING *), ${ROLL_UP}`, [
      ...numbers,
      timeOf(done),
      timeOf(end),
    ]);
    await server.sql(FEEDBACK, [...numbers, timeOf(end)]);
  }
  await server.sql('VACUUM ANALYZE');
}
