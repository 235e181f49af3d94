import { once } from 'node:events';
import { createServer } from 'node:net';
import path from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { snippetsFor } from '@/components/connect/snippets';
import { packagePath } from '@/lib/platform/paths';
import { run, runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { startModelServer } from '@/lib/testing/model-server';
import { addKey } from '@/lib/testing/people';
import { pythonWith } from '@/lib/testing/python';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { blocksIn, newNpmProject } from '@/lib/testing/snippets';
import { SkillOps } from './typescript/dist/index.js';

const ORDER = { order_id: 'ORD202601010001' };
let server: TestServer;
let python: string;
let env: NodeJS.ProcessEnv;
beforeAll(async () => {
  [server, python] = await Promise.all([startServer(), pythonWith('./python', '-r', 'python/tests/requirements.txt')]);
  env = {
    ...process.env,
    SKILLOPS_URL: server.url,
    SKILLOPS_KEY: (await addKey(server, 'agent')).key,
    ADMIN_TOKEN: server.token,
  };
}, 400_000);
afterAll(() => server.stop());

const connect = () => new SkillOps({ url: `${server.url}/`, key: env.SKILLOPS_KEY });
const spansOf = async (id) => (await server.api('GET', `/traces/${id}`)).body.spans;

it.each(['openai_agent.py', 'vercel-agent.ts'])('the example %s completes a conversation', async (example) => {
  const model = await startModelServer();
  model.script = [['track_shipment', {}], ['track_shipment', ORDER], 'It has been delivered.'];
  const { stdout } = await run(
    example.endsWith('.py') ? python : 'node_modules/.bin/tsx',
    [`examples/${example}`, 'where is my parcel'],
    {
      env: { ...env, OPENAI_BASE_URL: model.url, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'scripted' },
    },
  );
  model.close();
  expect(stdout).toContain('It has been delivered.');
  expect(model.chats[0].tools[0].function.name).toBe('track_shipment');
  expect(model.chats.slice(1).map(({ messages }) => messages.at(-1).content)).toEqual([
    expect.stringContaining('order_id is missing'),
    expect.stringContaining(ORDER.order_id),
  ]);
  const trace = stdout.trim().split(' ').at(-1);
  expect((await spansOf(trace)).filter((span) => !span.parent_id)).toMatchObject([
    { kind: 'route', subject: 'customer-42', user: 'ada' },
    { ok: false, user: 'ada' },
    { ok: true, user: 'ada' },
  ]);
  expect(await server.sql('SELECT outcome FROM feedback WHERE trace_id = $1', [trace])).toEqual([
    { outcome: 'completed' },
  ]);
});

it('the Python example sends no list of tools when no skill fits', async () => {
  const model = await startModelServer();
  model.script = ['I cannot help with that.'];
  const settings = { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: 'none', OPENAI_MODEL: 'scripted' };
  await run(python, ['examples/openai_agent.py', 'zzqq'], { env: { ...env, ...settings } }).finally(model.close);
  expect(model.chats[0]).not.toHaveProperty('tools');
});

it('the TypeScript client routes, executes and names a refusal', async () => {
  const ops = connect();
  expect((await ops.route('where is my parcel')).decision).toBe('track_shipment');
  expect(await ops.execute('query_order', ORDER, { trace_id: 'mine' })).toMatchObject({
    ok: true,
    data: ORDER,
    trace_id: 'mine',
  });
  const said = { trace_id: 'said', user: '张三', query: 'where is it' };
  await ops.conversation(said, () => ops.execute('query_order', ORDER));
  expect(await spansOf('said')).toMatchObject([said]);
  await expect(ops.feedback('completed')).rejects.toMatchObject({ code: 'invalid_request', status: 400 });
});

it('a wrapped function stands in for its tool, obeys the switch and is logged', async () => {
  const ops = connect();
  const lookUp = ops.wrap('query_order', ({ order_id }) => `local ${order_id}`);
  await ops.conversation({ trace_id: 'wrapped' }, async () => {
    const tool = (await ops.tools()).find(({ name }) => name === 'query_order');
    expect(await tool.execute({ order_id: 1 })).toBe('local 1');
    await server.api('PATCH', '/skills/query_order', { enabled: false });
    await expect.poll(() => lookUp({}).catch(({ code }) => code)).toBe('SKILL_DISABLED');
  });
  await ops.close();
  await server.api('PATCH', '/skills/query_order', { enabled: true });
  const spans = await spansOf('wrapped');
  expect([spans[0], spans.at(-1)]).toMatchObject([
    { source: 'external', output: 'local 1' },
    { error_code: 'SKILL_DISABLED' },
  ]);
});

it("a wrapped function logs what the model sent and its result's fields, and no framework's context", async () => {
  const ops = connect();
  class Page {
    _cursor = 'private';
    totals = new Map([['a', 1n]]);
    rows = [1, 2].values();
  }
  const find = ops.wrap('find', () => new Page());
  const context = { authInfo: { token: 'session-token' }, signal: new AbortController().signal };
  await ops.conversation({ trace_id: 'context' }, async () => {
    expect([...(await find({ city: 'Oslo' }, context)).rows]).toEqual([1, 2]);
    // An MCP server passes its context first to a tool that has no parameters.
    await find(context);
  });
  await ops.close();
  const spans = await spansOf('context');
  expect(spans.map(({ input }) => input)).toEqual(expect.arrayContaining([{ city: 'Oslo' }, null]));
  expect(spans.map(({ output }) => output)).toEqual(Array(2).fill({ totals: { a: 1 } }));
});

it('a call that SkillOps will not log is counted, and the reason is given', async () => {
  const ops = connect();
  const warned = once(process, 'warning');
  const echo = ops.wrap('echo', (value) => value);
  await ops.conversation({ subject: 'x'.repeat(300) }, () => echo(1));
  await echo(2);
  await ops.close();
  expect(ops.dropped).toBe(1);
  expect((await warned)[0].message).toMatch(/not logged: subject/);
});

it('a wrapped function runs while SkillOps hangs, and its log is bounded', async () => {
  const silent = createServer((socket) => socket.unref())
    .listen(0, '127.0.0.1')
    .unref();
  await once(silent, 'listening');
  const ops = new SkillOps({ url: `http://127.0.0.1:${silent.address().port}`, key: 'any' });
  const echo = ops.wrap('echo', (value) => value);
  for (let number = 0; number < 10_005; number++) expect(await echo(number)).toBe(number);
  expect(ops.dropped).toBe(5);
});

describe('as it is pasted', () => {
  const shown = () => snippetsFor(server.url, env.SKILLOPS_KEY);
  /** The manual's examples, with this server's address in place of the default one. */
  const manual = (page, language) =>
    blocksIn(page, language).map((code) => code.replace(/(http:\/\/)?localhost:3000/g, server.url));
  async function shell(script, cwd, more = {}) {
    const PATH = [path.dirname(python), process.env.PATH].join(path.delimiter);
    return (await run('sh', ['-ec', script], { cwd, env: { ...env, PATH, npm_config_offline: 'true', ...more } }))
      .stdout;
  }

  it.each([
    ['typescript', undefined, 'It has been delivered.'],
    ['typescript', 'module', 'It has been delivered.'],
    ['python', undefined, 'delivered'],
  ])("Connect's %s agent calls a skill (package type: %s)", async (way, type, printed) => {
    const [install, program, start] = shown()[way];
    const project = newNpmProject(install.code, type);
    writeFiles(project, { [program.label]: program.code });
    const model = await startModelServer();
    model.script = [['query_order', ORDER], 'It has been delivered.'];
    const from = new Date().toISOString();
    // The snippet must need no setting but its model's.
    const settings = { OPENAI_BASE_URL: model.url, SKILLOPS_URL: undefined, SKILLOPS_KEY: undefined };
    expect(await shell(start.code, project, settings).finally(model.close)).toContain(printed);
    expect((await server.api('GET', `/traces?from=${from}`)).body.items).toMatchObject([
      { skill: 'query_order', ok: true, subject: 'customer-42' },
    ]);
  });

  it("the manual's clients call a skill", async () => {
    const [[typescript], [pythonCode]] = [manual('connecting.md', 'ts'), manual('connecting.md', 'python')];
    const project = newNpmProject(typescript);
    writeFiles(project, { 'agent.ts': typescript, 'agent.py': pythonCode });
    for (const start of ['npx tsx agent.ts', 'python agent.py'])
      expect(await shell(start, project), start).toContain('tracking_number');
  });

  it('each curl command is answered', async () => {
    const commands = [...shown().curl.map(({ code }) => code), manual('routing.md', 'sh')[0]];
    const answers = await Promise.all(
      commands.map((command) => shell(command, makeFolder(), { KEY: env.SKILLOPS_KEY })),
    );
    expect(answers.map((answer) => JSON.parse(answer))).toMatchObject([
      { decision: 'track_shipment' },
      { ok: true, data: ORDER },
      { decision: 'track_shipment' },
    ]);
  });

  it('each MCP configuration lists tools', async () => {
    const [plain, search] = shown().mcp.map(({ code }) => code);
    const documented = manual('connecting.md', 'json')[0].replace('KEY', env.SKILLOPS_KEY);
    for (const [config, tool] of [
      [plain, 'query_order'],
      [search, 'search_skills'],
      [documented, 'query_order'],
    ]) {
      const { url, headers } = JSON.parse(config).mcpServers.skillops;
      const client = new Client({ name: 'pasted', version: '1' });
      await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
      expect((await client.listTools()).tools.map(({ name }) => name)).toContain(tool);
      await client.close();
    }
  });

  it("the manual's HTTP skill is valid", async () => {
    const [fields] = manual('connecting.md', 'yaml');
    const skill = `---\nname: find_order\ndescription: Use to find an order.\n${fields}---\n`;
    expect(await runCli(['validate', makeFolder({ 'find_order/SKILL.md': skill })], {})).toMatchObject({ code: 0 });
  });

  it("the manual's call with headers keeps its context", async () => {
    const answer = await shell(manual('connecting.md', 'sh')[0], makeFolder(), { KEY: server.token });
    expect(await spansOf(JSON.parse(answer).trace_id)).toMatchObject([{ ok: true, subject: 'chat-7', user: 'ada' }]);
  });

  it("the manual's commands for operators succeed", async () => {
    const { review_id } = (await server.api('POST', '/skills/track_shipment/versions', { changes: { owner: 'Ada' } }))
      .body;
    const { trace_id } = await server.execute('query_order', ORDER);
    const block = manual('operating.md', 'sh').find((code) => code.startsWith('skillops list'));
    const commands = block.replaceAll('REVIEW', review_id).replace('TRACE_ID', trace_id);
    const script = `skillops() { node "${packagePath('bin/skillops.js')}" "$@"; }\n${commands}`;
    await shell(script, makeFolder(), { SKILLOPS_KEY: server.token });
    expect((await server.api('GET', '/rollouts')).body.items).toMatchObject([{ percent: 20, status: 'rolled_back' }]);
  });
});

it('both clients fetch the result of a call that waited for a person', async () => {
  const changes = { description: 'Use to pay.', requires_approval: true };
  const handler = { language: 'typescript', code: 'export default () => "paid";' };
  await ship(server, (await server.api('POST', '/skills', { name: 'pay_late', changes, handler })).body.review_id);
  const client = connect();
  const { approval_id } = await client.execute('pay_late');
  expect(await client.approval(approval_id, { wait_ms: 10 })).toMatchObject({ status: 'pending', result: null });
  const script = `import asyncio, json, skillops
client = skillops.SkillOps()
id = json.loads(client.call_tool("pay_late", {}))["approval_id"]
print(id, client.approval(id, wait_ms=10)["status"], asyncio.run(skillops.AsyncSkillOps().approval(id, wait_ms=10))["result"])`;
  expect((await run(python, ['-c', script], { env })).stdout).toBe(`${approval_id} pending None\n`);

  const waiting = client.approval(approval_id, { wait_ms: 60_000 });
  await server.api('POST', `/approvals/${approval_id}/approve`);
  expect((await waiting).result).toMatchObject({ ok: true, data: 'paid' });
});

it("both clients list Gemini's tools, and give a wrapped function its own parameter names", async () => {
  const parameters = { type: 'object', properties: { 城市: { type: 'string' } }, required: ['城市'] };
  const content = Buffer.from(JSON.stringify({ name: 'get_tide', description: 'Tides.', parameters })).toString(
    'base64',
  );
  await ship(server, (await server.api('POST', '/import', { content })).body.review_id);
  const ops = connect();
  ops.wrap('get_tide', (input) => input);
  const tool = (await ops.tools(undefined, { format: 'gemini' })).find(({ name }) => name === 'get_tide');
  const [alias] = tool.parameters.required;
  expect([alias, await tool.execute({ [alias]: 'Hull' })]).toEqual([expect.stringMatching(/^\w+$/), { 城市: 'Hull' }]);
  await ops.close();

  const script = `from skillops import SkillOps
with SkillOps() as ops:
    ops.wrap("get_tide")(lambda 城市: 城市)
    ops.tools(format="gemini")
    print(ops.call_tool("get_tide", {"${alias}": "Hull"}))`;
  expect((await run(python, ['-c', script], { env })).stdout).toContain('Hull');
});

// It comes last, because it releases skills of its own.
it('the Python package passes its tests, and so does the official MCP client for Python', async () => {
  const { code = 0, stdout } = await run(python, ['-m', 'pytest', '-c', 'pyproject.toml', 'python/tests'], {
    env,
  }).catch((error) => error);
  expect(code, stdout).toBe(0);
}, 240_000);
