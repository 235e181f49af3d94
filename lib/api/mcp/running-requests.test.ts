import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { LIVE_TOOLS, seen } from '@/lib/testing/conformance-server/live-tools';
import { startConformanceServer } from '@/lib/testing/conformance-server/server';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

const SECRET = 'a-token-of-the-shop';
const EVERYTHING = packagePath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const PROGRAM = [process.execPath, '--import', 'tsx', packagePath('lib/testing/conformance-server/stdio.ts')];
const ALL = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
const ERAS = ['legacy', 'modern'];
/** Each upstream's tools begin with its name, except those of the first. */
const UPSTREAMS = ['modern', 'legacy', 'sse', 'program'];

const COUNTS = `export default async ({ steps, stepMs }, ctx) => {
  for (let step = 1; step <= steps; step++) {
    await new Promise((resolve) => setTimeout(resolve, stepMs));
    ctx.progress(step, steps, 'With ' + process.env.SHOP_TOKEN);
  }
  return 'counted';
};`;
const COUNTS_PY = `import os, time
def run(steps, stepMs, ctx):
    for step in range(1, steps + 1):
        time.sleep(stepMs / 1000)
        ctx.progress(step, steps, "With " + os.environ["SHOP_TOKEN"])
    return "counted"
`;
const WAITS = `export default async ({ as, ms = 20000 }, { signal }) => {
  await fetch(process.env.NOTES + '/began ' + as);
  await (await import('node:timers/promises')).setTimeout(ms, null, { signal })
    .catch(async (error) => { await fetch(process.env.NOTES + '/stopped ' + as); throw error; });
  return as;
};`;
const WAITS_PY = `import os, urllib.request
def run(params, ctx):
    urllib.request.urlopen(os.environ["NOTES"] + "/began%20" + params["as"])
    if ctx.signal.wait(20):
        urllib.request.urlopen(os.environ["NOTES"] + "/stopped%20" + params["as"])
        raise RuntimeError("Stopped.")
`;
const STUBBORN = `export default async ({ as }, { signal }) => {
  await fetch(process.env.NOTES + '/began ' + as);
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  return 'written';
};`;
const CALLS = 'export default ({ skill, input }, ctx) => ctx.call(skill, input);';

let server: TestServer;
let upstream: Awaited<ReturnType<typeof startConformanceServer>>;
let clients: Client[] = [];
const service = createServer((request, response) => {
  const note = decodeURIComponent(request.url.slice(1));
  if (!note.startsWith('hang/')) return response.end(String(seen.push(note)));
  seen.push(`began ${note.slice(5)}`);
  response.once('close', () => seen.push(`stopped ${note.slice(5)}`));
});

