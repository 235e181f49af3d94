import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startChatReceiver } from '@/lib/testing/chat-receiver';
import { makeClock } from '@/lib/testing/clock';
import { addKey, addMember, addPerson, addTeamKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { hashSecret } from '@/lib/util/ids';
import { DAY_MS, HOUR_MS } from '@/lib/util/time';

const clock = makeClock();
let offset = 0;
let server: TestServer;
beforeAll(async () => {
  const skills = [
    skillFiles('pay', {}, 'export default () => crypto.randomUUID();'),
    skillFiles('find', { tags: ['orders'] }),
    skillFiles('ship', { group: 'post' }),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills), env: clock.env });
  for (const name of ['shop', 'post']) await server.api('POST', '/teams', { name });
  await server.api('PATCH', '/skills/find', { team: 'shop' });
});
afterAll(() => server.stop());

const fromNow = (ms: number) => new Date(Date.now() + offset + ms).toISOString();
function skip(ms: number) {
  offset += ms;
  clock.set(Date.now() + offset);
}
const as = ({ key }) => ({ authorization: `Bearer ${key}` });
const post = (fields = {}, by?) => server.api('POST', '/keys', { name: 'bot', role: 'agent', ...fields }, by);
const create = async (fields = {}, by?) => (await post(fields, by)).body;
const replace = ({ id }, fields = {}, by?) => server.api('POST', `/keys/${id}/replace`, fields, by);
const read = async ({ id }) => (await server.api('GET', `/keys/${id}`)).body;
const me = (key) => server.api('GET', '/me', undefined, as(key));
const mcp = (key, body, headers = {}) =>
  fetch(`${server.url}/mcp`, {
    method: 'POST',
    headers: {
      ...as(key),
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    },
    body: JSON.stringify(body),
  });
const CALL = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'pay' } };

it.each([
  [{ skills: ['pay'] }, ['pay'], undefined],
  [{ skills: ['pay'], tags: ['orders'], groups: ['post'] }, ['find', 'pay', 'ship'], undefined],
  [{ skills: ['Pay'] }, [], ['This key reaches no skill.', 'No released skill is named Pay. Did you mean pay?']],
  [
    { skills: ['pay', 'find'], team: 'shop' },
    ['find'],
    ['pay does not belong to the team shop, so this key cannot call it.'],
  ],
])('a key for %j reaches %j', async (scope, reached, warnings) => {
  const key = await create(scope);
  expect(key.warnings).toEqual(warnings);
  expect((await server.api('GET', '/skills', undefined, as(key))).body.items.map(({ name }) => name)).toEqual(reached);
  const { body } = await server.api('POST', '/execute', { skill: 'pay' }, as(key));
  expect(body.error?.code).toBe(reached.includes('pay') ? undefined : 'SKILL_NOT_FOUND');
  // An older server looks a key up by its plain hash, and would ignore these limits.
  expect(await server.sql('SELECT FROM api_keys WHERE hash = $1', [hashSecret(key.key)])).toEqual([]);
});

it("a key reaches a skill by the stable version's tags and group, and not by a candidate's", async () => {
  const keys = [];
  for (const scope of [{ groups: ['post'] }, { groups: ['freight'] }, { tags: ['heavy'] }])
    keys.push(await create(scope));
  const mayCall = async (key) => (await server.api('POST', '/execute', { skill: 'ship' }, as(key))).body.ok;
  const [{ id, version }] = await rescan(server, skillFiles('ship', { group: 'freight', tags: ['heavy'] }));
  await ship(server, id, { percent: 99 });
  expect(await Promise.all(keys.map(mayCall))).toEqual([true, false, false]);
  await server.api('PUT', '/skills/ship/rollout', { version, percent: 100 });
  expect(await Promise.all(keys.map(mayCall))).toEqual([false, true, true]);
});

it.each([
  { expires_at: '2020-01-01T00:00:00Z' },
  { expires_at: 'tomorrow' },
  { rate_per_minute: 0 },
  { rate_per_minute: 1.5 },
  { role: 'operator', skills: ['pay'] },
])('%j is refused', async (fields) => {
  expect((await post(fields)).status).toBe(400);
});

