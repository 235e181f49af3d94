// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are the expressions under test

import { once } from 'node:events';
import { createServer } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openDatabase } from '@/lib/platform/db';
import { readSettings } from '@/lib/platform/settings';
import { conversationWith, outline } from '@/lib/testing/agent';
import { effectsFolder } from '@/lib/testing/effects';
import { addKey, addMember, addPerson, addTeamKey } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { removeOldApprovals } from './retention';

const effects = effectsFolder();
const AMOUNT = { order: { type: 'string' }, amount: { type: 'number' } };
const OVER_500 = '${input.amount > 500}';
const CARD = '4111111111111111';
const TOKEN = 'a-token-of-the-end-user';
const write = (name, more = {}) => skillFiles(name, { parameters: AMOUNT, ...more }, effects.handler(name));
const CALLS_REFUND = 'export default (input, ctx) => ctx.call("refund", input);';
const skills = {
  ...write('refund', { requires_approval: OVER_500, fallback: 'note', fallback_message: 'Try later.' }),
  ...write('wire', { requires_approval: true, timeout_ms: 60_000 }),
  ...write('note'),
  ...write('charge', { undo: 'refund' }),
  ...write('evolve', { requires_approval: true }),
  ...write('notify', { requires_approval: true, idempotent: true }),
  ...write('flaky', { fallback: 'wire' }),
  ...skillFiles(
    'total_of',
    { read_only: true, parameters: AMOUNT },
    `import { existsSync } from 'node:fs';
    export default ({ order }) => {
      if (order === 'lost') throw new Error('No such order.');
      return { left: existsSync(process.env.EFFECTS + '/paid ' + order) ? 0 : 900 };
    };`,
  ),
  ...write('pay_rest', { dependencies: ['total_of'], requires_approval: '${total_of.left > 500}' }),
  ...write('pay_once', {
    dependencies: ['total_of'],
    requires_approval: true,
    preconditions: ['${total_of.left > 0}'],
  }),
  ...skillFiles('peek', { read_only: true, requires_approval: true }, effects.handler('peek')),
  ...write('peek_first', { dependencies: ['peek'], preconditions: ['${peek.unused}'] }),
  ...skillFiles('wrap', { parameters: AMOUNT, dependencies: ['refund'] }, CALLS_REFUND),
  ...skillFiles('wrap_asking', { parameters: AMOUNT, dependencies: ['refund'], requires_approval: true }, CALLS_REFUND),
  ...skillFiles('take_back', {
    parameters: AMOUNT,
    steps: [
      { skill: 'note', input: { order: '${input.order}' } },
      { skill: 'refund', input: { order: '${note.id}', amount: '${input.amount}' } },
      { skill: 'notify', input: { order: '${input.order}' }, when: '${input.amount > 800}', after_commit: true },
    ],
  }),
  ...skillFiles('refund_rest', {
    steps: [{ skill: 'total_of' }, { skill: 'refund', input: { amount: '${total_of.left}' } }],
  }),
  ...skillFiles('sign_up', { steps: [{ skill: 'save_card', input: { card: '${input.number}' } }] }),
  ...skillFiles('buy', { steps: [{ skill: 'charge' }] }),
  ...skillFiles(
    'save_card',
    {
      requires_approval: true,
      parameters: { card: { type: 'string', sensitive: true }, memo: { type: 'string' } },
    },
    ECHO,
  ),
};

let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
let olga: Awaited<ReturnType<typeof addPerson>>;
beforeAll(async () => {
  const env = { ...effects.env, SKILLOPS_SECRET_KEY: 'k'.repeat(43), SKILLOPS_APPROVALS_PER_KEY: '30' };
  server = await startServer({ skills, env });
  olga = await addPerson(server, 'admin', 'olga@example.com');
  agent = await addKey(server, 'agent', olga.headers);
});
afterAll(() => server.stop());

const call = async (skill, input = {}, more = {}, by = agent, on = server) =>
  (await on.api('POST', '/execute', { skill, input, ...more }, by.headers)).body;
const hold = async (...args: Parameters<typeof call>) => {
  const answer = await call(...args);
  expect(answer).toMatchObject({ ok: false, fallback: false, error: { code: 'APPROVAL_PENDING' } });
  return answer.approval_id;
};
const decide = (verb, id, by = olga, comment?) =>
  server.api('POST', `/approvals/${id}/${verb}`, { comment }, by.headers);
