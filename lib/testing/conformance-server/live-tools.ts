// Tools for the tests of progress, cancelling and questions.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inputRequired, specTypeSchemas, UrlElicitationRequiredError } from '@modelcontextprotocol/server';
import { form, roots, sample, text } from './questions';
import { asking, says, type ToolCall, type ToolHandler, taskStore } from './tools';

/** What the tools have noticed, for a test in the same process. */
export const seen: string[] = [];

const PAGE = { mode: 'url', message: 'Sign in.', url: 'https://shop.example/in' } as const;
const nameForm = ({ input }: ToolCall) => form(String(input.say), { name: { type: 'string' } });

async function report({ input, request }: ToolCall, total: number): Promise<void> {
  const progressToken = request._meta?.progressToken ?? '';
  const message = input.say as string | undefined;
  for (let progress = 1; progress <= total; progress++)
    await request.notify({ method: 'notifications/progress', params: { progressToken, progress, total, message } });
}

const hangs: ToolHandler = async ({ input, request }) => {
  seen.push(`began ${input.as}`);
  await once(request.signal, 'abort');
  seen.push(`stopped ${input.as}`);
  return says();
};

export const LIVE_TOOLS: Record<string, ToolHandler> = {
  hangs,
  write_hangs: hangs,
  capabilities: ({ server }) => says(text(JSON.stringify(server.getClientCapabilities()))),
  async reports(call) {
    await report(call, 2);
    for (const level of ['info', 'error'] as const) await call.request.log(level, `${level} ${call.input.say}`);
    return says(text('Done.'));
  },
  async plods({ request: { _meta, notify } }) {
    seen.push('plods');
    for (let progress = 1; progress <= 8; progress++) {
      await notify({
        method: 'notifications/progress',
        params: { progressToken: _meta?.progressToken ?? '', progress },
      });
      await sleep(120);
    }
    return says(text('Done.'));
  },
  async task(call) {
    const created = await call.tasks.create(call.context, { pollIntervalMs: 50 });
    const task = taskStore.handle(created.taskId);
    seen.push(`began ${call.input.as}`);
    task.signal.addEventListener('abort', () => seen.push(`stopped ${call.input.as}`));
    if (call.input.as === 'asks')
      void task
        .requireInput({ name: nameForm(call) })
        .then((given) => task.complete(says(text(JSON.stringify(given)))));
    return created;
  },
  floods: (call) => report(call, 1000).then(() => says(text('Done.'))),
  asks: asking((call) => ({ name: nameForm(call) })),
  flaky: asking((call) => {
    if (call.input.breaks) throw new Error('It is broken.');
    return { name: nameForm(call) };
  }),
  asks_all: asking((call) => ({
    name: nameForm(call),
    page: inputRequired.elicitUrl(PAGE),
    capital: sample('What is the capital of France?'),
    roots,
  })),
  async asks_regardless(call) {
    const question = { ...nameForm(call) };
    return says(text(await call.request.send(question, specTypeSchemas.ElicitResult).then(JSON.stringify, String)));
  },
  needs_page({ input }) {
    if (seen.includes(`sent ${input.as}`)) return says(text('Signed in.'));
    seen.push(`sent ${input.as}`);
    throw new UrlElicitationRequiredError([{ ...PAGE, elicitationId: 'one' }]);
  },
};