beforeAll(async () => {
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const NOTES = `http://127.0.0.1:${service.address().port}`;
  const open = { parameters: { type: 'object', additionalProperties: true } };
  const counting = { parameters: { steps: 'integer', stepMs: 'integer' }, read_only: true, secrets: ['SHOP_TOKEN'] };
  const waiting = { ...open, timeout_ms: 30_000, secrets: ['NOTES'] };
  const skills = {
    ...skillFiles('counts', { ...counting, timeout_ms: 600 }, COUNTS),
    ...skillFiles('counts_py', { ...counting, timeout_ms: 600 }, COUNTS_PY),
    ...skillFiles('counts_briefly', { ...counting, timeout_ms: 200 }, COUNTS),
    ...skillFiles('waits', { ...waiting, read_only: true, fallback: 'writes' }, WAITS),
    ...skillFiles('waits_py', { ...waiting, read_only: true }, WAITS_PY),
    ...skillFiles('writes', waiting, WAITS),
    ...skillFiles('fetches', {
      parameters: { as: 'string' },
      read_only: true,
      remote: { method: 'GET', url: `${NOTES}/hang/{as}` },
    }),
    ...skillFiles('stalls', {
      parameters: { as: 'string' },
      read_only: true,
      timeout_ms: 700,
      retry_delay_ms: 1,
      remote: { method: 'GET', url: `${NOTES}/hang/{as}` },
    }),
    ...skillFiles('stubborn', { ...waiting, returns: { type: 'integer' } }, STUBBORN),
    ...skillFiles('calls', { ...open, read_only: true, timeout_ms: 3000, dependencies: ['counts', 'waits'] }, CALLS),
    ...skillFiles('flow', {
      parameters: { as: 'string' },
      steps: [
        { id: 'look', skill: 'waits', input: { as: `\${input.as}`, ms: 400 } },
        { id: 'write', skill: 'writes', input: { as: 'last step', ms: 1 } },
      ],
    }),
  };
  [server, upstream] = await Promise.all([
    startServer({ skills, env: { SHOP_TOKEN: SECRET, NOTES } }),
    startConformanceServer(LIVE_TOOLS),
  ]);
  const add = async (name, address) => {
    const { body } = await server.api('POST', '/upstreams', { name, ...address });
    await ship(server, body.reviews[0].id);
  };
  const headers = { 'X-Token': '{SHOP_TOKEN}' };
  await add('modern', { url: `${upstream.url}/mcp`, headers, pass_roots: true });
  await add('legacy', { url: `${upstream.url}/legacy`, headers, pass_roots: true });
  await add('sse', { url: `${upstream.url}/sse`, headers, pass_roots: true });
  await add('program', { command: PROGRAM, secrets: ['SHOP_TOKEN'], sessions: 'per_subject', pass_roots: true });
  await add('shared', { command: PROGRAM });
  await add('rootless', { url: `${upstream.url}/mcp` });
  await add('everything', { command: [process.execPath, EVERYTHING], sessions: 'per_subject' });
}, 180_000);
afterEach(async () => {
  await Promise.all(clients.map((client) => client.close()));
  clients = [];
  seen.length = 0;
});
afterAll(async () => {
  await server.stop();
  upstream.stop();
  service.close().closeAllConnections();
});

const toolOf = (name, tool) => (name === 'modern' ? tool : `${name}_${tool}`);
const textOf = ({ content }) => content[0].text;

/** Each era's calls share a subject, and so one program. */
async function connect(era, { capabilities = ALL, onForm = () => ({ name: 'Ada' }), subject = era } = {}) {
  const versionNegotiation = { mode: era === 'legacy' ? 'legacy' : { pin: '2026-07-28' } };
  const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation });
  const [asked, logs] = [[], []];
  if (capabilities.elicitation)
    client.setRequestHandler('elicitation/create', async ({ params }) => {
      asked.push(params);
      return params.mode === 'url' ? { action: 'accept' } : { action: 'accept', content: await onForm(params) };
    });
  if (capabilities.sampling)
    client.setRequestHandler('sampling/createMessage', () => ({
      role: 'assistant',
      model: 'test',
      content: { type: 'text', text: 'Paris' },
    }));
  if (capabilities.roots) client.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///home' }] }));
  client.setNotificationHandler('notifications/message', ({ params }) => void logs.push(params.data));
  const headers = { authorization: `Bearer ${server.token}`, 'skillops-subject': subject };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit: { headers } }));
  clients.push(client);
  const call = (name, input = {}, _meta = {}, options = {}) =>
    client.callTool({ name, arguments: input, _meta }, options);
  async function withProgress(name, input) {
    const reports = [];
    return { result: await call(name, input, {}, { onprogress: (one) => reports.push(one) }), reports };
  }
  return { client, call, withProgress, asked, logs };
}