const read = async (id, by = agent) => (await server.api('GET', `/approvals/${id}`, undefined, by.headers)).body;
const resultOf = async (id, by = agent) => {
  await expect.poll(async () => (await read(id, by)).result).not.toBeNull();
  return (await read(id, by)).result;
};
const approve = async (id, reader = agent) => {
  expect((await decide('approve', id)).status).toBe(200);
  return resultOf(id, reader);
};
const withToken = (token = TOKEN) => ({ ...agent, headers: { ...agent.headers, 'x-user-token': token } });
const ran = (word) => effects.lines().filter((line) => line.split(' ').includes(word));
const setEnabled = (name, enabled) => server.api('PATCH', `/skills/${name}`, { enabled });

describe('a held call', () => {
  it('waits, alerts the team, runs once however many approve, and counts once', async () => {
    // The test reads the delivery, so its address only has to be local.
    await server.api('POST', '/webhooks', { name: 'chat', url: `${server.url}/no-receiver`, topics: ['approval'] });
    const context = { user: 'cara', query: 'I want my money back', trace_id: 'first' };
    const inputs = [
      { order: 'a1', amount: 900 },
      { amount: 900, order: 'a1' },
    ];
    const ids = await Promise.all([...inputs, ...inputs].map((input) => hold('refund', input, context)));
    const [id] = ids;
    expect(new Set(ids).size).toBe(1);
    expect((await call('refund', inputs[0], context)).error.hint).toContain('Tell the user');
    expect(await read(id)).toMatchObject({
      status: 'pending',
      input: inputs[0],
      rule: OVER_500,
      result: null,
      ...context,
    });
    expect(ran('a1')).toEqual([]);

    await expect.poll(() => server.sql('SELECT alert FROM deliveries')).toHaveLength(1);
    const [{ alert }] = await server.sql('SELECT alert FROM deliveries');
    expect(alert).toMatchObject({ topic: 'approval', url: `${server.url}/approvals/${id}` });
    expect(JSON.stringify(alert)).not.toMatch(/cara|money|order/);
    await server.sql('DELETE FROM webhooks');

    const clicks = await Promise.all(Array.from({ length: 4 }, () => decide('approve', id)));
    expect(clicks.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
    const result = await resultOf(id);
    expect(result).toMatchObject({ ok: true, approval_id: id, trace_id: 'first', data: { id: 'refund-id' } });
    expect(await call('refund', inputs[1], context)).toMatchObject({
      replayed: true,
      approval_id: id,
      data: result.data,
    });
    expect(ran('a1')).toHaveLength(1);

    const { spans } = (await server.api('GET', '/traces/first')).body;
    expect(spans.map(({ kind }) => kind)).toEqual([...Array(5).fill('approval'), 'call', 'replay']);
    expect((await server.api('GET', '/stats/skills')).body.items).toMatchObject([
      { skill: 'refund', calls: 1, failures: 0 },
    ]);
    const metrics = await fetch(`${server.url}/metrics`, { headers: olga.headers });
    expect(await metrics.text()).not.toContain('APPROVAL');
  });

  it('is held only if its rule is true, or cannot be evaluated', async () => {
    expect((await call('refund', { order: 'b1', amount: 500 })).ok).toBe(true);
    await hold('refund', { order: 'b2', amount: '501' });
    await hold('refund', { order: 'b3' });
    await hold('pay_rest', { order: 'lost' });
    expect((await call('wire', { amount: 'much' })).error.code).toBe('INVALID_PARAMS');
    const before = await server.sql('SELECT count(*) FROM approvals');
    expect(await call('wire', { order: 'b4' }, { dry_run: true })).toMatchObject({ ok: true, approval_required: true });
    expect(await server.sql('SELECT count(*) FROM approvals')).toEqual(before);
  });

  it.each(['pay_rest', 'pay_once'])(
    '%s gives a repeat its result after the run has changed what rules read',
    async (skill) => {
      const id = await hold(skill, { order: skill });
      await approve(id);
      effects.set(`paid ${skill}`);
      expect(await call(skill, { order: skill })).toMatchObject({ ok: true, replayed: true, approval_id: id });
      expect(ran(skill)).toHaveLength(1);
    },
  );

  it('is a new request for another user, key or idempotency key, or a day after its end', async () => {
    const input = { order: 'c1' };
    const keyed = await hold('wire', input, { idempotency_key: 'one' });
    expect(await hold('wire', input)).toBe(keyed);
    expect((await call('wire', { order: 'c2' }, { idempotency_key: 'one' })).error.code).toBe('IDEMPOTENCY_CONFLICT');
    expect((await approve(keyed)).data.key).toBe('one');
    for (const _ of [1, 2])
      expect(await call('wire', input, { idempotency_key: 'one' })).toMatchObject({ ok: true, approval_id: keyed });

    await server.sql("UPDATE approvals SET updated_at = now() - interval '25 hours' WHERE id = $1", [keyed]);
    await expect.poll(async () => (await call('wire', input)).ok).toBe(false);
    const others = [
      await hold('wire', input),
      await hold('wire', input, { idempotency_key: 'two' }),
      await hold('wire', input, { user: 'dan' }),
      await hold('wire', input, {}, await addKey(server, 'agent')),
    ];
    expect(new Set([keyed, ...others]).size).toBe(5);
    expect(ran('c1')).toHaveLength(1);
  });

  it('carries a denial back, and says once that it has expired', async () => {
    const [denied, expired] = [await hold('refund', { order: 'd1' }), await hold('refund', { order: 'd2' })];
    await decide('deny', denied, olga, 'It was worn.');
    for (const _ of [1, 2])
      expect(await call('refund', { order: 'd1' })).toMatchObject({
        approval_id: denied,
        error: { code: 'APPROVAL_DENIED', message: expect.stringContaining('It was worn.') },
      });
    await server.sql("UPDATE approvals SET expires_at = now() - interval '1 second' WHERE id = $1", [expired]);
    for (const id of [denied, expired]) expect((await decide('approve', id)).status).toBe(409);
    expect(await read(expired)).toMatchObject({ status: 'expired', result: { error: { code: 'APPROVAL_EXPIRED' } } });
    expect((await call('refund', { order: 'd2' })).error.code).toBe('APPROVAL_EXPIRED');
    expect(await hold('refund', { order: 'd2' })).not.toBe(expired);
    expect([...ran('d1'), ...ran('d2')]).toEqual([]);
    expect(JSON.stringify((await server.api('GET', '/audit?action=approval.denied')).body.items)).toMatch(
      new RegExp(`^(?!.*worn).*${denied}`),
    );
  });

  it('is refused when its key has too many waiting, or the database fails', async () => {
    const eager = await addKey(server, 'agent');
    const revision = async () => (await server.sql('SELECT revision FROM install'))[0].revision;
    const before = await revision();
    const answers = await Promise.all(Array.from({ length: 32 }, (_, amount) => call('wire', { amount }, {}, eager)));
    expect(answers.filter(({ approval_id }) => !approval_id).map(({ error }) => error.code)).toEqual([
      'OVERLOADED',
      'OVERLOADED',
    ]);
    // A held call makes no server reload. A scheduled job may.
    expect((await revision()) - before).toBeLessThan(5);
    await server.sql('ALTER TABLE approvals RENAME TO away');
    const [large, small] = [await call('refund', { order: 'e1', amount: 900 }), await call('refund', { amount: 1 })];
    await server.sql('ALTER TABLE away RENAME TO approvals');
    expect([large.error.code, small.ok, ran('e1')]).toEqual(['OVERLOADED', true, []]);
  });

  it('shows sensitive values masked, and gives the real ones only to the run and its caller', async () => {
    const input = { card: CARD, memo: `Card ${CARD}` };
    const id = await hold('save_card', input, { query: `Save ${CARD}`, user: CARD });
    const stored = async () => JSON.stringify(await server.sql('SELECT * FROM approvals WHERE id = $1', [id]));
    expect(await read(id, olga)).toMatchObject({
      input: { card: '[masked]', memo: 'Card [masked]' },
      query: 'Save [masked]',
    });
    expect(await stored()).not.toContain(CARD);
    expect((await approve(id)).data).toEqual(input);
    expect(JSON.stringify(await read(id, olga)) + (await stored())).not.toContain(CARD);

    // Only the step's schema says that the flow's input is sensitive.
    for (const trace_id of ['asked', 'repeated']) {
      const ofFlow = await read(await hold('sign_up', { number: CARD }, { trace_id }), olga);
      const { spans } = (await server.api('GET', `/traces/${trace_id}`)).body;
      expect([ofFlow.input, spans[0].input]).toEqual([{ number: '[masked]' }, { number: '[masked]' }]);
    }
  });

  it('can be erased for its end user, and is removed once it is old', async () => {
    const context = { user: 'erased-name', query: 'Pay erased-word', trace_id: 'to erase' };
    const [done, waiting] = [
      await hold('save_card', { memo: 'erased-word' }, context),
      await hold('wire', { order: 'erased-word' }, context),
    ];
    await hold('wire', { order: 'erased-word' }, { trace_id: context.trace_id });
    const ofAnother = await hold('wire', { order: 'stays' }, { user: 'fay', trace_id: context.trace_id });
    await approve(done);
    expect((await server.api('POST', '/end-users/erase', { user: context.user })).body.approvals).toBe(3);
    expect(JSON.stringify(await server.sql('SELECT * FROM approvals'))).not.toMatch(/erased-(word|name)/);
    expect(await read(waiting)).toMatchObject({ status: 'expired', input: null, user: '[erased]' });
    expect(await read(ofAnother)).toMatchObject({ status: 'pending', input: { order: 'stays' } });
    expect((await call('save_card', { memo: 'erased-word' }, context)).error.message).toContain('erased');

    await server.sql("UPDATE approvals SET updated_at = '2001-01-01', answers_repeats = false WHERE id = $1", [done]);
    const { db, close } = await openDatabase(readSettings(server.env), { holdsFolder: false });
    onTestFinished(close);
    await removeOldApprovals(db, new Date('2002-01-01'));
    expect([(await read(done)).status, (await read(waiting)).status]).toEqual([404, 'expired']);
  });

  it('is no reason for the test agent to hand off', async () => {
    const say = conversationWith(server, 'chat');
    expect(outline(await say('wire'))).toBe('route choice question');
    const steps = await say(true);
    expect([outline(steps), steps.at(-1).text]).toEqual([
      'APPROVAL_PENDING said',
      expect.stringContaining('must approve'),
    ]);
  });

  it('keeps its forwarded headers encrypted until it runs', async () => {
    const service = createServer((request, response) =>
      response.end(String(request.headers['x-user-token'] === TOKEN)),
    );
    await once(service.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void service.close());
    const remote = { url: `http://127.0.0.1:${service.address().port}/`, forward_headers: ['X-User-Token'] };
    await ship(server, (await rescan(server, skillFiles('as_user', { remote, requires_approval: true })))[0].id);
    const id = await hold('as_user', {}, { query: `My token is ${TOKEN}`, trace_id: 'as user' }, withToken());
    expect(JSON.stringify((await server.api('GET', '/traces/as user')).body)).toContain('My token is [masked]');
    const stored = async () => (await server.sql('SELECT * FROM approvals WHERE id = $1', [id]))[0];
    expect((await stored()).sealed).not.toBeNull();
    expect(JSON.stringify(await stored())).not.toContain(TOKEN);
    expect(String((await approve(id)).data)).toBe('true');
    expect(await stored()).toMatchObject({ sealed: null, unsealed: null });
  });

  it("does not give one user's request to another, whom only a forwarded token tells apart", async () => {
    const send = (token, user?) => hold('as_user', {}, { user }, withToken(token));
    const [first, second] = [await send('token-of-ann'), await send('token-of-bob')];
    expect([await send('token-of-ann'), second === first]).toEqual([first, false]);
    expect(await send('an-old-token', 'ann')).toBe(await send('a-new-token', 'ann'));
  });

  it('can be fetched over MCP', async () => {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit: agent }));
    expect((await client.listTools()).tools.at(-1).name).toBe('get_approval');
    const send = () => client.callTool({ name: 'wire', arguments: { order: 'f1' } });
    const { isError, content, _meta } = await send();
    expect([isError, content[0].text]).toEqual([true, expect.stringContaining(_meta.approval_id)]);
    await approve(_meta.approval_id);
    const fetched = await client.callTool({ name: 'get_approval', arguments: { approval_id: _meta.approval_id } });
    expect(fetched.structuredContent).toMatchObject({ status: 'approved', result: { data: { id: 'wire-id' } } });
    expect((await send()).content[1].text).toContain('It was not run again.');
    await client.close();
  });
});

