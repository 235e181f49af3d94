import { existsSync } from 'node:fs';
import path from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { makeFolder } from '@/lib/testing/files';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

let server: TestServer;
beforeAll(async () => {
  const parameters = { id: { type: 'string', required: true } };
  server = await startServer({
    skills: { ...skillFiles('query_order', { parameters, tags: ['shop'] }, ECHO), ...skillFiles('查订单') },
  });
});
afterAll(() => server.stop());

const zip = (files) =>
  Buffer.from(
    zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])), { level: 1 }),
  );
const upload = async (bytes, more?) =>
  (await server.api('POST', '/import', { content: Buffer.from(bytes).toString('base64'), ...more })).body;

it('previews a zip, then proposes it as one review, and runs none of its code', async () => {
  const mark = path.join(makeFolder(), 'ran');
  const bytes = zip({
    ...skillFiles('one', {}, ECHO),
    ...skillFiles('二', {}, `open(${JSON.stringify(mark)}, "w")\ndef run(params): return 2`),
    '__MACOSX/one/._SKILL.md': 'x',
    'skills.yaml': 'skills: [{ module: old, class_name: Old }]',
    'old.py': `open(${JSON.stringify(mark)}, "w")\nclass Old: pass`,
  });
  expect(await upload(bytes, { preview: true })).toMatchObject({
    skills: [{ name: 'one', change: 'new' }, { name: '二' }],
    problems: [{ file: 'skills.yaml', message: expect.stringContaining('never run') }],
    review_id: null,
  });
  expect((await server.api('GET', '/skills/one')).status).toBe(404);
  const { review_id } = await upload(bytes);
  expect(existsSync(mark)).toBe(false);
  await ship(server, review_id);
  expect((await server.execute('one', { a: 1 })).data).toEqual({ a: 1 });
});

it.each([
  ['a path that climbs', () => zip({ '../out/SKILL.md': 'x' }), /outside its folder/],
  ['an absolute path', () => zip({ '/out/SKILL.md': 'x' }), /outside its folder/],
  ['a link', () => zipSync({ link: [Buffer.from('..'), { os: 3, attrs: 0o120777 * 2 ** 16 }] }), /is a link/],
  ['a size past the limit', () => declaring(2 ** 30), /128 MB at most/],
  ['a size that is untrue', () => declaring(10), /too many bytes/],
  ['half a zip', () => zip({ a: 'b' }).subarray(0, 40), /zip cannot be read/],
  ['a document in UTF-16', () => Buffer.from('\uFEFFopenapi: 3.0.3', 'utf16le'), /save it as UTF-8/],
  ['other text', () => 'name,description', /neither a zip nor JSON/],
])('refuses %s', async (_, bytes, cause) => {
  expect((await upload(bytes())).detail).toMatch(cause);
});

it('warns that a zip without the folder has lost the name of its skill', async () => {
  const problemsOf = async (keys) =>
    (await upload(zip({ 'SKILL.md': `---\ndescription: Lamps.\n${keys}\n---\nBody.` }), { preview: true })).problems;
  expect(await problemsOf('')).toMatchObject([{ message: expect.stringContaining('so it is named skills') }]);
  expect(await problemsOf('name: lamps')).toEqual([]);
});

function declaring(size) {
  const bytes = zip({ big: 'x'.repeat(100_000) });
  bytes.writeUInt32LE(size, bytes.indexOf('PK\x01\x02') + 24);
  return bytes;
}

