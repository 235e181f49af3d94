// Runs the manual's examples, with the real frameworks and exporters, against an empty install.

import { afterAll, beforeAll, expect, it } from 'vitest';
import { otelVariablesFor, setupFor } from '@/components/connect/opentelemetry-snippets';
import { run } from '@/lib/testing/cli';
import { writeFiles } from '@/lib/testing/files';
import { startModelServer } from '@/lib/testing/model-server';
import { addKey } from '@/lib/testing/people';
import { pythonWith } from '@/lib/testing/python';
import { startServer, type TestServer } from '@/lib/testing/server';
import { blocksIn, newNpmProject } from '@/lib/testing/snippets';

const [[variables], [pydanticAgent], [aiSdkAgent]] = ['sh', 'python', 'js'].map((language) =>
  blocksIn('opentelemetry.md', language),
);
let server: TestServer;
let python: string;
beforeAll(async () => {
  [server, python] = await Promise.all([
    startServer({ skills: {} }),
    pythonWith('./python', '-r', 'python/tests/requirements.txt'),
  ]);
}, 400_000);
afterAll(() => server.stop());

async function runAgent(command, skill, { cwd, ...env }) {
  const { key } = await addKey(server, 'agent');
  const script = `${variables.replace('http://localhost:3000', server.url)}exec "$@"`;
  await run('sh', ['-c', script, 'sh', ...command], { cwd, env: { PATH: process.env.PATH, KEY: key, ...env } });
  const { items } = (await server.api('GET', `/traces?skill=${skill}`)).body;
  expect(items).toHaveLength(1);
  expect(JSON.stringify(await server.sql('SELECT * FROM spans'))).not.toContain('sailors');
  const tools = (await server.api('GET', '/seen-tools')).body.items;
  const { spans } = (await server.api('GET', `/traces/${items[0].trace_id}`)).body;
  return { spans, tool: tools.find(({ name }) => name === skill) };
}

const SCHEMA = { inferred: false, parameters: { required: ['harbour'], properties: { harbour: { type: 'string' } } } };

it('Pydantic AI', async () => {
  expect(await runAgent([python, '-c', pydanticAgent], 'get_tide', { cwd: server.dataDir })).toMatchObject({
    spans: [
      {
        ok: true,
        input: { harbour: expect.any(String) },
        output: { high: '14:05' },
        query: 'When is high tide in Bergen?',
      },
    ],
    tool: { ...SCHEMA, description: 'Use for the time of the next high tide in a harbour.' },
  });
});

it('the Vercel AI SDK', async () => {
  const [model, cwd] = [await startModelServer(), newNpmProject(aiSdkAgent)];
  model.script = [['get_wind', { harbour: 'Bergen' }], 'Twelve knots.'];
  writeFiles(cwd, { 'agent.mjs': aiSdkAgent });
  const result = await runAgent([process.execPath, 'agent.mjs'], 'get_wind', { cwd, MODEL_URL: model.url }).finally(
    model.close,
  );
  expect(result).toMatchObject({
    spans: [
      {
        input: { harbour: 'Bergen' },
        output: { knots: 12 },
        query: 'How windy is it in Bergen?',
        user: 'user-7',
        subject: 'chat-1',
      },
    ],
    tool: { ...SCHEMA, description: 'Use for the wind in a harbour.' },
  });
});

it('the Connect page shows the lines of the manual', () => {
  const { pydantic, ai, openinference } = setupFor('', '');
  expect(variables).toContain(otelVariablesFor('http://localhost:3000', '$KEY'));
  expect(pydanticAgent).toContain(pydantic[1].code);
  expect(aiSdkAgent.split('\n')).toEqual(expect.arrayContaining(ai[1].code.split('\n')));
  expect(blocksIn('opentelemetry.md', 'sh')).toContain(`${openinference[0].code}\n`);
});
