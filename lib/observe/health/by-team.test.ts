import { afterAll, beforeAll, expect, it } from 'vitest';
import { startChatReceiver } from '@/lib/testing/chat-receiver';
import { addTeamKey } from '@/lib/testing/people';
import { rescan } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { addMs, DAY_MS, MINUTE_MS } from '@/lib/util/time';
import { weekAfter, weekAt } from '@/lib/util/weeks';

const PLANTED = 'zebracorn';
const week = weekAfter(weekAt(new Date(), 'UTC'), -2);
const RANGE = `from=${week.from.toISOString()}&to=${week.to.toISOString()}`;

let receiver: Awaited<ReturnType<typeof startChatReceiver>>;
let server: TestServer;
let blueAdmin: Record<string, string>;
const read = async (path, by?) => (await server.api('GET', path, undefined, by)).body;
const addHook = (name, team?, by?, url = receiver.urlOf(`/json/${name}`)) =>
  server.api('POST', '/webhooks', { name, team, url, locale: name === 'blue' ? 'zh-CN' : 'en' }, by);
const alertsTo = (name, topic) =>
  receiver.taken
    .filter(({ url, body }) => url.pathname === `/json/${name}` && body.topic === topic)
    .map(({ body }) => body);

/** Calls on the first day of a week. Every text of them holds the planted word. */
const callsOf = (skill, { from }, count, failures, latency_ms) =>
  Array.from({ length: count }, (_, index) => ({
    id: `${+from} ${index}`,
    trace_id: `${skill} ${+from} ${index}`,
    skill,
    started_at: addMs(from, DAY_MS / 2 + index * MINUTE_MS).toISOString(),
    latency_ms,
    ok: index >= failures,
    ...(index < failures && { error_code: 'TIMEOUT', hint: PLANTED }),
    subject: PLANTED,
    query: PLANTED,
    input: { word: PLANTED },
    output: PLANTED,
  }));

beforeAll(async () => {
  receiver = await startChatReceiver();
  const skills = {
    ...skillFiles('pay', { group: 'shop' }, 'export default ({ word }) => { throw new Error(word); };'),
    ...skillFiles('ship', { group: 'shop' }),
    ...skillFiles('idle'),
    ...skillFiles('loose'),
  };
  const env = { SKILLOPS_TIMEZONE: 'UTC', SKILLOPS_WEBHOOK_HOSTS: new URL(receiver.urlOf('/')).host };
  server = await startServer({ skills, env });
  const teams = Object.entries({ red: ['pay', 'idle'], blue: ['ship'], empty: [] });
  await server.api('POST', '/owners/teams', { teams: teams.map(([name, skills]) => ({ name, skills })) });
  blueAdmin = (await addTeamKey(server, 'blue', 'admin')).headers;
  await Promise.all([addHook('all'), addHook('red', 'red'), addHook('blue', 'blue', blueAdmin)]);
  const executions = [
    ...callsOf('pay', weekAfter(week, -1), 200, 0, 1000),
    ...callsOf('pay', week, 200, 80, 1000),
    ...callsOf('ship', week, 300, 0, 10),
    ...callsOf('loose', week, 50, 5, 100),
  ];
  await server.api('POST', '/executions', { executions });
  // Fewer than would open its breaker.
  for (let call = 0; call < 9; call++)
    await server.execute('pay', { word: PLANTED }, { subject: PLANTED, user: PLANTED, query: PLANTED });
});
afterAll(() => server.stop().then(() => receiver.close()));

it("the dashboard counts a team's skills only, in totals and percentiles too", async () => {
  const [red, blue, empty] = await Promise.all(
    ['red', 'blue', 'empty'].map((team) => read(`/stats/health?${RANGE}&team=${team}`)),
  );
  expect(red).toMatchObject({ total: { calls: 200, failures: 80 }, busiest: [{ skill: 'pay' }] });
  expect(blue).toMatchObject({ total: { calls: 300, failures: 0 }, most_failing: [] });
  expect(red.total.p50_ms).toBeGreaterThan(900);
  expect(blue.total.p95_ms).toBeLessThan(11);
  expect(empty.total.calls).toBe(0);
  expect((await read(`/stats/health?${RANGE}`)).total.calls).toBe(550);
  expect((await read('/stats/health?team=misspelt')).status).toBe(400);
});

it("a team's report has its own rows, and each number opens the calls that it counts", async () => {
  const report = await read(`/reports/${week.name}?team=red`);
  const rows = report.rows.filter(({ dimension }) => dimension === 'execution_success');
  expect(rows.map(({ subject, calls, verdict }) => [subject, calls, verdict])).toEqual(
    ['all', 'shop', 'pay'].map((subject) => [subject, 200, 'worse']),
  );
  for (const { href } of rows)
    expect((await read(href.replace('/traces', '/stats/volume'))).production.calls, href).toBe(200);
  expect(report).toMatchObject({ team: 'red', unused: ['idle'], without_cases: ['idle', 'pay'] });
  expect((await read(`/reports/${week.name}`)).summary).toContain('550');
  for (const format of ['md', 'csv']) {
    const { filename, content } = await read(`/reports/${week.name}/export?team=red&format=${format}`);
    expect(filename).toBe(`skillops-${week.name}-red.${format}`);
    expect(content).toMatch(/\bred\b/);
    expect(content).not.toMatch(/ship|loose/);
  }
});