describe('who decides', () => {
  it('nobody approves their own call, or one that was made for them', async () => {
    const [ownKey, token] = [await addKey(server, 'operator', olga.headers), { headers: undefined }];
    const ids = [
      ...(await Promise.all([olga, ownKey, token].map((by) => hold('wire', { order: 'g1' }, { user: 'cara' }, by)))),
      ...(await Promise.all([' OLGA@Example.com', olga.id].map((user) => hold('wire', { order: 'g1' }, { user })))),
    ];
    for (const id of ids)
      for (const by of [olga, ownKey, token]) expect((await decide('approve', id, by)).status).toBe(403);
    expect((await read(ids[0], olga)).cannot_approve).toContain('You made this call');
    expect((await decide('deny', ids[0])).body.status).toBe('denied');
  });

  it("only the skill's team reads and decides, and a covered skill's team must agree", async () => {
    for (const name of ['pay', 'shop']) await server.api('POST', '/teams', { name });
    const move = (team, ...names) => Promise.all(names.map((name) => server.api('PATCH', `/skills/${name}`, { team })));
    const [single, flow] = [await hold('refund', { order: 'h1' }), await hold('buy')];
    await move('pay', 'refund');
    await move('shop', 'buy');
    const [payer, seller] = [
      await addMember(server, 'pay', 'operator', 'pia@example.com'),
      await addMember(server, 'shop', 'operator', 'sam@example.com'),
    ];
    const [viewer, otherAgent] = [await addTeamKey(server, 'pay', 'viewer'), await addKey(server, 'agent')];
    for (const by of [seller, otherAgent]) expect((await read(single, by)).status).toBe(404);
    const listed = async (by) =>
      (await server.api('GET', '/approvals', undefined, by.headers)).body.items.map(({ id }) => id);
    expect([await listed(seller), await listed(otherAgent)]).toEqual([[flow], []]);
    expect((await read(single, viewer)).status).toBe('pending');
    for (const by of [seller, viewer, agent])
      for (const verb of ['approve', 'deny']) expect((await decide(verb, single, by)).status).toBe(403);
    expect((await decide('approve', flow, seller)).body.detail).toContain('refund');
    expect((await decide('approve', single, payer)).status).toBe(200);
    await move(null, 'refund', 'buy');
  });
});

