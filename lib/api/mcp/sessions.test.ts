import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addKey } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const text = { type: 'string', required: true };
let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
const clients = [];
beforeAll(async () => {
  const skills = [
    skillFiles('echo', { read_only: true, parameters: { phone: { type: 'string', sensitive: true } } }, ECHO),
    skillFiles('ticket', { parameters: { user_request: text } }, ECHO),
    skillFiles('track', { description: 'Old parcel tracker.', parameters: { old: text } }, says('old')),
    skillFiles('guide', { description: 'Old guide.' }),
  ];
  server = await startServer({ skills: Object.assign({}, ...skills) });
  agent = await addKey(server, 'agent');
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await server.stop();
});

async function connect({ era = 'old', query = '', headers = agent.headers, onChanged = () => {} } = {}) {
  const [Kind, Transport] = era === 'new' ? [Client, StreamableHTTPClientTransport] : [OldClient, OldTransport];
  const client = new Kind(
    { name: 'test', version: '1' },
    {
      versionNegotiation: { mode: { pin: '2026-07-28' } },
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
    },
  );
  await client.connect(new Transport(new URL(`${server.url}/mcp${query}`), { requestInit: { headers } }));
  clients.push(client);
  return client;
}
/** A request from a client that sends only the headers given here. */
async function send(method, params, headers = agent.headers, url = `${server.url}/mcp`) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  const body = await response.json();
  return body.result ?? body;
}
const call = (client, name, input = {}, _meta?) => client.callTool({ name, arguments: input, _meta });
const said = ({ content }) => content[0].text;
const spansOf = async ({ _meta }) => (await server.api('GET', `/traces/${_meta.trace_id}`)).body.spans;
const spanOf = async (result) => (await spansOf(result)).find(({ id }) => id === result._meta.span_id);
const toolOf = async (client, name, params?) => (await client.listTools(params)).tools.find((one) => one.name === name);
const traceparent = (digit) => `00-${String(digit).repeat(32)}-${'1'.repeat(16)}-01`;

describe('a session', () => {
  it('is one trace on any replica, apart from other sessions and keys, and can be ended', async () => {
    const [client, other, replica] = await Promise.all([connect(), connect(), server.replica()]);
    const { trace_id } = (await call(client, 'echo'))._meta;
    const session = { 'mcp-session-id': client.transport.sessionId };
    const traceFor = async (headers, url?) => (await send('tools/call', { name: 'echo' }, headers, url))._meta.trace_id;
    const onReplica = await traceFor({ ...agent.headers, ...session }, `${replica.url}/mcp`).finally(replica.stop);
    expect(onReplica).toBe(trace_id);
    const apart = [
      (await call(other, 'echo'))._meta.trace_id,
      await traceFor({ ...(await addKey(server, 'agent')).headers, ...session }),
      await traceFor(agent.headers),
      await traceFor(agent.headers),
    ];
    expect(new Set([trace_id, ...apart]).size).toBe(5);
    expect((await fetch(`${server.url}/mcp`, { method: 'DELETE', headers: { ...agent.headers, ...session } })).ok).toBe(
      true,
    );
    await client.transport.terminateSession();
    expect(client.transport.sessionId).toBeUndefined();
  });

  it('gives way to a header, which gives way to _meta, and keeps the traces of its customers apart', async () => {
    const client = await connect({ headers: { ...agent.headers, 'SkillOps-Subject': 'chat', 'SkillOps-User': 'ada' } });
    const results = [await call(client, 'echo'), await call(client, 'echo', {}, { subject: 'own', user: null })];
    results.push(await call(client, 'echo', {}, { user: 'bob' }), await call(client, 'echo'));
    expect(await Promise.all(results.slice(0, 3).map(spansOf))).toMatchObject([
      [{ subject: 'chat', user: 'ada' }, { subject: 'chat' }],
      [{ subject: 'own', user: 'ada' }],
      [{ subject: 'chat', user: 'bob' }],
    ]);
  });

  it('opens a long trace at any of its calls', async () => {
    const started = Date.now() - 60_000;
    const executions = Array.from({ length: 1700 }, (_, index) => ({
      trace_id: 'long',
      skill: 'echo',
      ok: true,
      latency_ms: 1,
      started_at: new Date(started + index),
    }));
    await server.api('POST', '/executions', { executions });
    const [last] = (await server.api('GET', '/traces?trace_id=long&limit=1')).body.items;
    const trace = async (span) => (await server.api('GET', `/traces/long?span_id=${span}`)).body;
    const [late, unknown] = [await trace(last.id), await trace('none')];
    expect([late.truncated, late.spans.length, late.spans.at(-1).id]).toEqual([true, 500, last.id]);
    expect([unknown.spans.length, unknown.spans[0].started_at]).toEqual([1000, new Date(started).toISOString()]);
  });
});

