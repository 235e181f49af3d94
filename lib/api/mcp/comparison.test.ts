// Sends the same requests to a real MCP server directly and through SkillOps, and compares the answers.

import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { makeFolder } from '@/lib/testing/files';
import { connectClient, ERAS, heardBy, subscribe } from '@/lib/testing/mcp-clients';
import { pythonWith } from '@/lib/testing/python';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';

const ENVELOPE = ['skill', 'version', 'trace_id', 'span_id', 'latency_ms', 'fallback', 'replayed', 'error', 'warnings'];
const byName = (a, b) => (a.name < b.name ? -1 : 1);
function dropMeta(result, isDropped) {
  const kept = Object.entries(result._meta ?? {}).filter(([key]) => !isDropped(key));
  result._meta = kept.length ? Object.fromEntries(kept) : undefined;
}
function dropKeys(value, keys) {
  if (typeof value !== 'object' || !value) return;
  for (const key of keys) delete value[key];
  for (const inner of Object.values(value)) dropKeys(inner, keys);
}

/** Every intended difference. Each function removes its own from the two answers. docs/mcp-content.md has the same list. */
const DIFFERENCES = {
  "A result's _meta gains the envelope": (_, through) => dropMeta(through, (key) => ENVELOPE.includes(key)),
  'The server has another name, and its answers are private to a key': (...both) => {
    for (const one of both) {
      dropMeta(one, (key) => key === 'io.modelcontextprotocol/serverInfo');
      delete one.cacheScope;
      one.ttlMs ||= undefined;
    }
  },
  'A tool that needs elicitation or sampling is listed for every client': (_, through) => {
    through.tools &&= through.tools.filter(({ name }) => !/^trigger-(url-)?(elicitation|sampling)/.test(name));
  },
  'Tools and prompts are in order of name': (...both) => {
    for (const one of both) (one.tools ?? one.prompts)?.sort(byName);
  },
  "SkillOps's own template comes first": (_, through) => {
    if (through.resourceTemplates) expect(through.resourceTemplates.shift().name).toBe('skill_file');
  },
  'A description gains lines, such as whether the tool writes': (direct, through) =>
    through.tools?.forEach((tool, at) => {
      const own = direct.tools[at].description.trim();
      if (tool.description.startsWith(`${own}\n`)) tool.description = direct.tools[at].description;
    }),
  'A title and the hints that a server leaves out are filled in, and a read is idempotent': (direct) => {
    for (const tool of direct.tools ?? []) {
      const { readOnlyHint = false, idempotentHint = false, title } = tool.annotations ?? {};
      const filled = { readOnlyHint, idempotentHint: readOnlyHint || idempotentHint };
      tool.annotations = { destructiveHint: !readOnlyHint, ...tool.annotations, ...filled };
      tool.title ??= title;
    }
  },
  'Schemas are in the 2020-12 dialect, and no tool needs a task': (...both) => {
    for (const one of both) dropKeys(one.tools, ['$schema', 'execution']);
  },
  'An empty list of arguments is left out': (direct) => {
    for (const prompt of direct.prompts ?? []) if (!prompt.arguments?.length) delete prompt.arguments;
  },
  'A resource that is not found has the code of the current era': (direct) => {
    if (direct.code === -32002) direct.code = -32602;
  },
};

