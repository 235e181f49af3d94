import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LANGUAGE_HEADER } from '@/lib/api/contract';
import { Prisma } from '@/lib/platform/db';
import { loadCalls, logSkillFiles } from '@/lib/testing/call-log';
import { runCli } from '@/lib/testing/cli';
import { startServer, type TestServer } from '@/lib/testing/server';
import { DAY_MS, HOUR_MS } from '@/lib/util/time';
import { filterCondition, fitsRollups } from './filters';

const now = Date.now() - HOUR_MS;
const from = new Date(now - 6 * DAY_MS).toISOString();
let server: TestServer;

const get = (path: string, query: object, headers?: Record<string, string>) =>
  server.api('GET', `${path}?${new URLSearchParams({ from, ...query })}`, undefined, headers);
const sumOfCalls = ({ buckets }) => buckets.reduce((sum, { calls }) => sum + calls, 0);

/** What one plain statement finds. */
async function matching(filter): Promise<string[]> {
  const members = filter.group && [filter.group.replace('group', 'skill')];
  const { text, values } = Prisma.sql`SELECT id FROM spans WHERE ${filterCondition({ ...filter, members }, 'spans')}
    ORDER BY started_at DESC, id DESC`;
  return (await server.sql(text, values)).map(({ id }) => id);
}

beforeAll(async () => {
  server = await startServer({ skills: logSkillFiles(6) });
  // Compiling the plain statements would take seconds.
  await server.sql(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET jit = off', current_database()); END $$`);
  await loadCalls(server, { first: 0, count: 3000, days: 5, now, skills: 8 });
  // A burst that is too large for one lookup, with several calls in each millisecond.
  await loadCalls(server, { first: 3000, count: 6000, days: 1000 / DAY_MS, now: now - 2 * DAY_MS, skills: 1 });
  // No rollup has the version or the code of a call that was logged past its key's quota.
  await server.sql(`UPDATE spans SET source = 'external', version = 'unnamed', error_code = 'UNNAMED'
    WHERE skill = 'skill_5' AND error_code = 'INVALID_PARAMS'`);
  await server.sql(`UPDATE rollups SET source = 'external', version = '', error_code = 'EXECUTION_FAILED', arm = version || source || dry_run
    WHERE skill = 'skill_5' AND error_code = 'INVALID_PARAMS'`);
});
afterAll(() => server.stop());

const VALUES = {
  skill: ['skill_0', 'skill_3', 'skill_7', 'unknown', '(other)', 'absent'],
  group: ['group_1'],
  version: ['1.0.0', '0.9.0', 'unnamed', '(none)', 'absent'],
  outcome: ['succeeded', 'failed', 'refused', 'fallback', 'error', 'ok'],
  error_code: ['INVALID_PARAMS', 'CANCELLED', 'UNNAMED', '(none)'],
  source: ['api', 'external', 'playground', 'production', 'trial'],
  trace_id: ['trace-7'],
  subject: ['busy', 'subject-7'],
  user: ['busy', 'user-7'],
  value: ['common', 'uncommon', 'ORD77', 'trace-7'],
  rollout: ['rollout_1', 'absent'],
  arm: ['candidate'],
  feedback: ['completed', 'wrong_skill'],
  meant_for: ['skill_1'],
  failed_in: ['skill_0', 'skill_2'],
  basis: ['selection', 'completion', 'hints', 'refusals'],
};
const singles = Object.entries(VALUES).flatMap(([name, values]) => values.map((value) => ({ [name]: value })));
const pairs = fc
  .sample(fc.tuple(fc.constantFrom(...singles), fc.constantFrom(...singles)), { seed: 1, numRuns: 20 })
  .map(([one, other]) => ({ ...one, ...other }));

test.each([
  ...singles,
  ...pairs,
  { skill: 'skill_1', basis: 'selection' },
  { skill: 'skill_0', version: '0.9.0' },
  { version: 'unnamed', error_code: 'UNNAMED' },
])('the list and the chart of %j hold what one plain statement finds', async (filter) => {
  const ids = await matching(filter);
  const first = (await get('/traces', { ...filter, limit: 30, timeout_ms: 60_000 })).body;
  const more =
    first.next_cursor && (await get('/traces', { ...filter, cursor: first.next_cursor, timeout_ms: 60_000 }));
  expect([...first.items, ...(more ? more.body.items : [])].map(({ id }) => id)).toEqual(ids.slice(0, 80));
  if (!fitsRollups(filter)) expect(sumOfCalls((await get('/stats/volume', filter)).body)).toBe(ids.length);
});

test('a search that is cut off says so, and continuing it finds each call once', async () => {
  const filter = { value: 'uncommon' };
  const found: string[] = [];
  let page = (await get('/traces', { ...filter, timeout_ms: 0 })).body;
  expect(page.cut_off.advice).toMatch(/Narrow the time, name a skill, or continue/);
  for (;;) {
    found.push(...page.items.map(({ id }) => id));
    if (!page.next_cursor) break;
    page = (await get('/traces', { ...filter, timeout_ms: 0, cursor: page.next_cursor })).body;
  }
  expect(page.cut_off).toBeUndefined();
  expect(found).toEqual(await matching(filter));
  const chinese = await get(
    '/traces',
    { ...filter, timeout_ms: 0 },
    { authorization: `Bearer ${server.token}`, [LANGUAGE_HEADER]: 'zh-CN' },
  );
  expect(chinese.body.cut_off.advice).toMatch(/缩小时间范围/);
});

test('a part of a count is given only to a caller that allows it, and adds up with the rest', async () => {
  const filter = { value: 'common' };
  expect(await get('/stats/volume', { ...filter, timeout_ms: 0 })).toMatchObject({
    status: 422,
    body: { code: 'search_too_slow', detail: expect.stringMatching(/Narrow the time/) },
  });
  const part = (await get('/stats/volume', { ...filter, max_calls: 600 })).body;
  const rest = (await get('/stats/volume', { ...filter, to: part.cut_off.searched_to })).body;
  expect(sumOfCalls(part)).toBeGreaterThanOrEqual(600);
  expect(sumOfCalls(part) + sumOfCalls(rest)).toBe((await matching(filter)).length);
});

test('a chart that reads the rollups of many skills in pieces counts every call', async () => {
  const filter = { group: 'group_1' };
  expect(sumOfCalls((await get('/stats/volume', filter)).body)).toBe((await matching(filter)).length);
});

test('the command lists calls, fails with advice when it is cut off, and refuses a misspelt filter', async () => {
  const traces = (...filters: string[]) =>
    runCli(['traces', ...filters], { SKILLOPS_URL: server.url, SKILLOPS_KEY: server.token });
  expect(await traces('value=ord77')).toMatchObject({ code: 0, output: expect.stringContaining('trace-25') });
  expect(await traces('value=ord77', 'timeout_ms=0')).toMatchObject({
    code: 1,
    output: expect.stringMatching(/Narrow the time.*add cursor=\S+/s),
  });
  expect(await traces('skil=a')).toMatchObject({ code: 1, output: expect.stringContaining('skil=a is no filter') });
});