describe('teams', () => {
  const own = (name, team, more = {}) => server.api('PATCH', `/skills/${name}`, { team, ...more });

  it("only the team's own webhook is alerted, and a request follows its skill to another team", async () => {
    const url = `${server.url}/no-receiver`;
    await expect.poll(() => server.sql("SELECT id FROM approvals WHERE state = 'pending' AND NOT alerted")).toEqual([]);
    for (const team of ['pay', 'shop', null])
      await server.api('POST', '/webhooks', { name: team ?? 'all', url, topics: ['approval'], team });
    await own('wire', 'pay');
    const [payer, seller, payAgent] = [
      await addTeamKey(server, 'pay', 'operator'),
      await addTeamKey(server, 'shop', 'operator'),
      await addTeamKey(server, 'pay', 'agent'),
    ];
    const id = await hold('wire', { order: 'n1' }, {}, payAgent);
    await expect.poll(() => server.sql('SELECT id FROM approvals WHERE id = $1 AND alerted', [id])).toHaveLength(1);
    const told = await server.sql('SELECT name FROM deliveries JOIN webhooks ON webhooks.id = webhook_id ORDER BY 1');
    expect(told).toEqual([{ name: 'all' }, { name: 'pay' }]);
    await server.sql('DELETE FROM webhooks');

    await own('wire', 'shop');
    expect([(await read(id, payer)).status, (await read(id, seller)).team]).toEqual([404, 'shop']);
    expect((await approve(id, payAgent)).error.code).toBe('SKILL_NOT_FOUND');
    expect(ran('n1')).toEqual([]);
    await own('wire', null);
  });

  it('an approved call does not reach a dependency that is no longer shared', async () => {
    for (const name of ['take_back', 'pay_once']) await own(name, 'shop');
    const ids = [await hold('take_back', { order: 'n2', amount: 900 }), await hold('pay_once', { order: 'n2' })];
    for (const name of ['refund', 'total_of']) await own(name, null, { shared_with: [] });
    for (const id of ids) expect((await approve(id)).error.message).toContain('is not shared with the team shop');
    expect(ran('n2')).toEqual([]);
    for (const name of ['take_back', 'pay_once']) await own(name, null);
  });
});