const folder = realpathSync(makeFolder({ 'notes/hello.txt': 'hello\n你好\n', 'dot.png': 'not really a picture' }));
const official = (name, ...args) => [
  process.execPath,
  packagePath(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args,
];
const call = (name, input = {}) => ['callTool', { name, arguments: input }];
const read = (uri) => ['readResource', { uri }];
const prompt = (name, input?) => ['getPrompt', { name, arguments: input }];
const complete = (ref, name, value, known?) => [
  'complete',
  { ref, argument: { name, value }, context: known && { arguments: known } },
];
const LISTS = [['listPrompts'], ['listResources'], ['listResourceTemplates']];
const TEAM_PROMPT = { type: 'ref/prompt', name: 'completable-prompt' };

let pythonUrl: string;
const SERVERS = {
  everything: {
    address: () => ({ command: official('everything'), sessions: 'per_subject' }),
    requests: [
      ...LISTS,
      call('echo', { message: 'héllo' }),
      call('get-sum', { a: 1, b: 2.5 }),
      call('get-tiny-image'),
      call('get-annotated-message', { messageType: 'error', includeImage: true }),
      call('get-structured-content', { location: 'Chicago' }),
      call('get-resource-links', { count: 3 }),
      call('get-resource-reference', { resourceType: 'Text', resourceId: 2 }),
      call('get-resource-reference', { resourceId: -1 }),
      call('gzip-file-as-resource', { name: 'a.gz', data: 'data:text/plain,hello' }),
      read('demo://resource/session/a.gz'),
      read('demo://resource/static/document/architecture.md'),
      read('demo://resource/dynamic/text/2'),
      read('demo://nothing'),
      prompt('simple-prompt'),
      prompt('args-prompt', { city: 'Oslo' }),
      prompt('args-prompt', { city: 'Austin', state: 'Texas' }),
      prompt('resource-prompt', { resourceType: 'Text', resourceId: '1' }),
      complete(TEAM_PROMPT, 'department', 'E'),
      complete(TEAM_PROMPT, 'name', '', { department: 'Sales' }),
      complete({ type: 'ref/resource', uri: 'demo://resource/dynamic/text/{resourceId}' }, 'resourceId', '1'),
    ],
  },
  filesystem: {
    address: () => ({ command: official('filesystem', folder) }),
    requests: [
      call('read_text_file', { path: path.join(folder, 'notes/hello.txt') }),
      call('read_media_file', { path: path.join(folder, 'dot.png') }),
      call('read_text_file', { path: path.join(folder, 'missing.txt') }),
      call('write_file', { path: path.join(folder, 'new.txt'), content: 'new' }),
      call('directory_tree', { path: folder }),
    ],
  },
  memory: {
    address: () => ({ command: ['env', `MEMORY_FILE_PATH=${makeFolder()}/graph.jsonl`, ...official('memory')] }),
    requests: [
      ['listResources'],
      call('create_entities', { entities: [{ name: 'lamp', entityType: 'thing', observations: ['is lit'] }] }),
      call('add_observations', { observations: [{ entityName: 'rug', contents: ['is red'] }] }),
      call('read_graph'),
      read('memory://knowledge-graph'),
      call('delete_entities', { entityNames: ['lamp'] }),
    ],
  },
  python: {
    address: () => ({ url: pythonUrl }),
    requests: [
      ...LISTS,
      call('find_book', { title: 'Emma' }),
      call('find_book', { title: 'Ulysses' }),
      call('list_years'),
      call('show_cover'),
      prompt('review', { title: 'Emma' }),
      prompt('review', { title: '{{tone}}', tone: 'harsh' }),
      read('library://hours'),
      read('library://books/Emma'),
      read('library://nothing'),
      complete({ type: 'ref/prompt', name: 'review' }, 'title', 'P'),
    ],
  },
};

let server: TestServer;
let python: ReturnType<typeof spawnOwned>;
const keys = {};
beforeAll(async () => {
  const program = await pythonWith('-r', 'python/tests/requirements.txt');
  python = spawnOwned(program, [packagePath('lib/api/mcp/fixtures/library.py')], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [started, [port]] = await Promise.all([startServer({ skills: {} }), once(python.stdout, 'data')]);
  [server, pythonUrl] = [started, `http://127.0.0.1:${String(port).trim()}/mcp`];
  for (const [name, { address }] of Object.entries(SERVERS)) {
    await ship(server, (await server.api('POST', '/upstreams', { name, ...address() })).body.reviews[0].id);
    keys[name] = (await server.api('POST', '/keys', { name, role: 'agent', groups: [name] })).body.key;
  }
}, 120_000);
afterAll(async () => {
  killOwned(python);
  await server.stop();
});

/** The `everything` server writes the time of day into some texts. */
async function answerOf(client, method, params) {
  const answer = await client[method](params).catch(({ code, message, data }) => ({ code, message, data }));
  return JSON.parse(JSON.stringify(answer).replace(/\d+:\d\d:\d\d(\s[AP]M)?/g, 'TIME'));
}

describe.each(ERAS)('a %s client gets the same answers', (era) => {
  it.each(Object.keys(SERVERS))('from the %s server', { timeout: 60_000 }, async (name) => {
    const { address, requests } = SERVERS[name];
    const clients = await Promise.all([
      connectClient(era, address()),
      connectClient(era, { url: `${server.url}/mcp`, headers: { authorization: `Bearer ${keys[name]}` } }),
    ]);
    try {
      expect(clients[1].getInstructions()).toBe(clients[0].getInstructions()?.trim());
      for (const [method, params] of [['listTools'], ...requests]) {
        const [direct, through] = await Promise.all(clients.map((client) => answerOf(client, method, params)));
        for (const remove of Object.values(DIFFERENCES)) remove(direct, through);
        expect.soft(through, `${method} ${JSON.stringify(params)}`).toEqual(direct);
      }
    } finally {
      await Promise.all(clients.map((client) => client.close()));
    }
  });
});

it('leaves nothing out, and finds no change when it reads the servers again', async () => {
  for (const name of ['everything', 'python'])
    expect((await server.api('POST', `/upstreams/${name}/check`)).body.reviews).toEqual([]);
  expect((await server.api('GET', '/upstreams')).body.items.flatMap(({ problems }) => problems)).toEqual([]);
});

it.each(ERAS)('keeps a resource and its updates within the session of one %s client', async (era) => {
  const connect = (subject) =>
    connectClient(era, {
      url: `${server.url}/mcp`,
      headers: { authorization: `Bearer ${keys.everything}`, 'skillops-subject': subject },
    });
  const clients = await Promise.all([connect('one'), connect('two')]);
  const [one, two] = clients;
  const heard = clients.map(heardBy);
  const watched = 'demo://resource/dynamic/text/1';
  if (era === 'current') for (const client of clients) await client.listen({ resourcesListChanged: true });
  await Promise.all(clients.map((client) => subscribe(client, watched)));
  const gzip = { name: 'gzip-file-as-resource', arguments: { name: `${era}.gz`, data: 'data:text/plain,mine' } };
  const [{ uri }] = (await one.callTool(gzip)).content;
  expect((await one.readResource({ uri })).contents[0].blob).toBeTruthy();
  await expect(two.readResource({ uri })).rejects.toMatchObject({ code: -32602 });

  const toggle = () => one.callTool({ name: 'toggle-subscriber-updates' });
  await toggle();
  await expect.poll(() => heard[0]).toEqual(expect.arrayContaining(['resources/list_changed', watched]));
  await toggle();
  expect(heard[1]).toEqual([]);
  await Promise.all(clients.map((client) => client.close()));
});
