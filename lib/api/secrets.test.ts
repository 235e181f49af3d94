// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a flow's expressions

import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { unzipSync } from 'fflate';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { STORED_CHARS } from '@/lib/domain/call/mask';
import { runCli, upstreamCommand } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { operations } from './contract';

const SEED = 13;

/** A planted value begins and ends with a mark, so that half of one is found too, however its middle is escaped. */
const [SECRET, TYPED, SENSITIVE] = ['sec7ret', 'typ3d', 'priv4te'];
const planted = (mark) =>
  fc
    .array(fc.constantFrom(...'ab9+/= "\\&%!(*~é王'), { minLength: 4, maxLength: 12 })
    .map((middle) => mark + middle.join('') + mark);
const [NODE, PYTHON, PASTED, LLM_KEY] = fc.sample(planted(SECRET), { seed: SEED, numRuns: 4 });
const [HTTP, MCP] = [`${SECRET}/a+b=${SECRET}`, `${SECRET}-mcp-${SECRET}`];
const TYPED_TOKEN = `${TYPED}-0123-${TYPED}`;

/** Where a planted value may be. The manual lists the same places. */
const EXCEPTIONS = {
  // What an author wrote is stored as it is, or the version would not be the one that was reviewed.
  [SECRET]: ['table blobs', 'table versions'],
  [TYPED]: ['table blobs', 'table versions', 'table upstreams', 'GET /pull'],
  // A caller gets its own result. What is kept for an idempotency key is encrypted.
  [SENSITIVE]: ['answer'],
};

const NODE_HANDLER = `export default async ({ through, spelling, padding, phone }, ctx) => {
  const spell = { plain: String, json: JSON.stringify, url: encodeURIComponent, form: (value) => String(new URLSearchParams({ value })) }[spelling];
  const said = '.'.repeat(padding) + [process.env.NODE_SK, phone].map((value) => spell(value)).join(' ');
  console.log(said);
  if (through === 'error') throw Object.assign(new Error(said), { hint: said, code: 'NO_' + process.env.NODE_SK });
  if (through === 'exit') process.exit(1);
  return through === 'call' ? ctx.call('echo', { said }) : through === 'key' ? { [said]: 1 } : { said, phone };
};`;
const PYTHON_HANDLER = `import json, os, urllib.parse
def run(params):
    spell = {"plain": str, "json": json.dumps, "url": urllib.parse.quote, "form": urllib.parse.quote_plus}[params["spelling"]]
    said = "." * params["padding"] + " ".join(map(spell, [os.environ["PYTHON_PASSWORD"], params["phone"]]))
    print(said)
    if params["through"] == "error":
        raise ValueError(said)
    return {said: 1} if params["through"] == "key" else {"said": said}`;

const seen: [place: string, text: string][] = [];
/** A service that repeats each request, and stands for the collector, a webhook's receiver and the chat model too. */
const outside = createServer(async (request, response) => {
  const [body, url] = [await text(request), new URL(request.url, 'http://service')];
  if (url.pathname.startsWith('/out/')) return void response.end('', () => seen.push([url.pathname, body]));
  const { through, padding } = Object.fromEntries(url.searchParams);
  const said = '.'.repeat(Number(padding ?? 0)) + [request.url, ...request.rawHeaders].join(' ');
  response.writeHead(through === 'error' || !through ? 401 : 200, { 'content-type': 'application/json' });
  response.end(through === 'exit' ? `{"next": ${said}` : JSON.stringify({ next: said }));
});