describe('before the run', () => {
  it('a key and the key that replaces it share their requests, which run under the new key', async () => {
    const replace = async ({ id }, overlap_hours) => {
      const { body } = await server.api('POST', `/keys/${id}/replace`, { overlap_hours });
      return { id: body.id, headers: { authorization: `Bearer ${body.key}` } };
    };
    const send = (order, by) => hold('wire', { order }, {}, by);
    const first = await addKey(server, 'agent');
    const second = await replace(first, 1);
    const [ofSecond, ofRevoked] = [await send('o1', second), await send('o2', second)];
    expect(await send('o1', first)).toBe(ofSecond);
    await server.api('DELETE', `/keys/${second.id}`);
    expect((await approve(ofRevoked, first)).error.message).toContain('no longer allowed');

    const id = await send('o3', first);
    const third = await replace(first, 0);
    expect((await approve(id, third)).ok).toBe(true);
    expect([ran('o2'), ran('o3')]).toEqual([[], ['wire o3']]);
  });

  it("a repeat finds its request after a step's or a candidate's rule has gone, and no scenario is a way round", async () => {
    const flow = skillFiles('tips', { steps: [{ skill: 'tip', input: { order: '${input.order}' } }] });
    await ship(server, (await rescan(server, { ...write('tip'), ...flow }))[0].id);
    await ship(server, (await rescan(server, write('tip', { requires_approval: true })))[0].id, { percent: 1 });
    const send = () => Promise.all(['tip', 'tips'].map((skill) => hold(skill, { order: 'p1' }, { version: '1.0.0' })));
    const ids = await send();
    const scenario = { name: 'Real', skill: 'tip', input: { order: 'p1' }, real: ['tip'], expect: { ok: true } };
    const { body } = await server.api('POST', '/scenarios/try', { text: JSON.stringify([scenario]) });
    expect(body).toMatchObject({ status: 'skipped', reasons: [expect.stringContaining('requires_approval')] });
    await server.api('POST', '/skills/tip/rollback', {});
    expect([await send(), ran('p1')]).toEqual([ids, []]);
  });

  it('the switch, the rules and the key are checked again, and no fallback answers', async () => {
    const leaving = await addKey(server, 'agent');
    const [off, paid] = [await hold('refund', { order: 'i1' }), await hold('pay_once', { order: 'i2' })];
    const revoked = await hold('wire', { order: 'i3' }, {}, leaving);
    await setEnabled('refund', false);
    expect(await call('refund', { order: 'i1', amount: 900 })).toMatchObject({ error: { code: 'SKILL_DISABLED' } });
    expect((await approve(off)).error.code).toBe('SKILL_DISABLED');
    await setEnabled('refund', true);
    effects.set('paid i2');
    expect((await approve(paid)).error.code).toBe('RULE_DENIED');
    await server.api('DELETE', `/keys/${leaving.id}`);
    expect((await approve(revoked, olga)).error.message).toContain('no longer allowed');
    expect(['i1', 'i2', 'i3'].flatMap(ran)).toEqual([]);
  });

  it('a person who is no longer an operator has their own call run, but not one for another user', async () => {
    const person = await addPerson(server, 'operator', 'omar@example.com');
    const own = await hold('wire', { order: 'q1' }, {}, person);
    const forAnother = await hold('wire', { order: 'q2' }, { user: 'cara' }, person);
    await server.api('PATCH', `/people/${person.id}`, { role: 'author' });
    expect((await approve(own, olga)).ok).toBe(true);
    expect((await approve(forAnother, olga)).error).toMatchObject({
      message: expect.stringContaining('no longer allowed'),
    });
    expect([ran('q1'), ran('q2')]).toEqual([['wire q1'], []]);
  });

  it('a call that is begun several times at the same moment runs once', async () => {
    const id = await hold('wire', { order: 'r1' });
    // As after an outage, in which the call was queued again and again.
    await server.sql(`UPDATE approvals SET state = 'approved' WHERE id = '${id}';
      INSERT INTO pgboss.job (name, data) SELECT 'run-approved-call', '{"id": "${id}"}' FROM generate_series(1, 4)`);
    await expect
      .poll(() => server.sql("SELECT FROM pgboss.job WHERE data->>'id' = $1 AND state <> 'completed'", [id]))
      .toEqual([]);
    expect([(await resultOf(id)).ok, ran('r1')]).toEqual([true, ['wire r1']]);
  });

  it('the version that was shown runs unless it was rolled back, and no version is a way round', async () => {
    const first = await hold('evolve', { order: 'j1' });
    const [{ id: review }] = await rescan(server, write('evolve'));
    const { body: trial } = await server.api('POST', `/reviews/${review}/execute`, {
      skill: 'evolve',
      input: { order: 'j2' },
    });
    expect(trial.error.code).toBe('APPROVAL_REQUIRED');
    await ship(server, review, { percent: 50 });
    const ofCandidate = await hold('evolve', { order: 'j2' }, { version: '1.0.1' });
    await hold('evolve', { order: 'j2' }, { trace_id: 'in an arm' });
    await server.api('GET', '/traces');
    expect(await server.sql("SELECT rollout_id FROM spans WHERE trace_id = 'in an arm'")).toEqual([
      { rollout_id: null },
    ]);
    await server.api('PUT', '/skills/evolve/rollout', { version: '1.0.1', percent: 100 });
    expect(await hold('evolve', { order: 'j1' })).toBe(first);
    expect(await approve(first)).toMatchObject({ ok: true, version: '1.0.0' });
    await server.api('POST', '/skills/evolve/rollback', {});
    expect((await approve(ofCandidate)).error.message).toContain('rolled back');
    expect([ran('j1').length, ran('j2').length]).toEqual([1, 0]);
  });
});