it('an expired key is refused on REST and MCP, and its open stream ends', async () => {
  const key = await create({ expires_at: fromNow(HOUR_MS) });
  const stream = await fetch(`${server.url}/mcp`, { headers: { ...as(key), accept: 'text/event-stream' } });
  expect(stream.status).toBe(200);
  skip(HOUR_MS);
  const refusal = { status: 401, detail: `That key expired at ${key.expires_at}. Ask an admin for a new one.` };
  expect((await me(key)).body).toMatchObject(refusal);
  expect(await (await mcp(key, CALL)).json()).toMatchObject(refusal);
  await expect(stream.text()).rejects.toThrow();
  expect(await read(key)).toMatchObject({ status: 'expired', last_used_at: expect.any(String) });
});

it('a key over its rate gets 429 on REST and MCP, until Retry-After has passed', async () => {
  const [key, other] = [await create({ rate_per_minute: 2 }), await create({ rate_per_minute: 2 })];
  await me(key);
  skip(30_000);
  expect((await mcp(key, CALL)).status).toBe(200);
  // Any change loads the keys again, which must not reset the count.
  await create();
  const refused = [await mcp(key, CALL), await me(key)];
  expect([...refused, await me(other)].map(({ status }) => status)).toEqual([429, 429, 200]);
  const seconds = Number(refused[0].headers.get('retry-after'));
  expect(seconds).toBeLessThanOrEqual(30);
  skip(seconds * 1000);
  expect((await me(key)).status).toBe(200);
  const batch = [1, 2, 3].map((id) => ({ ...CALL, id }));
  expect((await mcp(await create({ rate_per_minute: 2 }), batch)).status).toBe(429);
});

