import { once } from 'node:events';
import { createServer } from 'node:net';
import path from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { context, propagation, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { FRAMEWORKS, functionSnippetsFor } from '@/components/connect/function-snippets';
import { bucketOf, seedOf, sharedSaltOf } from '@/lib/domain/rollout/bucket';
import { run } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { type ModelServer, startModelServer } from '@/lib/testing/model-server';
import { addKey } from '@/lib/testing/people';
import { pythonWith } from '@/lib/testing/python';
import { ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { blocksIn, newNpmProject } from '@/lib/testing/snippets';
import { Functions } from './typescript/dist/functions.js';
import { SkillOps } from './typescript/dist/index.js';
import { withSkillOps } from './typescript/dist/vercel-ai.js';

let server: TestServer;
let model: ModelServer;
let [key, python] = ['', ''];
const clients: SkillOps[] = [];
beforeAll(async () => {
  [server, model, python] = await Promise.all([
    startServer({ skills: {} }),
    startModelServer(),
    pythonWith('./python', '-r', 'python/tests/requirements.txt'),
  ]);
  ({ key } = await addKey(server, 'agent'));
}, 400_000);
afterEach(() => Promise.all(clients.splice(0).map((ops) => ops.close())));
afterAll(() => Promise.all([server.stop(), model.close()]));

const connect = (url = server.url) => clients[clients.push(new SkillOps({ url, key })) - 1];
const get = async (route) => (await server.api('GET', route)).body;
const spansOf = async (id) => (await get(`/traces/${id}`)).spans;
async function releaseFirst(name) {
  await expect.poll(async () => (await get(`/skills/${name}`)).pending).toBeTruthy();
  await ship(server, (await get(`/skills/${name}`)).pending.review_id);
}
async function release(name, changes, options?) {
  await ship(server, (await server.api('POST', `/skills/${name}/versions`, { changes })).body.review_id, options);
  return (await get(`/skills/${name}`)).rollout?.id;
}

it('the client puts every subject in the arm that the server does', async () => {
  const text = (version) => ({ version });
  const subjects = fc.string({ minLength: 1, unit: 'grapheme' });
  await fc.assert(
    fc.asyncProperty(subjects, fc.integer({ min: 0, max: 100 }), fc.boolean(), async (subject, percent, isShared) => {
      const salt = isShared ? sharedSaltOf('其他', 'salt') : 'salt';
      const rollout = { seed: seedOf('f', salt), percent, candidate: text('new') };
      const functions = new Functions();
      await functions.load(async () => ({ functions: [{ name: 'f', stable: text('old'), rollout }] }), 1);
      expect(functions.show('f', { subject }).version).toBe(bucketOf('f', salt, subject) < percent ? 'new' : 'old');
    }),
    { seed: 1 },
  );
});

/** Each subject's model is shown the function, and `converse` does the rest. */
async function talkUntil(ops, name, isDone, converse) {
  let subject = 0;
  await expect
    .poll(
      async () => {
        for (const end = subject + 40; subject < end; subject++)
          await ops.conversation({ subject: `${name}-${subject}` }, async () =>
            converse((await ops.functionTools())[0]),
          );
        return isDone();
      },
      { interval: 500 },
    )
    .toBe(true);
}

describe('a gray release of a description', () => {
  async function start(name) {
    const ops = connect();
    ops.wrap(name, ({ fails }) => fails && Promise.reject(new Error('No.')), { description: 'Old.' });
    await releaseFirst(name);
    const id = await release(name, { description: 'New.' }, { percent: 50 });
    return { ops, rollout: () => get(`/rollouts/${id}`) };
  }

  it('is withdrawn by the guard if its calls fail, and the old text returns', async () => {
    const { ops, rollout } = await start('worse');
    await talkUntil(
      ops,
      'worse',
      async () => (await rollout()).status === 'withdrawn',
      ({ description, execute }) => execute({ fails: description.startsWith('New.') }),
    );
    const { stable, candidate } = await rollout();
    expect([stable.failures, candidate.failures]).toEqual([0, candidate.calls]);
    const subjects = Array.from({ length: 30 }, (_, subject) => ({ subject: `worse-${subject}` }));
    const shown = () => Promise.all(subjects.map((one) => ops.conversation(one, () => ops.functionTools())));
    await expect.poll(async () => JSON.stringify(await shown())).not.toContain('New.');
  });

  it('is proven better if the old one misses more', async () => {
    const { ops, rollout } = await start('better');
    await talkUntil(
      ops,
      'better',
      async () => (await rollout()).proven_better,
      async ({ description, execute }) => {
        if (description.startsWith('New.')) return execute({});
        await ops.route('something else');
        await ops.feedback('wrong_skill', { expect_skill: 'better' });
      },
    );
    expect((await rollout()).selection.candidate.right).toBeGreaterThan(0);
  });
});

describe('the adapter for the Vercel AI SDK', () => {
  const PRIVATE = 'session-token';
  const own = (name, execute = ({ city }, { experimental_context }) => `${city} ${experimental_context.length}`) => ({
    [name]: tool({
      description: 'From the code.',
      inputSchema: z.object({ city: z.string().describe('A city.') }),
      execute,
    }),
  });
  async function ask(ops, tools, trace_id, ...script) {
    model.script = [...script, 'Done.'];
    const chat = createOpenAICompatible({ name: 'scripted', baseURL: model.url })('scripted');
    await ops.conversation({ trace_id }, () =>
      generateText({ model: chat, prompt: 'Go.', tools, experimental_context: PRIVATE, stopWhen: stepCountIs(5) }),
    );
    return model.chats.at(-1);
  }

  it('proposes a tool, shows each conversation its own version, and logs that version', async () => {
    const ops = connect();
    const tools = await withSkillOps(ops, own('find_city'), { fields: { read_only: true } });
    expect((await ask(ops, tools, 'unreleased')).tools[0].function.description).toBe('From the code.');
    await releaseFirst('find_city');
    const parameters = { type: 'object', properties: { city: { type: 'integer', description: 'Its name.' } } };
    await release('find_city', { description: 'Improved.', parameters }, { percent: 50 });
    const traces = {};
    for (let n = 0; Object.keys(traces).length < 2; n++)
      traces[(await get(`/skills/find_city?subject=v${n}`)).version] = `v${n}`;
    const [[, stable], [next, candidate]] = Object.entries(traces).sort();
    await expect
      .poll(async () => (await ask(ops, tools, candidate)).tools[0].function.description)
      .toMatch(/^Improved/);

    const calls = [{ city: 7 }, { city: 'Oslo' }].map((input) => ['find_city', input]);
    expect((await ask(ops, tools, candidate, ...calls)).tools[0].function).toMatchObject({
      description: 'Improved.\nRead-only.',
      parameters: { properties: { city: { type: 'string', description: 'Its name.' } }, required: ['city'] },
    });
    expect((await ask(ops, tools, stable, calls[1])).tools[0].function.description).toMatch(/^From the code/);
    await ops.close();
    const spans = [...(await spansOf(candidate)), ...(await spansOf(stable))];
    expect(spans).toMatchObject([
      { version: next, arm: 'candidate', error_code: 'INVALID_PARAMS' },
      { version: next, arm: 'candidate', input: { city: 'Oslo' }, output: 'Oslo 13' },
      { version: '1.0.0', arm: 'stable', ok: true },
    ]);
    expect(JSON.stringify([spans, await get('/skills/find_city')])).not.toContain(PRIVATE);
  });

  it('leaves out a tool that is switched off, and refuses its call', async () => {
    const ops = connect();
    const tools = await withSkillOps(ops, { ...own('stopped'), ...own('running') });
    await releaseFirst('stopped');
    await server.api('PATCH', '/skills/stopped', { enabled: false });
    await expect.poll(() => Object.keys(tools)).toEqual(['running']);
    const { tools: offered, messages } = await ask(ops, tools, 'off', ['stopped', { city: 'Oslo' }]);
    expect([offered.length, messages.at(-1).content]).toEqual([1, expect.stringMatching(/switched off|unavailable/)]);
    expect(() => tools.stopped.execute({ city: 'Oslo' }, {})).toThrow('switched off');
  });

  it('counts a call once if its span is exported too', async () => {
    const ops = connect();
    const exporter = new OTLPTraceExporter({
      url: `${server.url}/v1/traces`,
      headers: (await addKey(server, 'agent')).headers,
    });
    const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
    provider.register();
    onTestFinished(() => {
      for (const api of [context, propagation, trace]) api.disable();
    });
    model.script = [['traced', { city: 'Oslo' }], 'Done.'];
    const traceId = await provider.getTracer('agent').startActiveSpan('request', async (span) => {
      await generateText({
        model: createOpenAICompatible({ name: 'scripted', baseURL: model.url })('scripted'),
        prompt: 'Where is Oslo?',
        tools: await withSkillOps(
          ops,
          own('traced', () => 'North.'),
        ),
        experimental_telemetry: { isEnabled: true },
      });
      return span.spanContext().traceId;
    });
    await Promise.all([ops.close(), provider.shutdown()]);
    expect((await get('/traces?skill=traced')).items).toHaveLength(1);
    expect(await spansOf(traceId)).toMatchObject([{ skill: 'traced', query: 'Where is Oslo?' }]);
  });

  it('logs a tool that streams, under streamText', async () => {
    const ops = connect();
    const tools = await withSkillOps(
      ops,
      own('streams', async function* () {
        yield* ['early', 'last'];
      }),
    );
    const chunks = [
      { type: 'tool-call', toolCallId: '1', toolName: 'streams', input: '{"city": "Oslo"}' },
      { type: 'finish', finishReason: { unified: 'tool-calls' }, usage: { inputTokens: {}, outputTokens: {} } },
    ];
    const chat = new MockLanguageModelV3({ doStream: async () => ({ stream: simulateReadableStream({ chunks }) }) });
    // A web handler returns the stream, and it is read outside the conversation.
    const result = ops.conversation({ trace_id: 'streamed' }, () => streamText({ model: chat, prompt: 'Go.', tools }));
    await result.consumeStream();
    await ops.close();
    expect(await spansOf('streamed')).toMatchObject([{ input: { city: 'Oslo' }, output: 'last' }]);
  });
});

it('a new process shows the released text at once, and so does the list from the server', async () => {
  const ops = connect();
  ops.wrap('find_city', () => 'found');
  await ops.conversation({ trace_id: 'listed' }, async () => {
    await (await ops.tools()).find(({ name }) => name === 'find_city').execute({});
    expect((await ops.functionTools())[0].description).toContain('Read-only.');
  });
  await ops.close();
  expect(await spansOf('listed')).toMatchObject([{ version: (await get('/skills/find_city?subject=listed')).version }]);
});

it('while SkillOps hangs, the local text holds after one short wait', async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket)).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const ops = connect(`http://127.0.0.1:${silent.address().port}`);
  ops.wrap('echo', (input) => input, { description: 'Local.' });
  expect(await ops.functionTools()).toMatchObject([{ description: 'Local.' }]);
  // The first request has not timed out, and the second list comes before any timer.
  expect(sockets).toHaveLength(1);
  const later = new Promise((resolve) => setImmediate(resolve, 'waited'));
  expect(await Promise.race([ops.functionTools(), later])).toMatchObject([{ description: 'Local.' }]);
  silent.close();
  for (const socket of sockets) socket.destroy();
});

