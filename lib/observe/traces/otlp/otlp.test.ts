import { randomBytes, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { chatSpan, encodeSpans, mcpSpan, newTraceId, otelSpan, postSpans, toolSpan } from '@/lib/testing/otlp';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const JSON_TYPE = { 'content-type': 'application/json' };
const parameters = {
  type: 'object',
  properties: { code: { type: 'string', sensitive: true }, note: { type: 'string' } },
};
let server: TestServer;
let replica: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
beforeAll(async () => {
  const skills = {
    ...skillFiles('echo', {}, ECHO),
    ...skillFiles('unlock', { remote: 'elsewhere', parameters }),
    ...skillFiles('lookup', { remote: 'elsewhere' }),
  };
  server = await startServer({ skills });
  agent = await addKey(server, 'agent');
  replica = await server.replica({ SKILLOPS_SPOOL_MB: '1' });
});
afterAll(() => replica.stop().then(() => server.stop()));

/** Sends spans, and waits until they are stored: a read waits for the spool of its server. */
async function send(spans, to = server, key = agent.key) {
  const answer = await postSpans(to.url, key, encodeSpans(spans));
  expect(answer.status).toBe(200);
  await to.api('GET', '/seen-tools');
  return ProtobufTraceSerializer.deserializeResponse(new Uint8Array(await answer.arrayBuffer())).partialSuccess;
}
const spansOf = async (trace) => (await server.api('GET', `/traces/${trace}`)).body.spans ?? [];
const seen = async (headers?) => (await server.api('GET', '/seen-tools', undefined, headers)).body.items;

async function throughGateway(input, trace?, fields = {}) {
  const start = Date.now();
  const headers = { ...agent.headers, ...(trace && { traceparent: `00-${trace}-${'a'.repeat(16)}-01` }) };
  const { body } = await server.api('POST', '/execute', { skill: 'echo', input, ...fields }, headers);
  return { ...body, during: { start, ms: Date.now() - start + 1 } };
}

/** The id that the clients give to a conversation. */
const conversationId = () => randomUUID().replaceAll('-', '');

/** Logs a call as a wrapped function does. */
async function logCall(start, fields, to = server, { headers } = agent) {
  const row = { trace_id: conversationId(), skill: 'lookup', started_at: new Date(start), latency_ms: 10, ok: true };
  await to.api('POST', '/executions', { executions: [{ ...row, ...fields }] }, headers);
  await to.api('GET', '/seen-tools');
  return fields.trace_id ?? row.trace_id;
}

async function expectRollupsToMatchTheLog() {
  const [{ logged, rolled }] = await server.sql(`SELECT
    (SELECT json_agg(x ORDER BY 1, source, code) FROM (SELECT source, coalesce(error_code, '') AS code, 4 * count(*) AS calls FROM spans WHERE kind = 'call' GROUP BY 1, 2) AS x) AS logged,
    (SELECT json_agg(x ORDER BY 1, source, code) FROM (SELECT source, error_code AS code, sum(calls) AS calls FROM rollups WHERE skill = '' GROUP BY 1, 2) AS x) AS rolled`);
  expect(rolled).toEqual(logged);
}

describe('the protocol', () => {
  it('takes gzipped JSON from the real exporter', async () => {
    const trace = newTraceId();
    const exporter = new OTLPTraceExporter({
      url: `${server.url}/v1/traces`,
      headers: agent.headers,
      compression: 'gzip',
    });
    const span = toolSpan(trace, 'lookup', { id: 1 }, { ms: 12.5, attributes: { 'session.id': 'chat', 'user.id': 7 } });
    expect(await new Promise((done) => exporter.export([span], done))).toEqual({ code: 0 });
    await exporter.shutdown();
    expect(await spansOf(trace)).toMatchObject([
      {
        skill: 'lookup',
        input: { id: 1 },
        latency_ms: 12.5,
        source: 'external',
        subject: 'chat',
        user: '7',
        caller: 'agent key',
      },
    ]);
  });

  it('keeps the good spans of a request, and counts the others', async () => {
    const trace = newTraceId();
    const bad = [
      toolSpan('0'.repeat(32), 'lookup', {}),
      toolSpan(trace, '', {}),
      toolSpan(trace, 'lookup', {}, { start: 1 }),
    ];
    const spans = [...bad, otelSpan(trace, { name: 'GET /' }), toolSpan(trace, 'lookup', { 'a\0': '\ud800' })];
    expect(await send(spans)).toMatchObject({
      rejectedSpans: 3,
      errorMessage: expect.stringMatching(/trace id.*name.*future/),
    });
    const answer = await postSpans(server.url, agent.key, encodeSpans(spans, 'json'), JSON_TYPE);
    expect((await answer.json()).partialSuccess.rejectedSpans).toBe('3');
    expect(await spansOf(trace)).toHaveLength(1);
    expect(await (await postSpans(server.url, agent.key, '{}', JSON_TYPE)).text()).toBe('{}');
    expect(await (await postSpans(server.url, agent.key, '')).text()).toBe('');
  });

  it('refuses with a Status in the encoding of the request', async () => {
    const gzip = { ...JSON_TYPE, 'content-encoding': 'gzip' };
    const viewer = await addKey(server, 'viewer');
    for (const [status, code, key, body, headers] of [
      [401, 16, 'wrong', '{}', JSON_TYPE],
      [403, 7, viewer.key, '{}', JSON_TYPE],
      [400, 3, agent.key, '{', JSON_TYPE],
      [415, 3, agent.key, '{}', { 'content-type': 'text/plain' }],
      [415, 3, agent.key, '{}', { ...JSON_TYPE, 'content-encoding': 'br' }],
      [413, 8, agent.key, gzipSync(Buffer.alloc(33 * 2 ** 20)), gzip],
      [413, 8, agent.key, Buffer.alloc(17 * 2 ** 20), JSON_TYPE],
    ]) {
      const answer = await postSpans(server.url, key, body, headers);
      expect([answer.status, await answer.json()]).toEqual([status, { code, message: expect.any(String) }]);
    }
    const answer = await postSpans(server.url, agent.key, 'not protobuf');
    const bytes = Buffer.from(await answer.arrayBuffer());
    expect([answer.status, answer.headers.get('content-type'), ...bytes.subarray(0, 3)]).toEqual([
      400,
      'application/x-protobuf',
      8,
      3,
      18,
    ]);
  });
});

describe('one call counts once', () => {
  it('whatever the order, the repeats and the servers', async () => {
    const delivery = fc.array(fc.record({ span: fc.nat(5), isReplica: fc.boolean() }), { maxLength: 3 });
    const order = fc.shuffledSubarray([0, 1, 2, 3, 4, 5], { minLength: 6 });
    const property = fc.asyncProperty(delivery, order, async (repeats, all) => {
      const [trace, start] = [newTraceId(), Date.now() - 5000];
      const root = chatSpan(trace, 'Open door QX-77 now', { start, ms: 900, attributes: { 'user.id': 'kim' } });
      const first = toolSpan(trace, 'unlock', { code: 'QX-77' }, { parent: root, start: start + 10, ms: 50 });
      const second = toolSpan(
        trace,
        'lookup',
        { note: 'after QX-77' },
        { parent: root, start: start + 100, ms: 50, error: 'No QX-77.' },
      );
      const spans = [
        root,
        first,
        second,
        mcpSpan(trace, 'unlock', { parent: first, start: start + 15 }),
        mcpSpan(trace, 'lookup', { start: start + 110 }),
        chatSpan(trace, 'A prompt inside a tool', { parent: first, start: start + 20, ms: 5 }),
      ];
      for (const { span, isReplica } of [...repeats, ...all.map((span, index) => ({ span, isReplica: index % 2 }))])
        await send([spans[span]], isReplica ? replica : server);
      const shared = { query: 'Open door [masked] now', user: 'kim', latency_ms: 50 };
      expect(await spansOf(trace)).toMatchObject([
        { ...shared, skill: 'unlock', ok: true, input: { code: '[masked]' } },
        {
          ...shared,
          skill: 'lookup',
          ok: false,
          input: { note: 'after [masked]' },
          error: { message: 'No [masked].' },
        },
      ]);
    });
    await fc.assert(property, { seed: 20, numRuns: 6, endOnFailure: true });
    const everything = 'SELECT spans::text AS row FROM spans UNION ALL SELECT otel_traces::text FROM otel_traces';
    expect(JSON.stringify(await server.sql(everything))).not.toMatch(/qx-77|A system prompt|inside a tool/i);
    await expectRollupsToMatchTheLog();
  });

  it('but equal calls side by side stay apart, and each turn has its own query', async () => {
    const [trace, start] = [newTraceId(), Date.now() - 5000];
    const twice = (make) => [make(), make()];
    await send([
      ...twice(() => mcpSpan(trace, 'lookup', { start: start + 105, ms: 5 })),
      ...twice(() => toolSpan(trace, 'crm_lookup', {}, { start: start + 100 })),
      toolSpan(trace, 'lookup', {}, { start: start + 1100 }),
    ]);
    await send([chatSpan(trace, 'Second', { start: start + 1000 }), chatSpan(trace, 'First', { start })]);
    expect((await spansOf(trace)).map(({ skill, query }) => `${skill} ${query}`)).toEqual([
      'lookup First',
      'lookup First',
      'lookup Second',
    ]);
  });

  it.each([
    ['with a traceparent', true, 'echo', { n: 1, a: 2 }],
    ['without one', false, 'mcp__skillops__echo', { a: 2, n: 6 }],
    ['in search mode', false, 'call_skill', { name: 'echo', input: { n: 7, a: 2 } }],
    ["in a client's conversation", false, 'echo', { n: 8, a: 2 }, { trace_id: conversationId() }],
  ])('a call through the gateway %s only gains its query', async (_, isLinked, name, input, fields = {}) => {
    const trace = newTraceId();
    // Equal calls within 250 ms could be each other's, and would get no query.
    const { trace_id, during } = await throughGateway({ n: (input.input ?? input).n, a: 2 }, isLinked && trace, fields);
    await send([toolSpan(trace, name, input, during), mcpSpan(trace, 'echo', during)]);
    await send([chatSpan(trace, 'Say it back')], replica);
    expect(await spansOf(trace_id)).toMatchObject([{ source: 'api', query: 'Say it back' }]);
    expect(await spansOf(trace)).toHaveLength(Number(isLinked));
    expect(await seen()).not.toContainEqual(expect.objectContaining({ name }));
  });

  it('a call with other arguments is another call, and our own export is none', async () => {
    const trace = newTraceId();
    const { trace_id, during } = await throughGateway({ n: 3 });
    const exported = toolSpan(trace, 'echo', undefined, { attributes: { 'skillops.trace_id': trace_id } });
    await send([toolSpan(trace, 'echo', { n: 4 }, during), exported]);
    expect(await spansOf(trace)).toMatchObject([{ source: 'external', input: { n: 4 } }]);
  });

  it("a span gives way when the gateway's call is logged after it", async () => {
    const trace = newTraceId();
    await send([toolSpan(trace, 'echo', { n: 5 }, { error: 'Timed out.' }), chatSpan(trace, 'Too slow')], replica);
    await throughGateway({ n: 5 }, trace);
    await expect.poll(() => spansOf(trace)).toMatchObject([{ source: 'api', ok: true, query: 'Too slow' }]);
    await expectRollupsToMatchTheLog();
  });
});

describe('a wrapped function that also has a span', () => {
  let start = Date.now() - 60_000;
  beforeEach(() => {
    start += 1000;
  });

  it.each([
    ['its row comes first', 'lookup', { id: 1 }, true],
    ['its span comes first', 'lookup', { id: 1 }, false],
    ['it is not registered', 'not_known', { id: 1 }, false],
    ['the framework has filled in a default', 'lookup', { id: '1', unit: 'km' }, true],
    ['its payloads are not logged', 'lookup', undefined, false],
  ])('counts once, with its version and its query, when %s', async (_, skill, input, isRowFirst) => {
    const [trace, trace_id] = [newTraceId(), conversationId()];
    const steps = [
      () => send([toolSpan(trace, skill, { id: 1 }, { start }), chatSpan(trace, 'Find it', { start })]),
      () => logCall(start + 5, { trace_id, skill, input, version: '1.0.0' }, replica),
    ];
    for (const step of isRowFirst ? steps.toReversed() : steps) await step();
    expect(await spansOf(trace_id)).toMatchObject([{ version: '1.0.0', query: 'Find it' }]);
    expect(await spansOf(trace)).toEqual([]);
  });

  it('is not confused with other calls at the same time', async () => {
    const traces = [newTraceId(), newTraceId()];
    const others = [
      await logCall(start + 5, { input: { id: 2 } }),
      await logCall(start + 100, { input: { id: 1 } }),
      await logCall(start + 5, { input: { id: 1 }, trace_id: 'f'.repeat(32) }),
    ];
    for (const trace of traces) await send([toolSpan(trace, 'lookup', { id: 1 }, { start }), chatSpan(trace, 'Mine')]);
    for (const trace of traces) expect(await spansOf(trace)).toHaveLength(1);
    for (const trace of others) expect(await spansOf(trace)).toMatchObject([{ query: null }]);
    await expectRollupsToMatchTheLog();
  });
});

it('the calls reach health figures, the weekly report and the inbox of misses', async () => {
  const [trace, start] = [newTraceId(), Date.now() - 5000];
  await send([
    toolSpan(trace, 'get_rain', {}, { start, error: 'No.' }),
    toolSpan(trace, 'lookup', {}, { start: start + 500 }),
  ]);
  await send([chatSpan(trace, 'Find order 12', { start: start - 100 })]);
  expect((await server.api('GET', '/misses')).body.items).toContainEqual(
    expect.objectContaining({ trace_id: trace, query: 'Find order 12', chosen: 'get_rain', signal: 'switched' }),
  );
  expect((await server.api('GET', '/stats/skills')).body.items).toContainEqual(
    expect.objectContaining({ skill: 'get_rain', calls: 1, failures: 1 }),
  );
  expect((await server.api('GET', '/reports/current')).body.rows).toContainEqual(
    expect.objectContaining({ subject: 'get_rain', calls: 1 }),
  );
});

it('a secret is masked wherever a span has it', async () => {
  const [trace, { token }] = [newTraceId(), server];
  const attributes = { 'gen_ai.tool.call.result': token, 'gen_ai.tool.description': token };
  await send([toolSpan(trace, 'leaky', { token }, { error: token, attributes })]);
  await send([chatSpan(trace, `Use ${token}`)]);
  expect(await spansOf(trace)).toMatchObject([{ query: 'Use [masked]' }]);
  expect(JSON.stringify([await spansOf(trace), await seen()])).not.toContain(token);
});

it('erasing an end user covers stored calls, waiting queries and late spans', async () => {
  const [stored, waiting, late] = [newTraceId(), newTraceId(), newTraceId()];
  const said = (trace) => chatSpan(trace, 'Private words', { attributes: { 'enduser.id': 'lee' } });
  const call = (trace) => toolSpan(trace, 'lookup', { note: 'Private words' });
  const afterwards = [said(stored), call(waiting), call(late), said(late)];
  await send([call(stored), said(stored), said(waiting)]);
  const { trace_id: matched, during } = await throughGateway({ n: 9 });
  const other = newTraceId();
  afterwards.push(toolSpan(other, 'echo', { n: 9 }, during), said(other));
  expect((await server.api('POST', '/end-users/erase', { user: 'lee' })).body.spans).toBe(1);
  for (const span of afterwards) await send([span], replica);
  for (const trace of [stored, waiting, late, matched])
    expect(await spansOf(trace)).toMatchObject([{ user: '[erased]', query: null, input: null }]);
  expect(
    await server.sql("SELECT nullif(sealed, '') AS sealed FROM otel_traces WHERE left(id, 32) = ANY ($1)", [
      [stored, waiting, late],
    ]),
  ).toEqual(Array(3).fill({ sealed: null }));
});

describe('keys and tools', () => {
  it("a limited key reports only its skills, and adds nothing to another key's trace", async () => {
    const [trace, { id, key }] = [
      newTraceId(),
      (await server.api('POST', '/keys', { name: 'few', role: 'agent', skills: ['lookup'] })).body,
    ];
    await send([toolSpan(trace, 'unlock', {}, { start: Date.now() - 9000 })]);
    const spans = [
      chatSpan(trace, 'Mine'),
      ...['lookup', 'unlock', 'not_mine'].map((name) => toolSpan(trace, name, {}, { start: Date.now() - 8000 })),
    ];
    expect(await send(spans, server, key)).toMatchObject({ rejectedSpans: 2 });
    expect(await spansOf(trace)).toMatchObject([
      { skill: 'unlock', query: null },
      { skill: 'lookup', query: 'Mine' },
    ]);
    expect((await seen()).map(({ name }) => name)).not.toContain('not_mine');
    // Its spans began before the key was made, as they do when the agent's clock is behind.
    expect((await server.api('GET', `/keys/${id}`)).body.last_call).toMatchObject({ trace_id: trace });
  });

  it("a limited key adds nothing to another key's call through the gateway", async () => {
    const { key } = (await server.api('POST', '/keys', { name: 'echo', role: 'agent', skills: ['echo'] })).body;
    const trace = newTraceId();
    const { during } = await throughGateway({ n: 10 }, trace);
    const said = chatSpan(trace, 'Mine', { attributes: { 'user.id': 'mine' } });
    await send([toolSpan(trace, 'echo', { n: 10 }, during), said], server, key);
    expect(await spansOf(trace)).toMatchObject([{ source: 'api', query: null, user: null }]);
  });

  it('a registered tool can be wrapped later, and keeps its edits', async () => {
    const tool = (...names) => ({
      name: 'get_fog',
      description: 'Fog.',
      parameters: { type: 'object', properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) },
    });
    const propose = async (...names) =>
      (await server.api('POST', '/functions', { functions: [tool(...names)] }, agent.headers)).body;
    await send([otelSpan(newTraceId(), { attributes: { 'gen_ai.tool.definitions': JSON.stringify([tool('city')]) } })]);
    const [{ id }] = (await propose('town')).reviews;
    expect(await seen()).not.toContainEqual(expect.objectContaining({ name: 'get_fog' }));
    await server.api('POST', `/reviews/${id}/reject`, { comment: 'No.' });
    await ship(server, (await server.api('POST', '/seen-tools/register', { names: ['get_fog'] })).body.review_id);
    const changes = { description: 'Improved.' };
    await ship(server, (await server.api('POST', '/skills/get_fog/versions', { changes })).body.review_id);
    expect(await propose('city')).toEqual({ reviews: [], refused: [] });
    await ship(server, (await propose('city', 'day')).reviews[0].id);
    expect((await server.api('GET', '/skills/get_fog')).body).toMatchObject({ ...tool('city', 'day'), ...changes });
  });

  it("a team sees its own tools, and registering them makes them the team's", async () => {
    await server.api('POST', '/teams', { name: 'Sea' });
    const [{ key }, author] = [await addTeamKey(server, 'Sea', 'agent'), await addTeamKey(server, 'Sea', 'author')];
    const call = () => toolSpan(newTraceId(), 'get_tide', { harbour: 'Bergen', days: 2 });
    expect(await send([call()], server, key)).toMatchObject({
      rejectedSpans: 1,
      errorMessage: expect.stringContaining('Register'),
    });
    const properties = { harbour: { type: 'string' }, days: { type: 'number' } };
    expect(await seen(author.headers)).toMatchObject([
      { name: 'get_tide', team: 'Sea', inferred: true, parameters: { properties } },
    ]);

    const register = (body) => server.api('POST', '/seen-tools/register', body, author.headers);
    expect((await register({})).status).toBe(403);
    await ship(server, (await register({ team: 'Sea' })).body.review_id);
    expect((await register({ team: 'Sea' })).status).toBe(404);
    expect((await server.api('GET', '/skills/get_tide')).body).toMatchObject({ team: 'Sea', kind: 'external' });
    expect(await send([call()], server, key)).toBeUndefined();
  });

  it('the list is bounded, and a tool that cannot be registered is named', async () => {
    const offer = (tools) =>
      send([otelSpan(newTraceId(), { attributes: { 'gen_ai.tool.definitions': JSON.stringify(tools) } })]);
    await offer(Array.from({ length: 600 }, (_, index) => ({ name: `tool_${index}` })));
    await offer([
      { name: 'good', description: 'Use for good.' },
      { name: 'odd', parameters: { type: 'object', properties: { a: { type: 'nope' } } } },
    ]);
    expect(await seen()).toHaveLength(500);
    const { body } = await server.api('POST', '/seen-tools/register', { names: ['good', 'odd'] });
    expect(body).toMatchObject({
      skills: [{ name: 'good', description: 'Use for good.' }],
      problems: [{ skill: 'odd' }],
    });
  });
});