describe.each(['old', 'new'])('?ask=query, for a client of the %s era', (era) => {
  it("takes the user's words off the arguments, and stores them masked", async () => {
    const client = await connect({ era, query: '?ask=query' });
    const { inputSchema } = await toolOf(client, 'echo');
    expect(inputSchema).toMatchObject({
      properties: { user_request: { type: 'string' } },
      additionalProperties: false,
    });
    expect(inputSchema.required ?? []).toEqual([]);
    const phone = '13800138000';
    const ask = (user_request, _meta?) => call(client, 'echo', { phone, user_request }, _meta);
    const first = await ask(`call ${phone}`, { idempotency_key: era });
    expect([first.structuredContent, (await spanOf(first)).query]).toEqual([{ phone }, 'call [masked]']);
    expect((await ask('in other words', { idempotency_key: era }))._meta.replayed).toBe(true);
    expect((await spanOf(await ask(`${'x'.repeat(1994)}${phone}`))).query).toBe(`${'x'.repeat(1994)}[masked]`);
    expect((await spanOf(await ask('from the model', { query: 'from the program' }))).query).toBe('from the program');
    expect(await spanOf(await ask({ not: 'text' }))).toMatchObject({ ok: true, query: null });
  });

  it("leaves a skill's own parameter of that name alone", async () => {
    const client = await connect({ era, query: '?ask=query' });
    expect(Object.keys((await toolOf(client, 'ticket')).inputSchema.properties)).toEqual([
      'user_request',
      'skillops_user_request',
    ]);
    const result = await call(client, 'ticket', { user_request: 'own', skillops_user_request: 'help' });
    expect([result.structuredContent, (await spanOf(result)).query]).toEqual([{ user_request: 'own' }, 'help']);
  });

  it('works in search mode, beside the input or inside it', async () => {
    const client = await connect({ era, query: '?mode=search&ask=query' });
    expect((await toolOf(client, 'call_skill')).inputSchema.properties).toHaveProperty('user_request');
    for (const given of [{ user_request: 'hi' }, { input: { user_request: 'hi' } }]) {
      const result = await call(client, 'call_skill', { name: 'echo', ...given });
      expect([said(result), result._meta.warnings, (await spanOf(result)).query]).toEqual(['{}', undefined, 'hi']);
    }
  });
});

it('asks for nothing by default, and refuses an unknown ask', async () => {
  expect((await toolOf(await connect(), 'echo')).inputSchema.properties).not.toHaveProperty('user_request');
  expect(await send('tools/list', {}, agent.headers, `${server.url}/mcp?ask=user`)).toMatchObject({
    status: 400,
    detail: 'ask must be query, as in /mcp?ask=query.',
  });
});