let server: TestServer;
let added: { reviews: { id: string }[]; warnings?: string[] };
beforeAll(async () => {
  await once(outside.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${outside.address().port}`;
  const parameters = {
    through: { type: 'string' },
    spelling: { type: 'string' },
    padding: { type: 'integer' },
    phone: { type: 'string', sensitive: true },
  };
  const headers = { 'x-api-key': TYPED_TOKEN, authorization: 'Bearer {HTTP_TOKEN}' };
  const steps = [
    { id: 'first', skill: 'node', input: '${input}' },
    { skill: 'echo', after_commit: true, input: { said: '${input.phone}' } },
  ];
  const skills = {
    ...skillFiles('echo', { idempotent: true }, ECHO),
    ...skillFiles('node', { parameters, secrets: ['NODE_SK'], dependencies: ['echo'] }, NODE_HANDLER),
    ...skillFiles('python', { parameters, secrets: ['PYTHON_PASSWORD'] }, PYTHON_HANDLER),
    ...skillFiles('http', {
      parameters,
      secrets: ['HTTP_TOKEN'],
      remote: { url: `${url}/?key={HTTP_TOKEN}`, headers },
    }),
    ...skillFiles('flow', { parameters, steps }),
    ...skillFiles(
      'pasted',
      { description: `Use ${PASTED}.`, secrets: ['PASTED_KEY'] },
      `export default () => ${JSON.stringify(PASTED)};`,
    ),
  };
  const env = {
    ...{ HTTP_TOKEN: HTTP, SHOP_TOKEN: MCP, PASTED_KEY: PASTED },
    SKILLOPS_SECRET_KEY: `${SECRET}-the-key-of-keys-${SECRET}`,
    SKILLOPS_LLM_URL: `${url}/model`,
    SKILLOPS_LLM_KEY: encodeURIComponent(LLM_KEY),
    OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/out`,
    OTEL_BSP_SCHEDULE_DELAY: '100',
  };
  server = await startServer({ skills, env });
  await ask('POST', '/teams', { name: 'shop' });
  await ask('PATCH', '/skills/node', { team: 'shop' });
  await ask('PATCH', '/skills/echo', { team: 'shop' });
  await ask('PUT', '/secrets/NODE_SK', { value: NODE, team: 'shop' });
  await ask('PUT', '/secrets/PYTHON_PASSWORD', { value: PYTHON });
  await ask('POST', '/webhooks', { name: 'All', url: `${url}/out/webhook` });
  const tools = makeFolder({
    'tools.json': JSON.stringify([{ name: 'upstream', description: `Uses ${MCP}.`, inputSchema: { type: 'object' } }]),
  });
  const program = upstreamCommand(`${tools}/tools.json`);
  const command = ['env', `API_TOKEN=${TYPED_TOKEN}`, ...program];
  added = await ask('POST', '/upstreams', { name: 'shop', command, secrets: ['SHOP_TOKEN'] });
  await ship(server, added.reviews[0].id);
});
afterAll(() => server.stop().then(() => outside.close()));

async function ask(method, route, body?, place = `${method} ${route.split('?')[0]}`) {
  const answer = await server.api(method, route, body);
  seen.push([place, JSON.stringify(answer.body)]);
  return answer.body;
}