describe('as it is pasted', () => {
  async function shell(script, cwd) {
    const env = {
      ...process.env,
      PATH: [path.dirname(python), process.env.PATH].join(path.delimiter),
      npm_config_offline: 'true',
      OPENAI_BASE_URL: model.url,
      OPENAI_AGENTS_DISABLE_TRACING: '1',
      LANGSMITH_TRACING: 'false',
      SKILLOPS_URL: server.url,
      SKILLOPS_KEY: key,
    };
    return (await run('sh', ['-ec', script], { cwd, env })).stdout;
  }

  it("the manual's first example proposes its function, and later prints the released description", async () => {
    const project = makeFolder({ 'agent.py': blocksIn('functions.md', 'python')[0] });
    expect(await shell('python agent.py', project)).toContain("today's weather");
    await releaseFirst('get_weather');
    await release('get_weather', { description: 'Is released.' });
    expect(await shell('python agent.py', project)).toContain('Is released.');
  });

  it.each(Object.keys(FRAMEWORKS))("Connect's snippet for %s shows the released text and logs it", async (name) => {
    const [install, program, start] = functionSnippetsFor(server.url, key)[name];
    const project = name === 'vercel_ai' ? newNpmProject(install.code) : makeFolder();
    writeFiles(project, { [program.label]: program.code });
    model.script = [['get_weather', { city: 'Oslo' }], 'It is sunny.'];
    const from = new Date().toISOString();
    expect(await shell(start.code, project)).toContain('It is sunny');
    expect(model.chats.at(-1).tools[0].function.description).toMatch(/^Is released/);
    expect((await get(`/traces?from=${from}`)).items).toMatchObject([
      { skill: 'get_weather', ok: true, subject: 'customer-42', version: '1.0.1' },
    ]);
  });
});
