import { parse } from 'csv-parse/sync';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { callsAt } from '@/lib/testing/links';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { chunksOf } from '@/lib/util/collections';
import { DAY_MS } from '@/lib/util/time';
import { weekAfter, weekAt } from '@/lib/util/weeks';

const ZONE = 'Asia/Kathmandu';
const week = weekAfter(weekAt(new Date(), ZONE), -1);
const before = weekAfter(week, -1);
const onDay = (days) => new Date(week.from.getTime() + days * DAY_MS);
const generator = xoroshiro128plus(6);
const random = () => uniformFloat64(generator);

let server: TestServer;
beforeAll(async () => {
  const skills = { ...skillFiles('switched', { group: 'orders', owner: 'ops' }), ...skillFiles('idle') };
  server = await startServer({ skills, env: { SKILLOPS_TIMEZONE: ZONE } });
});
afterAll(() => server.stop());

const send = async (executions) => (await server.api('POST', '/executions', { executions })).body;
const report = async (more = '') => (await server.api('GET', `/reports/${week.name}${more}`)).body;
const rowOf = ({ rows }, subject, dimension = 'execution_success') =>
  rows.find((row) => row.subject === subject && row.dimension === dimension);

/** Two weeks of a skill's calls; `vary` gets the day of the reported week, negative in the one before. */
function calls(skill, weekly, vary = (_day) => ({})) {
  return Array.from({ length: 2 * weekly }, (_, index) => {
    const day = (7 * (index + 0.5)) / weekly - 7;
    const ok = random() > 0.03;
    const usual = {
      ok,
      error_code: ok ? null : 'EXECUTION_FAILED',
      version: '1.0.0',
      latency_ms: 80 * Math.exp(random()),
    };
    return { trace_id: `${skill} ${index}`, skill, started_at: onDay(day).toISOString(), ...usual, ...vary(day) };
  });
}
const failing = (error_code) => (random() < 0.3 ? { ok: false, error_code } : {});

it('flags three regressions among 140 steady skills, names each cause, and flags no other', {
  timeout: 240_000,
}, async () => {
  const steady = Array.from({ length: 140 }, (_, index) => calls(`steady_${index}`, Math.round(30 * 15 ** random())));
  const planted = [
    calls('released', 400, (day) => (day > 2 ? { version: '2.0.0', ...failing('INVALID_RESULT') } : {})),
    calls('switched', 400, (day) => (day > 5 ? { ok: false, error_code: 'SKILL_DISABLED' } : {})),
    calls('flaky', 400, (day) => (day > 3 ? failing('EXTERNAL_TIMEOUT') : {})),
  ];
  for (const some of chunksOf([...steady, ...planted].flat().reverse(), 5000)) await send(some);
  await server.api('PATCH', '/skills/switched', { enabled: false });
  await server.sql("UPDATE audit_events SET at = $1 WHERE action = 'skill.disabled'", [onDay(5)]);

  const found = await report();
  const worse = found.rows.filter(({ verdict, level }) => verdict === 'worse' && level === 'skill');
  expect(worse.map(({ subject, note }) => [subject, note])).toEqual([
    [
      'flaky',
      expect.stringMatching(
        /^EXTERNAL_TIMEOUT errors rose from 0 to \d+, starting around (Wed|Thu).* the cause is unknown\.$/,
      ),
    ],
    ['released', expect.stringMatching(/^INVALID_RESULT errors.* Version 2\.0\.0 failed this way in \d\d/)],
    ['switched', expect.stringMatching(/^SKILL_DISABLED errors.* Just before, on Sat.*switched was switched off/)],
  ]);
  expect(rowOf(found, 'orders', 'refusal_rate')).toMatchObject({
    level: 'group',
    verdict: 'worse',
    note: 'It comes from switched.',
  });
  expect(rowOf(await report('?by=owner&locale=zh-CN'), 'ops', 'refusal_rate').note).toBe('来自 switched。');
  expect(found).toMatchObject({ unused: ['idle'], without_cases: ['idle'], so_far: false });

  const quiet = found.rows.filter(({ calls, dimension }) => calls < 100 && dimension === 'execution_success');
  expect(new Set(quiet.map(({ verdict }) => verdict))).toEqual(new Set(['too_few']));
  expect(quiet[0].four_weeks.calls).toBe(2 * quiet[0].calls);
  const exact = planted[2]
    .slice(400)
    .map(({ latency_ms }) => latency_ms)
    .sort((a, b) => a - b)[379];
  expect(Math.abs(rowOf(found, 'flaky', 'latency_p95').this_week / exact - 1)).toBeLessThan(0.05);
  const link = new URL(worse[0].evidence[0].href, server.url).search;
  expect((await server.api('GET', `/traces${link}`)).body.items[0]).toMatchObject({
    skill: 'flaky',
    error_code: 'EXTERNAL_TIMEOUT',
  });
  const counted = worse.flatMap(({ evidence }) => evidence).filter(({ text }) => /errors rose|of its/.test(text));
  expect(counted).toHaveLength(4);
  for (const { text, href } of counted)
    expect(await callsAt(server, href), text).toHaveLength(Number(/(?:to|its) (\d+)/.exec(text)[1]));
});