describe('replacing a key', () => {
  it('gives one new key with the same rights, and the old one works for the overlap', async () => {
    const rights = { team: 'shop', skills: ['find'], tags: ['orders'], rate_per_minute: 50 };
    const old = await create({ ...rights, expires_at: fromNow(30 * DAY_MS) });
    const answers = await Promise.all([1, 2].map(() => replace(old, { overlap_hours: 2 })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
    const fresh = answers.find(({ status }) => status === 200).body;
    expect(fresh).toMatchObject({ ...rights, name: 'bot', role: 'agent' });
    const lifetime = ({ created_at, expires_at }) => Date.parse(expires_at) - Date.parse(created_at);
    expect(lifetime(fresh)).toBe(lifetime(old));
    expect(await read(old)).toMatchObject({ status: 'replaced', replaced_by: fresh.id, needs_replacing: false });
    expect((await me(old)).status).toBe(200);
    skip(2 * HOUR_MS);
    expect([(await me(old)).status, (await me(fresh)).status]).toEqual([401, 200]);
  });

  it('never lengthens the old key, and can be done again once the new key is revoked', async () => {
    const old = await create({ expires_at: fromNow(HOUR_MS) });
    const { body: fresh } = await replace(old, { expires_at: null });
    expect([(await read(old)).expires_at, fresh.expires_at]).toEqual([old.expires_at, null]);
    await server.api('DELETE', `/keys/${fresh.id}`);
    expect([(await replace(fresh)).status, (await replace(old)).status]).toEqual([409, 200]);
  });

  it('hands over replays, feedback and MCP sessions, through two replacements', async () => {
    const first = await create();
    const pay = async (key) =>
      (await server.api('POST', '/execute', { skill: 'pay', idempotency_key: 'once' }, as(key))).body;
    const sessionTrace = async (key) =>
      JSON.stringify(await (await mcp(key, CALL, { 'mcp-session-id': 'a.b' })).json()).match(/mcp_\w{24}/)[0];
    const [paid, trace] = [await pay(first), await sessionTrace(first)];
    const third = (await replace((await replace(first, { overlap_hours: 0 })).body, { overlap_hours: 0 })).body;
    const stranger = await create();
    expect((await me(first)).status).toBe(401);
    expect(await pay(third)).toMatchObject({ replayed: true, data: paid.data });
    expect((await pay(stranger)).error.code).toBe('IDEMPOTENCY_CONFLICT');
    expect(await sessionTrace(third)).toBe(trace);

    const judged = async (key) => {
      await server.api('POST', '/feedback', { trace_id: paid.trace_id, outcome: 'failed' }, as(key));
      return (await server.api('GET', '/traces?feedback=failed')).body.items.length;
    };
    expect([await judged(stranger), await judged(third)]).toEqual([0, 1]);
  });
});

it('a key cannot make one that outlives it or is faster', async () => {
  const limits = { expires_at: fromNow(HOUR_MS), rate_per_minute: 100 };
  const [maker, unlimited] = [await create({ role: 'admin', ...limits }), await create()];
  const tries = [
    {},
    { expires_at: null },
    { expires_at: fromNow(2 * HOUR_MS) },
    { rate_per_minute: null },
    { rate_per_minute: 101 },
  ];
  const answers = await Promise.all(tries.map((fields) => post({ ...limits, ...fields }, as(maker))));
  expect(answers.map(({ status }) => status)).toEqual([200, 403, 403, 403, 403]);
  for (const key of [maker, unlimited]) expect((await replace(key, {}, as(maker))).status).toBe(403);
  expect(await read(unlimited)).toMatchObject({ status: 'active', expires_at: null });
});

it("a team's admin manages only that team's keys", async () => {
  const admins = [
    await addTeamKey(server, 'post', 'admin'),
    await addMember(server, 'post', 'admin', 'post@example.com'),
  ];
  for (const { headers } of admins) {
    const own = await create({ team: 'post', role: 'operator' }, headers);
    const listed = (await server.api('GET', '/keys', undefined, headers)).body.items;
    expect(new Set(listed.map(({ team }) => team))).toEqual(new Set(['post']));
    const statuses = async ({ id, team }) => [
      (await post({ team }, headers)).status,
      (await server.api('GET', `/keys/${id}`, undefined, headers)).status,
      (await replace({ id }, {}, headers)).status,
      (await server.api('DELETE', `/keys/${id}`, undefined, headers)).status,
    ];
    expect(await statuses(own)).toEqual([200, 200, 200, 200]);
    for (const team of ['shop', null]) expect(await statuses(await create({ team }))).toEqual([403, 403, 403, 403]);
  }
});

it('a person who loses their role across the install keeps the keys that their role in a team covers', async () => {
  await addPerson(server, 'admin', 'stays@example.com');
  const { id, headers } = await addPerson(server, 'admin', 'goes@example.com');
  await server.api('PUT', `/teams/shop/members/${id}`, { role: 'operator' });
  const keys = [await addKey(server, 'operator', headers)];
  for (const [team, role] of [
    ['shop', 'operator'],
    ['shop', 'admin'],
    ['post', 'operator'],
  ])
    keys.push(await create({ team, role }, headers));
  const valid = async () => (await Promise.all(keys.map(me))).map(({ status }) => status === 200);
  await server.api('PATCH', `/people/${id}`, { role: 'member' });
  expect(await valid()).toEqual([false, true, false, false]);
  await server.api('DELETE', `/people/${id}`);
  expect(await valid()).toEqual([false, false, false, false]);
});

it('a key raises one alert in its last week, unless it is replaced or was made for less than a day', async () => {
  const receiver = await startChatReceiver();
  await server.api('POST', '/webhooks', { name: 'keys', url: receiver.urlOf('/json'), topics: ['key'] });
  const due = await create({ name: 'due', team: 'shop', expires_at: fromNow(8 * DAY_MS) });
  await replace(await create({ name: 'replaced', expires_at: fromNow(8 * DAY_MS) }), {
    overlap_hours: 999,
    expires_at: null,
  });
  const needed = async () => (await server.api('GET', '/keys?needs_replacing=true')).body.items.map(({ name }) => name);
  expect(await needed()).not.toContain('due');
  skip(2 * DAY_MS);
  await create({ name: 'brief', expires_at: fromNow(HOUR_MS) });
  expect(await needed()).toEqual(['brief', 'due']);
  await expect.poll(() => receiver.taken.length).toBe(1);
  expect(receiver.taken[0].body).toMatchObject({
    topic: 'key',
    text: `The API key due (${due.prefix}…) expires at ${due.expires_at}. Replace it before then.`,
    data: { team: 'shop' },
  });
  const alerted = 'SELECT name FROM api_keys WHERE alerted_at IS NOT NULL';
  expect(await server.sql(alerted)).toEqual([{ name: 'due' }]);
  receiver.close();
});