describe('other skills', () => {
  it('a flow waits as a whole if a step or an undo may need approval', async () => {
    expect((await call('take_back', { order: 'k1', amount: 100 })).ok).toBe(true);
    await hold('refund_rest');
    const id = await hold('take_back', { order: 'k2', amount: 900 });
    expect([(await read(id)).covers, ran('k2')]).toEqual([['notify', 'refund'], []]);
    expect((await approve(id)).ok).toBe(true);
    await expect.poll(() => ran('k2')).toEqual(['note k2', 'notify k2']);
    expect(effects.lines()).toContain('refund note-id 900');
  });

  it('ctx.call needs its own skill to be approved, and a rule or a fallback is refused', async () => {
    expect((await call('wrap', { order: 'l1', amount: 100 })).ok).toBe(true);
    expect((await call('wrap', { order: 'l2', amount: 900 })).error.message).toContain('add `requires_approval`');
    for (const dry_run of [true, false])
      expect((await call('peek_first', {}, { dry_run })).error.code).toBe('APPROVAL_REQUIRED');
    await setEnabled('flaky', false);
    expect((await call('flaky', { order: 'l2' })).error.code).toBe('SKILL_DISABLED');
    expect([...ran('l2'), ...ran('peek')]).toEqual([]);
    expect((await approve(await hold('wrap_asking', { order: 'l3', amount: 900 }))).ok).toBe(true);
    expect(ran('l3')).toEqual(['refund l3 900']);
  });
});