it('a full spool answers 429 while calls go on, and what it took survives a crash', async () => {
  const trace = newTraceId();
  await send([toolSpan(trace, 'unlock', { code: 'ZK-42' })], replica);
  await server.sql('ALTER TABLE otel_traces RENAME TO away');
  const post = (spans) => postSpans(replica.url, agent.key, encodeSpans(spans));
  const large = () => toolSpan(newTraceId(), 'lookup', { filler: randomBytes(50_000).toString('hex') });
  const statuses = [];
  for (const spans of [[chatSpan(trace, 'Try ZK-42')], [large(), large(), large()]])
    statuses.push((await post(spans)).status);
  const refused = await post([large()]);
  expect([...statuses, refused.status, refused.headers.get('retry-after')]).toEqual([200, 200, 429, '2']);
  expect((await replica.execute('echo', {})).ok).toBe(true);
  const spool = path.join(replica.dataDir, 'otlp-spool');
  expect(
    readdirSync(spool)
      .map((name) => readFileSync(path.join(spool, name), 'utf8'))
      .join(),
  ).toMatch(/^enc1:(?!.*ZK-42)/s);

  await replica.stop('SIGKILL');
  await server.sql('ALTER TABLE away RENAME TO otel_traces');
  replica = await replica.restart();
  await expect.poll(() => spansOf(trace)).toMatchObject([{ query: 'Try [masked]' }]);
  await expect.poll(() => server.sql("SELECT FROM spans WHERE input::text LIKE '%filler%'")).toHaveLength(3);
});