it("takes each provider's tools as skills that run elsewhere, and leaves a known skill its code", async () => {
  const schema = { type: 'object', properties: { city: { type: 'string' } } };
  const tools = [
    {
      type: 'function',
      function: { name: 'get_weather', description: 'Use for the weather forecast.', parameters: schema },
    },
    { name: 'get_tide', description: 'Use for tides.', input_schema: schema },
    { name: 'query_order', description: 'Use for an order.', inputSchema: schema },
    { type: 'web_search' },
  ];
  const imported = await upload(`\uFEFF${JSON.stringify({ tools })}\r\n`);
  expect(imported).toMatchObject({
    skills: [{ kind: 'external' }, { kind: 'external' }, { kind: 'code', change: 'changed' }],
    problems: [{ file: 'tools[3]' }],
  });
  expect((await server.api('GET', '/switches')).body.disabled).toEqual([]);
  await ship(server, imported.review_id);
  expect((await server.api('POST', '/route', { query: 'weather forecast' })).body.candidates[0].name).toBe(
    'get_weather',
  );
  expect((await server.execute('get_weather')).error.code).toBe('RUNS_ELSEWHERE');
  expect((await server.execute('query_order', { city: 'x' })).data).toEqual({ city: 'x' });
});

it('exports folders that the specification allows, which import as the same skills', async () => {
  const { content } = (await server.api('GET', '/export?format=agent_skills')).body;
  const pages = Object.entries(unzipSync(Buffer.from(content, 'base64'))).filter(([name]) => name.endsWith('SKILL.md'));
  expect(pages).toHaveLength(6);
  for (const [file, bytes] of pages) {
    const { name, ...rest } = parse(Buffer.from(bytes).toString().split('---\n')[1]);
    expect(`${name}/SKILL.md`).toBe(file);
    expect(name).toMatch(/^[a-z0-9]+(-[a-z0-9]+)*$/);
    expect(Object.keys(rest)).toEqual(['description', 'metadata']);
  }
  const again = await upload(Buffer.from(content, 'base64'), { preview: true });
  expect(again.skills.filter(({ change }) => change !== 'same')).toEqual([]);
  expect(again.skills).toHaveLength(6);
});

it('exports a tool under an alias that calls the skill', async () => {
  const [{ function: tool }] = JSON.parse((await server.api('GET', '/export?format=openai&skill=查订单')).body.content);
  expect((await upload(JSON.stringify(tool), { preview: true })).skills).toMatchObject([
    { name: '查订单', change: 'same' },
  ]);
  expect(tool.name).toMatch(/^\w{1,64}$/);
  expect(await server.execute(tool.name)).toMatchObject({ ok: true, skill: '查订单' });
});

it("takes Gemini's declarations, and keeps OpenAI's strict mode", async () => {
  const closed = {
    type: 'object',
    properties: { id: { type: 'string' } },
    required: ['id'],
    additionalProperties: false,
  };
  const upper = { type: 'OBJECT', properties: { $top: { type: 'ARRAY', items: { type: 'STRING' }, nullable: true } } };
  const tools = [
    { functionDeclarations: [{ name: 'dim', description: 'Dim.', parameters: upper }] },
    { function_declarations: [{ name: 'lock', description: 'Lock.', parametersJsonSchema: closed }] },
    { type: 'function', function: { name: 'pay', description: 'Pay.', parameters: closed, strict: true } },
  ];
  const imported = await upload(JSON.stringify({ tools }));
  expect(imported.problems).toEqual([]);
  await ship(server, imported.review_id);
  const exported = async (skill, format = 'openai') =>
    JSON.parse((await server.api('GET', `/export?format=${format}&skill=${skill}`)).body.content)[0];
  const [dim, lock, pay] = await Promise.all(['dim', 'lock', 'pay'].map((name) => exported(name)));
  expect(dim.function.parameters.properties).toEqual({ $top: { type: ['array', 'null'], items: { type: 'string' } } });
  expect([lock.function.parameters, pay.function.parameters, pay.function.strict]).toEqual([closed, closed, true]);
  expect((await upload(JSON.stringify(pay), { preview: true })).skills).toMatchObject([{ change: 'same' }]);

  const edited = await exported('dim', 'gemini');
  edited.parametersJsonSchema.properties.room = { type: 'string' };
  await ship(server, (await upload(JSON.stringify(edited))).review_id);
  expect(Object.keys((await exported('dim')).function.parameters.properties)).toEqual(['$top', 'room']);
});