it('two servers find one request, and after a crash a call begins late or is not run again', async () => {
  const replica = await server.replica({ SKILLOPS_SECRET_KEY: '' });
  const { error } = await call('as_user', {}, { user: 'kim' }, withToken(), replica);
  expect(error).toMatchObject({ code: 'APPROVAL_REQUIRED', message: expect.stringContaining('SKILLOPS_SECRET_KEY') });
  const ids = await Promise.all([server, replica].map((on) => hold('wire', { order: 'm1' }, {}, agent, on)));
  const [cutOff, notBegun] = [ids[0], await hold('refund', { order: 'm2' })];
  expect(ids[1]).toBe(cutOff);
  await replica.stop('SIGKILL');

  effects.set('hang wire');
  const approving = decide('approve', cutOff).catch(() => {});
  await expect.poll(() => ran('m1')).toHaveLength(1);
  expect((await call('wire', { order: 'm1' })).error.message).toContain('is running');
  await server.sql("UPDATE approvals SET state = 'approved', updated_at = now() + interval '1 hour' WHERE id = $1", [
    notBegun,
  ]);
  await server.stop('SIGKILL');
  await approving;
  effects.clear('hang wire');
  server = await server.restart();
  await server.sql("UPDATE approvals SET updated_at = now() - interval '1 minute' WHERE id = $1", [notBegun]);
  expect((await resultOf(cutOff)).error.code).toBe('OUTCOME_UNKNOWN');
  expect((await call('wire', { order: 'm1' })).error.code).toBe('OUTCOME_UNKNOWN');
  expect((await resultOf(notBegun)).ok).toBe(true);
  expect([ran('m1').length, ran('m2').length]).toEqual([1, 1]);
});