const spansOf = async (trace) => (await server.api('GET', `/traces/${trace}`)).body.spans ?? [];
const kindsIn = async (trace) => (await spansOf(trace)).map(({ skill, kind }) => `${skill} ${kind}`).sort();
const post = (path, body, headers = {}, signal = undefined) =>
  fetch(server.url + path, {
    method: 'POST',
    body: JSON.stringify(body),
    signal,
    headers: {
      authorization: `Bearer ${server.token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    },
  });

/** One round of 2026-07-28, sent by hand. */
async function round(name, more = {}, { token = server.token, meta = {} } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': ALL,
    ...meta,
  };
  const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name };
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: {}, _meta, ...more } };
  return (await post('/mcp', body, { ...headers, authorization: `Bearer ${token}` })).json();
}
const answerTo = (
  { result: { inputRequests, requestState } },
  answer = { action: 'accept', content: { name: 'Bo' } },
) => ({
  requestState,
  inputResponses: Object.fromEntries(Object.keys(inputRequests).map((key) => [key, answer])),
});

/** Starts something, and aborts it once it has begun. */
async function abandon(as, start) {
  const controller = new AbortController();
  const started = start(controller.signal).catch(() => {});
  await expect.poll(() => seen).toContain(`began ${as}`);
  controller.abort();
  await started;
}
const hangUp = (skill, input, more = {}) =>
  abandon(input.as, (signal) => post('/api/v1/execute', { skill, input, trace_id: input.as, ...more }, {}, signal));

describe.each(ERAS)('a %s client', (era) => {
  it.each(UPSTREAMS)('gets progress, logs and questions from a %s server, with secrets masked', async (name) => {
    const { client, call, withProgress, asked, logs } = await connect(era);
    const { reports } = await withProgress(toolOf(name, 'reports'), { say: SECRET });
    expect(reports).toEqual([1, 2].map((progress) => ({ progress, total: 2, message: '[masked]' })));
    expect(logs).toEqual([]);

    if (era === 'legacy') await client.setLoggingLevel('warning');
    const level = era === 'legacy' ? {} : { 'io.modelcontextprotocol/logLevel': 'warning' };
    await call(toolOf(name, 'reports'), { say: SECRET }, level);
    expect(logs).toEqual(['error [masked]']);

    const answers = textOf(await call(toolOf(name, 'asks_all'), { say: SECRET }));
    for (const answer of ['Ada', 'Paris', 'file:///home']) expect(answers).toContain(answer);
    expect(asked.map(({ message }) => message).sort()).toEqual(['Sign in.', '[masked]']);
  });

  it.each(['modern', 'legacy', 'sse'])('cancels a call of a %s server, even a write', async (name) => {
    const { call } = await connect(era);
    for (const tool of ['hangs', 'write_hangs']) {
      const as = `${era}-${name}-${tool}`;
      await abandon(as, (signal) => call(toolOf(name, tool), { as }, { trace_id: as }, { signal }));
      await expect.poll(() => seen).toEqual([`began ${as}`, `stopped ${as}`]);
      await expect.poll(() => spansOf(as)).toMatchObject([{ kind: 'cancelled', error_code: 'CANCELLED' }]);
      seen.length = 0;
    }
  });

  it('cancels a handler that writes', async () => {
    const { call } = await connect(era);
    await abandon(era, (signal) => call('writes', { as: era }, { trace_id: era }, { signal }));
    await expect.poll(() => spansOf(era)).toMatchObject([{ error: { message: expect.stringContaining('may have') } }]);
    expect(seen).toContain(`stopped ${era}`);
  });

  it.each(['modern', 'legacy'])('has only its own capabilities told to a %s server', async (name) => {
    const { call } = await connect(era, { capabilities: { sampling: {} }, subject: `${era}-sampling` });
    expect(JSON.parse(textOf(await call(toolOf(name, 'capabilities'))))).toEqual({ sampling: {} });
    const asking = call(toolOf(name, 'asks'));
    if (era === 'modern' && name === 'modern')
      await expect(asking).rejects.toMatchObject({ code: -32021, data: { requiredCapabilities: { elicitation: {} } } });
    else expect(await asking).toMatchObject({ isError: true });
  });

  it('is sent to the page that a legacy server requires', async () => {
    const { call, asked } = await connect(era);
    const calling = call('legacy_needs_page', { as: era });
    if (era === 'legacy') await expect(calling).rejects.toMatchObject({ code: -32042, data: { elicitations: [{}] } });
    else expect([textOf(await calling), asked]).toMatchObject(['Signed in.', [{ url: 'https://shop.example/in' }]]);
  });
});

describe('progress', () => {
  it.each(['counts', 'counts_py'])('of %s reaches the client, and extends the timeout', async (skill) => {
    const { result, reports } = await (await connect('legacy')).withProgress(skill, { steps: 8, stepMs: 120 });
    expect(textOf(result)).toBe('counted');
    expect(reports).toHaveLength(8);
    expect(reports.at(-1)).toEqual({ progress: 8, total: 8, message: 'With [masked]' });
  });

  it("stops extending at ten timeouts with no retry, and at the caller's deadline", async () => {
    const input = { steps: 1000, stepMs: 10 };
    const [capped, hasty] = await Promise.all([
      server.execute('counts_briefly', input, { trace_id: 'capped' }),
      server.execute('counts', input, { timeout_ms: 1000 }),
    ]);
    expect(capped.error).toMatchObject({ code: 'EXTERNAL_TIMEOUT', message: expect.stringContaining('2000 ms') });
    expect(hasty.error.code).toBe('EXTERNAL_TIMEOUT');
    await expect.poll(() => kindsIn('capped')).toEqual(['counts_briefly call']);
  });

  it("passes through ctx.call, and extends the calling handler's timeout too", async () => {
    const input = { skill: 'counts', input: { steps: 28, stepMs: 120 } };
    const { result, reports } = await (await connect('modern')).withProgress('calls', input);
    expect(textOf(result)).toBe('counted');
    expect(reports[0].message).toBe('counts: With [masked]');
  });

  it('from a server extends its timeout', async () => {
    const { body } = await server.api('POST', '/skills/plods/versions', { changes: { timeout_ms: 600 } });
    await ship(server, body.review_id);
    expect((await server.execute('plods')).data).toBe('Done.');
    expect(seen).toEqual(['plods']);
  });

  it('names the steps of a flow', async () => {
    const { reports } = await (await connect('modern')).withProgress('flow', { as: 'steps' });
    expect(reports).toEqual(['look', 'write'].map((message, progress) => ({ progress, total: 2, message })));
  });

  it('is thinned in a flood', async () => {
    const { result, reports } = await (await connect('legacy')).withProgress('floods', {});
    expect(textOf(result)).toBe('Done.');
    expect(reports.length).toBeGreaterThanOrEqual(50);
    expect(reports.length).toBeLessThan(500);
  });

  it('opens no stream for a legacy call that has nothing to report', async () => {
    const typeOf = async (name, _meta) => {
      const response = await post('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, _meta } });
      await response.text();
      return response.headers.get('content-type');
    };
    expect(await typeOf('capabilities', { progressToken: 1 })).toBe('application/json');
    expect(await typeOf('reports', {})).toBe('application/json');
    expect(await typeOf('reports', { progressToken: 1 })).toBe('text/event-stream');
  });
});

describe('hanging up', () => {
  it.each(['waits', 'waits_py', 'fetches', 'hangs'])('stops the read %s, with no retry or fallback', async (skill) => {
    await hangUp(skill, { as: skill });
    await expect.poll(() => kindsIn(skill)).toEqual([`${skill} cancelled`]);
    await expect.poll(() => seen).toEqual([`began ${skill}`, `stopped ${skill}`]);
  });

  it('stops the reads that a handler has called, and opens no breaker', async () => {
    for (let turn = 0; turn < 11; turn++) {
      const [as, input] = [`nested-${turn}`, { skill: 'waits', input: { as: `nested-${turn}` } }];
      await hangUp('calls', { ...input, as });
    }
    await expect.poll(() => kindsIn('nested-10')).toEqual(['calls cancelled', 'waits cancelled']);
    expect((await server.execute('waits', { as: 'after', ms: 1 })).data).toBe('after');
    expect(await server.sql("SELECT FROM rollups WHERE error_code = 'CANCELLED'")).toEqual([]);
    expect((await server.api('GET', '/traces?error_code=CANCELLED&skill=calls')).body.items).toHaveLength(11);
  });

  it('during a retry does not hide the failure that caused it', async () => {
    const controller = new AbortController();
    const request = { skill: 'stalls', input: { as: 'stalls' }, trace_id: 'stalls' };
    post('/api/v1/execute', request, {}, controller.signal).catch(() => {});
    await expect.poll(() => seen.filter((note) => note === 'began stalls').length, { interval: 10 }).toBeGreaterThan(1);
    controller.abort();
    await expect
      .poll(async () => (await spansOf('stalls')).find(({ parent_id }) => !parent_id))
      .toMatchObject({ kind: 'call', error_code: 'EXTERNAL_TIMEOUT' });
  });

  it('lets a write and a flow finish, and keeps the answer of a call with a key', async () => {
    const keyed = { as: 'keyed', ms: 400 };
    await hangUp('waits', keyed, { idempotency_key: 'once' });
    await hangUp('writes', { as: 'write', ms: 400 });
    await hangUp('flow', { as: 'flow' });
    expect(await server.execute('waits', keyed, { idempotency_key: 'once' })).toMatchObject({
      data: 'keyed',
      replayed: true,
    });
    await expect.poll(() => spansOf('write')).toMatchObject([{ ok: true }]);
    await expect.poll(() => spansOf('flow')).toMatchObject([{ ok: true }, { ok: true }, { ok: true }]);
    expect(seen.filter((note) => note.startsWith('stopped'))).toEqual([]);
  });
});

it('logs the bad result of a write that ran to its end after it was cancelled', async () => {
  const { call } = await connect('modern');
  await abandon('stubborn', (signal) => call('stubborn', { as: 'stubborn' }, { trace_id: 'stubborn' }, { signal }));
  await expect.poll(() => spansOf('stubborn')).toMatchObject([{ kind: 'call', error_code: 'INVALID_RESULT' }]);
});

describe('a question', () => {
  it.each(['modern', 'legacy', 'sse'])('of a %s server goes to its own subject', async (name) => {
    const people = ['ada', 'bo', 'cy', 'di'];
    const answers = people.map(async (subject, index) => {
      const onForm = ({ message }) => sleep(50).then(() => ({ name: `${subject} read ${message}` }));
      const { call } = await connect(ERAS[index % 2], { subject, onForm });
      expect(textOf(await call(toolOf(name, 'asks'), { say: subject }))).toContain(`${subject} read ${subject}`);
    });
    await Promise.all(answers);
  });

  it('is never passed on from a program that subjects share', async () => {
    const { call, asked } = await connect('legacy');
    expect(textOf(await call('shared_capabilities'))).toBe('{}');
    expect(textOf(await call('shared_asks_regardless'))).toContain('cannot tell which caller');
    expect(asked).toEqual([]);
  });

  it('for roots is not passed on without pass_roots', async () => {
    const { call } = await connect('modern');
    expect(JSON.parse(textOf(await call('rootless_capabilities')))).not.toHaveProperty('roots');
  });

  it('stops the timeout, and is left out of the latency', async () => {
    const { body } = await server.api('POST', '/skills/asks/versions', { changes: { timeout_ms: 1000 } });
    await ship(server, body.review_id);
    const { call } = await connect('legacy', { onForm: () => sleep(1500, { name: 'Late' }) });
    const result = await call('asks');
    expect(textOf(result)).toContain('Late');
    expect(result._meta.latency_ms).toBeLessThan(1200);
  });

  it.each(['modern', 'legacy'])("of a %s server ends at the caller's deadline, and is no failure", async (name) => {
    const { result } = await round(toolOf(name, 'asks'), {}, { meta: { timeout_ms: 1500, trace_id: `late-${name}` } });
    expect(result.resultType).toBe('input_required');
    await expect
      .poll(() => spansOf(`late-${name}`))
      .toMatchObject([{ kind: 'cancelled', error_code: 'INPUT_REQUIRED' }]);
  });

  it('passes through ctx.call', async () => {
    const changes = { dependencies: ['asks'] };
    const { body } = await server.api('POST', '/skills/calls/versions', { changes });
    await ship(server, body.review_id);
    expect(textOf(await (await connect('modern')).call('calls', { skill: 'asks' }))).toContain('Ada');
    expect((await server.execute('calls', { skill: 'asks' })).error.code).toBe('INPUT_REQUIRED');
  });

  it("that a REST caller cannot answer is not the skill's failure", async () => {
    const { error } = await server.execute('asks', {}, { trace_id: 'rest', idempotency_key: 'rest' });
    expect(error.code).toBe('INPUT_REQUIRED');
    expect(textOf(await (await connect('legacy')).call('asks', {}, { idempotency_key: 'rest' }))).toContain('Ada');
    await expect.poll(() => kindsIn('rest')).toEqual(['asks cancelled']);
  });

  it('is answered once, by the same key and with the same arguments', async () => {
    const other = await addKey(server, 'agent');
    const answer = answerTo(await round('asks'));
    expect((await round('asks', answer, { token: other.key })).error.code).toBe(-32602);
    expect((await round('asks', { ...answer, arguments: { say: 'Other.' } })).error.code).toBe(-32602);
    expect(textOf((await round('asks', answer)).result)).toContain('Bo');
    expect((await round('asks', answer)).error.code).toBe(-32602);
  });

  it('with an idempotency key runs once across its rounds', async () => {
    const options = { meta: { idempotency_key: 'rounds' } };
    const { result } = await round('asks', answerTo(await round('asks', {}, options)), options);
    const again = (await round('asks', {}, options)).result;
    expect([textOf(again), again._meta.replayed]).toEqual([textOf(result), true]);
  });

  it('takes no answer of the wrong shape', async () => {
    const { result } = await round('asks', answerTo(await round('asks'), { action: 'maybe' }));
    expect(textOf(result)).toMatch(/^INPUT_REQUIRED.*not valid/);
  });

  it('is no way round a switch or an approval', async () => {
    const answer = answerTo(await round('rootless_asks'));
    await server.api('PATCH', '/skills/rootless_asks', { enabled: false });
    expect(textOf((await round('rootless_asks', answer)).result)).toContain('switched off');

    const changes = { requires_approval: true };
    await ship(server, (await server.api('POST', '/skills/asks_all/versions', { changes })).body.review_id);
    const { result } = await round('asks_all', { inputResponses: answer.inputResponses });
    expect(textOf(result)).toMatch(/^APPROVAL_PENDING/);
  });
});

it('lets other calls through while the call that tests a paused skill waits for a person', async () => {
  await Promise.all(Array.from({ length: 10 }, () => server.execute('flaky', { breaks: true })));
  expect((await server.execute('flaky', { breaks: true })).error.code).toBe('CIRCUIT_OPEN');
  await expect.poll(async () => (await round('flaky')).result.resultType, { interval: 250 }).toBe('input_required');
  expect(textOf((await round('flaky', answerTo(await round('flaky')))).result)).toContain('Bo');
});

it('runs a task of 2026-07-28, with its question, and cancels one', async () => {
  const { call } = await connect('legacy');
  expect(textOf(await call('task', { as: 'asks' }))).toContain('Ada');
  await abandon('waits', (signal) => call('task', { as: 'waits' }, {}, { signal }));
  await expect.poll(() => seen).toContain('stopped waits');
});

it("runs the official server's task-only tool, with its progress and its question", async () => {
  const { withProgress } = await connect('modern', { onForm: () => ({ interpretation: 'snake' }) });
  const { result, reports } = await withProgress('simulate-research-query', { topic: 'python', ambiguous: true });
  expect(textOf(result)).toMatch(/Research Report.*snake/s);
  expect(reports.map(({ message }) => message)).toContain('Gathering sources...');
});