it("a team's offline figures rest on its own cases", async () => {
  const cases = ['ship', 'loose'].flatMap((skill) =>
    [`please ${skill} it`, `${skill} this now`].map((query) => ({ query, expect_skill: skill })),
  );
  await server.api('POST', '/evals/cases', { cases: [...cases, { query: 'hello there', expect_skill: null }] });
  const { id } = (await server.api('POST', '/evals/runs', {})).body;
  await expect.poll(async () => (await read(`/evals/runs/${id}`)).status).toBe('done');
  await server.sql('UPDATE eval_runs SET started_at = $1 WHERE id = $2', [week.from, id]);
  const countOf = async (query) => (await read(`/reports/${week.name}${query}`)).offline[0].offline.count;
  expect([await countOf(''), await countOf('?team=blue'), await countOf('?team=red')]).toEqual([5, 2, 0]);
});

it("a team's webhook hears of its own reviews, and of another's that would take its queries", async () => {
  const changed = (name) => skillFiles(name, { description: `Use to ${name} better.` });
  const [{ id }] = await rescan(server, changed('idle'));
  const after = { review_id: id, teams: ['blue'], skills: ['ship'], queries: 7 };
  await server.sql(
    `INSERT INTO audit_events (at, actor_type, actor_id, actor_name, action, target, after)
      VALUES (now(), 'system', 'system', 'SkillOps', 'review.affects', 'idle', $1)`,
    [after],
  );
  await rescan(server, changed('ship'));
  const events = (name) => alertsTo(name, 'review').map(({ data }) => `${data.event} ${data.skill}`);
  await expect.poll(() => events('all').sort()).toEqual(['review.opened idle', 'review.opened ship']);
  await expect.poll(() => events('blue').sort()).toEqual(['review.affects idle', 'review.opened ship']);
  await expect.poll(() => events('red')).toEqual(['review.opened idle']);
  expect(alertsTo('blue', 'review').map(({ text }) => text)).toContain('idle 的一项待审变更会从 ship 分走 7 条查询。');
});

it('each webhook gets the report of its own team, and a team can send its report to itself alone', async () => {
  const reportsTo = (name) => alertsTo(name, 'report').map(({ text }) => /\d00|550/.exec(text.split('\n')[1])[0]);
  const send = async (team, by?) => (await server.api('POST', `/reports/${week.name}`, { team }, by)).status;
  expect([await send(undefined, blueAdmin), await send('red', blueAdmin)]).toEqual([403, 403]);
  await send('blue', blueAdmin);
  await send(undefined);
  await expect.poll(() => ['all', 'red', 'blue'].map(reportsTo)).toEqual([['550'], ['200'], ['300', '300']]);
});

it('a team manages its own webhooks only, and only at the hosts that the install allows', async () => {
  const { items } = await read('/webhooks');
  const operator = (await addTeamKey(server, 'blue', 'operator')).headers;
  const statuses = [];
  for (const { id } of items) statuses.push((await server.api('POST', `/webhooks/${id}/test`, {}, operator)).status);
  expect(statuses).toEqual([403, 200, 403]);
  expect((await read('/webhooks', operator)).items).toMatchObject([{ name: 'blue', team: 'blue' }]);
  expect(new Set((await read('/deliveries', operator)).items.map(({ webhook }) => webhook))).toEqual(new Set(['blue']));

  const refused = [
    server.api('DELETE', `/webhooks/${items[1].id}`, {}, operator),
    server.api('DELETE', `/webhooks/${items[2].id}`, {}, blueAdmin),
    addHook('mine', undefined, blueAdmin),
    addHook('mine', 'red', blueAdmin),
    addHook('mine', 'blue', blueAdmin, server.url),
  ];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 403, 403, 403, 400]);
});

it("an incident goes to its skill's team, and no text of a call is in anything that other teams see", async () => {
  await expect
    .poll(() => ['all', 'red', 'blue'].map((name) => alertsTo(name, 'failing').length), { timeout: 40_000 })
    .toEqual([1, 1, 0]);
  expect((await read('/incidents?team=red')).items).toMatchObject([{ skill: 'pay' }]);
  expect((await read('/incidents?team=blue')).items).toEqual([]);

  const reports = [week.name, 'current'].flatMap((name) =>
    ['', '/export', '/export?format=csv'].map((form) => `/reports/${name}${form}`),
  );
  const health = ['', '?skill=pay', `?skill=pay&${RANGE}`].map((query) => `/stats/health${query}`);
  for (const path of [...reports, ...health, '/incidents']) {
    const { status, body } = await server.api('GET', path, undefined, blueAdmin);
    expect([status, JSON.stringify(body)], path).toEqual([200, expect.not.stringContaining(PLANTED)]);
  }
  expect(JSON.stringify(receiver.taken.map(({ body }) => body))).not.toContain(PLANTED);
  expect(JSON.stringify(await read('/traces?skill=pay'))).toContain(PLANTED);
});