it("takes late rows up to the zone's very midnight, ignores a repeated id, and names bad rows", async () => {
  const row = (id, time) => ({
    id,
    trace_id: 'late',
    skill: '=cmd|x',
    started_at: time.toISOString(),
    latency_ms: 5,
    ok: true,
  });
  const rows = [
    row('a', week.from),
    row('b', new Date(week.to - 1)),
    row('c', week.to),
    row('d', new Date(week.from - 1)),
  ];
  expect(await send([...rows, rows[0], { ...rows[0], id: 'e', ok: 'yes' }, row('f', new Date(0))])).toMatchObject({
    accepted: 4,
    duplicates: 1,
    rejected: [
      { index: 5, message: expect.stringContaining('ok') },
      { index: 6, message: expect.stringContaining('started_at') },
    ],
  });
  expect(await send([row('a', onDay(3))])).toMatchObject({ accepted: 0, duplicates: 1 });
  expect(rowOf(await report(), '=cmd|x')).toMatchObject({ calls: 2, last_week: 1, this_week: 1, verdict: 'too_few' });
});

it('gives the same figures in whatever order its rows are stored', async () => {
  const figures = async () =>
    (await server.api('GET', `/stats/health?from=${before.from.toISOString()}&to=${week.to.toISOString()}`)).body;
  const first = await figures();
  await server.sql('UPDATE rollups SET calls = calls WHERE extract(day FROM bucket)::int % 2 = 0');
  expect(await figures()).toEqual(first);
});

it('exports keep text as text', async () => {
  const csv = parse((await report('/export?format=csv')).content, { bom: true, columns: true });
  expect(csv.find(({ subject }) => subject.includes('cmd')).subject).toBe("'=cmd|x");
  expect(csv.find(({ subject }) => subject === 'flaky').change).toMatch(/^-0\.\d+$/);
  expect((await report('/export')).content).toContain('| =cmd\\|x |');
});

it('counts feedback in the week of its call, and finds recoveries, sequences and who took the queries', async () => {
  const traces = Array.from({ length: 30 }, (_, index) => `talk ${index}`);
  const step = (trace_id, seconds, skill, more) => ({
    trace_id,
    skill,
    started_at: onDay(1 + seconds / 86_400).toISOString(),
    latency_ms: 1,
    ok: true,
    ...more,
  });
  const refused = { ok: false, error_code: 'INVALID_PARAMS', hint: 'Ask for it.' };
  await send(
    traces.flatMap((id, index) => [
      step(id, 0, 'find', refused),
      ...(index < 24 ? [step(id, 1, 'find')] : []),
      step(id, 2, 'flaky'),
    ]),
  );
  for (const trace_id of traces)
    await server.api('POST', '/feedback', { trace_id, outcome: 'wrong_skill', expect_skill: 'released' });
  const found = await report();
  expect(rowOf(found, 'find', 'hint_recovery')).toMatchObject({ this_week: 0.8, calls: 30 });
  expect(found.sequences).toEqual([{ skills: ['find', 'flaky'], count: 24 }]);
  expect(rowOf(found, 'released', 'selection_accuracy')).toMatchObject({
    verdict: 'worse',
    note: expect.stringContaining('flaky took 30 queries'),
  });
});

it('is issued once after a start, and reads the same when its raw logs have gone', async () => {
  const { rows } = await report();
  await server.sql('DELETE FROM reports');
  await server.sql('INSERT INTO reports VALUES ($1, now())', [before.name]);
  const made = async () =>
    (await server.api('GET', '/audit?action=report.made')).body.items.map(({ target }) => target);
  const earlier = await made();
  for (const _ of [1, 2]) {
    server = await server.restart({ SKILLOPS_RETENTION_DAYS: '1' });
    await expect.poll(async () => (await server.api('GET', '/traces/flaky 1')).status, { timeout: 30_000 }).toBe(404);
    await expect.poll(made, { timeout: 30_000 }).toEqual([week.name, ...earlier]);
  }
  expect((await report()).rows).toEqual(rows);
});