async function overMcp(method, params, place) {
  const answer = await fetch(`${server.url}/mcp`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${server.token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  seen.push([place, await answer.text()]);
}

/** Reads every GET operation, for each skill, version, review and trace, and then every table and file. */
async function readEverything(traces) {
  const skills = (await ask('GET', '/skills')).items.map(({ name }) => name);
  const reviews = (await ask('GET', '/reviews')).items.map(({ id }) => id);
  const runs = [...(await ask('GET', '/flow-runs')).items, ...(await ask('GET', '/evals/runs')).items].map(
    ({ id }) => id,
  );
  const values = { name: skills, version: ['1.0.0'], id: [...reviews, ...runs], trace_id: traces, week: ['current'] };
  const queries = {
    getSkillFile: ['path=SKILL.md', 'path=handler.ts'],
    getDiff: ['to=1.0.0'],
    exportReport: ['format=md'],
    listAudit: ['', 'action=upstream.added'],
  };
  for (const [id, operation] of Object.entries(operations).filter(([, { method }]) => method === 'GET')) {
    let routes: string[] = [operation.path];
    for (const [field, all] of Object.entries(values))
      routes = routes.flatMap((route) =>
        route.includes(`{${field}}`) ? all.map((one) => route.replace(`{${field}}`, one)) : route,
      );
    for (const route of routes) for (const query of queries[id] ?? ['']) await ask('GET', `${route}?${query}`);
  }
  const zip = Buffer.from((await ask('GET', `${operations.exportSkills.path}?format=agent_skills`)).content, 'base64');
  for (const [name, bytes] of Object.entries(unzipSync(zip)))
    seen.push([`export ${name}`, Buffer.from(bytes).toString()]);
  await overMcp('tools/list', {}, 'tools/list');
  const metrics = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.token}` } });
  seen.push(['metrics', await metrics.text()], ['output', server.output()]);
  const spool = path.join(server.dataDir, 'spool');
  for (const name of readdirSync(spool)) seen.push(['spool', readFileSync(path.join(spool, name), 'utf8')]);
  await readTables();
}

async function readTables() {
  const tables = await server.sql(
    "SELECT format('%I.%I', schemaname, tablename) AS path, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information)'",
  );
  for (const { path, tablename } of tables) {
    const rows = await server.sql(
      `SELECT ${tablename === 'blobs' ? "encode(bytes, 'escape')" : 'stored::text'} FROM ${path} AS stored`,
    );
    seen.push([`table ${tablename}`, JSON.stringify(rows)]);
  }
}

const placesOf = (mark) => [...new Set(seen.filter(([, text]) => text.includes(mark)).map(([place]) => place))].sort();

it('no secret or sensitive value is in any answer, log, export or table but those that the manual names', {
  timeout: 240_000,
}, async () => {
  const calls = fc.record({
    skill: fc.constantFrom('node', 'python', 'http', 'flow', 'upstream'),
    door: fc.constantFrom('rest', 'keyed', 'mcp'),
    through: fc.constantFrom('result', 'key', 'error', 'call', 'exit', 'invalid'),
    spelling: fc.constantFrom('plain', 'json', 'url', 'form'),
    // Texts are cut at these lengths.
    padding: fc
      .tuple(fc.constantFrom(30, 200, 1000, 2000, 4000, 8192, 16_384, STORED_CHARS), fc.nat(30))
      .map(([cut, less]) => cut - less),
    phone: planted(SENSITIVE),
    isSubject: fc.boolean(),
  });
  const traces = [];
  for (const { skill, door, isSubject, ...given } of fc.sample(calls, { seed: SEED, numRuns: 120 })) {
    const trace_id = `trace-${traces.length}`;
    traces.push(trace_id);
    const isUpstream = skill === 'upstream';
    const input = isUpstream
      ? { act: given.through === 'error' ? 'fail' : 'echo', said: MCP }
      : { ...given, padding: given.through === 'invalid' ? given.phone : given.padding };
    const meta = {
      trace_id,
      subject: isSubject && !isUpstream ? given.phone : undefined,
      idempotency_key: door === 'keyed' ? trace_id : undefined,
    };
    if (!isUpstream)
      await ask('POST', '/route', { query: `text ${given.phone} now`, trace_id, subject: meta.subject }, 'answer');
    await ask('POST', operations.resetBreakers.path.replace('{name}', skill));
    if (door === 'mcp') await overMcp('tools/call', { name: skill, arguments: input, _meta: meta }, 'answer');
    else await ask('POST', '/execute', { skill, input, ...meta }, 'answer');
    // The value moves on to a skill that does not know it to be sensitive.
    if (!isUpstream) await ask('POST', '/execute', { skill: 'echo', input: { note: given.phone }, trace_id }, 'answer');
  }
  await ask('POST', '/skills', {
    name: 'typed',
    changes: { description: 'Typed.', remote: { url: `https://shop.example/?api_key=${TYPED_TOKEN}` } },
  });
  await ask('POST', '/execute', { skill: 'pasted' }, 'answer');
  await ask('POST', '/execute', { skill: PASTED, input: { [PYTHON]: HTTP } }, 'answer');
  await ask('POST', '/keys', { name: 'Key', role: HTTP });
  await ask('POST', '/evals/cases', { cases: [{ query: 'echo this', expect_skill: 'echo' }] });
  expect((await ask('POST', '/evals/runs', { scored: 'model' })).status).toBe('failed');
  // A step whose process ended waits for a person.
  for (const { id } of (await ask('GET', '/flow-runs?status=attention')).items)
    await ask('POST', `/flow-runs/${id}/settle`, { happened: false });
  await expect.poll(() => server.sql("SELECT FROM flow_runs WHERE status NOT IN ('succeeded', 'failed')")).toEqual([]);
  await expect.poll(() => placesOf('')).toEqual(expect.arrayContaining(['/out/v1/traces', '/out/webhook']));
  await readEverything(traces);

  for (const [mark, allowed] of Object.entries(EXCEPTIONS)) expect(placesOf(mark), mark).toEqual(allowed.toSorted());
  expect(placesOf('[masked]')).toEqual(
    expect.arrayContaining(['answer', 'table spans', 'GET /upstreams', 'GET /audit']),
  );
});