describe('during a rollout', () => {
  async function move(percent, skill = 'track') {
    const { version } = await rolloutOf(skill);
    expect((await server.api('PUT', `/skills/${skill}/rollout`, { version, percent })).status).toBe(200);
  }
  const start = async (files, percent) => ship(server, (await rescan(server, files))[0].id, { percent, guard: false });
  const rolloutOf = async (skill) => {
    const [{ id }] = (await server.api('GET', `/rollouts?skill=${skill}`)).body.items;
    return (await server.api('GET', `/rollouts/${id}`)).body;
  };
  /** Connects until a session is shown what `isWanted` looks for. */
  async function sessionWhere(isWanted, options?) {
    for (;;) {
      const client = await connect(options);
      if (await isWanted(client)) return client;
    }
  }
  const shows = (word) => async (client) => (await toolOf(client, 'track')).description.toLowerCase().startsWith(word);
  async function subjectWhere(isWanted, skill = 'track') {
    for (let number = 0; ; number++)
      if (isWanted((await server.api('GET', `/skills/${skill}?subject=s${number}`)).body)) return `s${number}`;
  }
  const isNew = ({ version }) => version !== '1.0.0';

  beforeAll(async () => {
    await start(
      skillFiles('track', { description: 'New parcel tracker.', parameters: { new: text } }, says('new')),
      50,
    );
  });

  it.each(['old', 'new'])('a session that is shown the %s version calls it, whatever its traceparent', async (word) => {
    const client = await sessionWhere(shows(word));
    expect((await toolOf(client, 'track')).inputSchema.required).toEqual([word]);
    const first = await call(client, 'track', { [word]: 'a' });
    const metas = [1, 2, 3, 4].map((digit) => ({ traceparent: traceparent(digit) }));
    for (const _meta of [...metas, { trace_id: first._meta.trace_id }]) {
      const result = await call(client, 'track', { [word]: 'a' }, _meta);
      expect([said(result), (await spanOf(result)).arm]).toEqual([word, word === 'old' ? 'stable' : 'candidate']);
    }
    // The guard must learn that a model cannot fill the parameters of the version that it was shown.
    expect(said(await call(client, 'track', { [word === 'old' ? 'new' : 'old']: 'a' }))).toMatch(/^INVALID_PARAMS/);
  });

  it.each(['old', 'new'])('a session in search mode finds and calls the %s version, in one trace', async (word) => {
    const search = async (client) =>
      (await call(client, 'search_skills', { query: 'parcel tracker' })).structuredContent;
    const client = await sessionWhere(async (one) => (await search(one)).skills[0].inputSchema.required[0] === word, {
      query: '?mode=search',
    });
    const result = await call(client, 'call_skill', { name: 'track', input: { [word]: 'a' } });
    expect([said(result), (await spansOf(result)).map(({ kind }) => kind)]).toEqual([word, ['route', 'call']]);
  });

  it('a subject from a header or _meta sees its arm, but not from 2026-07-28', async () => {
    const subject = await subjectWhere(isNew);
    const headers = { ...agent.headers, 'SkillOps-Subject': subject };
    const [old, modern] = [await connect({ headers }), await connect({ era: 'new', headers })];
    expect([await shows('new')(old), said(await call(old, 'track', { new: 'a' }))]).toEqual([true, 'new']);
    expect([await shows('old')(modern), said(await call(modern, 'track', { old: 'a' }))]).toEqual([true, 'old']);
    expect((await server.api('GET', '/skills/track', undefined, headers)).body.description).toMatch(/^New/);
    expect(JSON.stringify((await server.api('GET', '/tools', undefined, headers)).body)).toContain('New parcel');

    const onStable = await sessionWhere(shows('old'));
    expect((await toolOf(onStable, 'track', { _meta: { subject } })).description).toMatch(/^New/);
    expect(said(await call(onStable, 'track', { new: 'a' }, { subject }))).toBe('new');
    // This program names its subject in calls alone, so it was shown the session's version.
    expect(await spanOf(await call(onStable, 'track', { old: 'a' }, { subject }))).toMatchObject({
      ok: true,
      arm: 'pinned',
    });
  });

  it('names the keys that cannot see the candidate', async () => {
    const { id, headers } = await addKey(server, 'agent');
    for (const _ of [1, 2, 3])
      expect(said(await send('tools/call', { name: 'track', arguments: { old: 'a' } }, headers))).toBe('old');
    await expect
      .poll(async () => (await rolloutOf('track')).stable_only_callers)
      .toMatchObject([
        { key_id: id, calls: 3, reason: 'anonymous_list', advice: expect.stringContaining('SkillOps-Subject') },
        { key_id: agent.id, calls: 1, reason: 'fixed_list', advice: expect.stringContaining('mode=search') },
      ]);
  });

  it('a list from before the percentage moved still works, but never leads back to the candidate', async () => {
    await move(0);
    const client = await sessionWhere(async (one) => {
      await move(99);
      const isMoved = await shows('new')(one);
      if (!isMoved) await move(0);
      return isMoved;
    });
    expect(await spanOf(await call(client, 'track', { old: 'a' }))).toMatchObject({ ok: true, arm: 'pinned' });
    expect(await spanOf(await call(client, 'track', { new: 'a' }))).toMatchObject({ ok: true, arm: 'candidate' });
    await move(0);
    expect(said(await call(client, 'track', { new: 'a' }))).toMatch(/^INVALID_PARAMS/);
  });

  it('a new skill exists only for the sessions of its arm', async () => {
    await start(skillFiles('fresh', {}, says('fresh')), 50);
    const inside = await sessionWhere((client) => toolOf(client, 'fresh'));
    const outside = await sessionWhere(async (client) => !(await toolOf(client, 'fresh')));
    const subject = await subjectWhere(({ version }) => version === null, 'fresh');
    expect([said(await call(inside, 'fresh')), said(await call(inside, 'fresh', {}, { subject }))]).toEqual([
      'fresh',
      'fresh',
    ]);
    await expect(call(outside, 'fresh')).rejects.toMatchObject({ code: -32602 });
    expect((await rolloutOf('fresh')).stable_only_callers).toContainEqual(
      expect.objectContaining({ key_id: agent.id, reason: 'fixed_list' }),
    );
  });

  it('resources follow the subject too, and listeners hear of the start, a move and the end', async () => {
    let heard = 0;
    await (await connect({ onChanged: () => heard++ })).listTools();
    await start(skillFiles('guide', { description: 'New guide.' }), 50);
    await expect.poll(() => heard).toBe(1);
    const client = await connect({
      headers: { ...agent.headers, 'SkillOps-Subject': await subjectWhere(isNew, 'guide') },
    });
    const [{ uri, description }] = (await client.listResources()).resources;
    expect(description).toBe('New guide.');
    expect((await client.readResource({ uri })).contents[0].text).toContain('New guide.');
    await move(60, 'guide');
    await expect.poll(() => heard).toBe(2);
    await server.api('POST', '/skills/guide/rollback', {});
    await expect.poll(() => heard).toBe(3);
    expect((await rolloutOf('guide')).stable_only_callers).toEqual([]);
  });
});