it('the answers that idempotency keys held are gone once the keys have expired', async () => {
  const encrypted = () => server.sql(`SELECT FROM flow_runs WHERE state::text LIKE '{"encrypted"%'`);
  expect(await encrypted()).not.toEqual([]);
  await server.sql("UPDATE keyed_calls SET expires_at = now() - interval '1 minute'");
  server = await server.restart();
  await expect.poll(() => server.sql("SELECT FROM keyed_calls WHERE status = 'done'")).toEqual([]);
  expect(await encrypted()).toEqual([]);
  seen.length = 0;
  await readTables();
  expect(placesOf(SENSITIVE)).toEqual([]);
});

it('a masked subject is still one subject, and can be searched for', async () => {
  const input = { through: 'result', spelling: 'plain', padding: 0, phone: '13800138000' };
  await server.execute('node', input, { subject: '13800138000' });
  await server.execute('echo', {}, { subject: '13800138000' });
  const { items } = await ask('GET', '/traces?subject=13800138000');
  expect(items.map(({ subject }) => subject)).toEqual([expect.stringMatching(/^masked_\w+$/), items[0].subject]);
});

it('a typed credential is warned of before it is stored, and survives an edit by someone who cannot see it', async () => {
  const remote = { url: 'https://shop.example/orders?api_key=abcd1234efgh' };
  const draft = { name: 'list_orders', changes: { description: 'Lists orders.', remote } };
  expect((await ask('POST', '/preview', { ...draft, is_new: true })).findings).toContainEqual({
    rule: 'credential',
    field: 'remote',
    detail: 'api_key',
    strong: true,
  });
  expect((await ask('POST', '/skills', draft)).warnings).toEqual([expect.stringContaining('api_key looks like')]);

  const warning = [expect.stringContaining('API_TOKEN looks like a credential')];
  expect(added.warnings).toEqual(warning);
  expect((await ask('GET', '/upstreams')).items[0].problems).toEqual(warning);

  const shown = (await ask('GET', '/skills/http')).definition.remote;
  const edit = (changes) => ask('POST', '/skills/http/versions', { changes });
  expect((await edit({ remote: { ...shown, method: 'POST' } })).detail).toContain('[masked] stands for a credential');
  await ship(server, (await edit({ remote: shown, summary: 'Newer' })).review_id);
});

it('pull gives a typed credential to an author and not to a viewer, and never writes a masked file', async () => {
  async function pulled(role) {
    const dir = makeFolder();
    const { output } = await runCli(['pull', dir], {
      SKILLOPS_URL: server.url,
      SKILLOPS_KEY: (await addKey(server, role)).key,
    });
    const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    return { output, text: files.map((file) => readFileSync(path.join(file.parentPath, file.name), 'utf8')).join() };
  }
  const [author, viewer] = await Promise.all(['author', 'viewer'].map(pulled));
  expect([author.text.includes(TYPED_TOKEN), viewer.text.includes(TYPED)]).toEqual([true, false]);
  expect(viewer.output).toMatch(/http \S+: not written. It holds a credential/);
  expect(author.output).toMatch(/pasted \S+: not written. \S+ holds a secret/);
  expect(author.text + viewer.text).not.toMatch(new RegExp(`(key=|=> ")\\[masked|${SECRET}`));
});
