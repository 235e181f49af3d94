// A tool can demand to be run as a task. SkillOps starts the task and waits, so its caller sees a plain call.

import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type Client,
  ProtocolError,
  ProtocolErrorCode,
  type RequestOptions,
  specTypeSchemas,
} from '@modelcontextprotocol/client';
import { TASKS_EXTENSION_ID } from '@modelcontextprotocol/client/ext/tasks';
import { z } from 'zod';
import type { Question } from '@/lib/domain/call/mcp-client';
import { succeeds, withTimeout } from '@/lib/util/async';
import { messageOf } from '@/lib/util/errors';
import { UnreadableAnswer } from './limits';
import type { McpLink } from './link';
import type { TaskChannel } from './relay';
import { isMalformed } from './results';

const MIN_POLL_MS = 250;
const MAX_POLL_MS = 2000;
const RUNNING = /^(working|input_required)$/;
const anyResult = z.looseObject({});
const taskSchema = z.object({
  taskId: z.string(),
  status: z.string(),
  statusMessage: z.string().nullish(),
  pollInterval: z.number().nullish(),
  // The rest are of 2026-07-28.
  pollIntervalMs: z.number().nullish(),
  inputRequests: z.record(z.string(), z.custom<Question>()).nullish(),
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string() }).nullish(),
});
type UpstreamTask = z.infer<typeof taskSchema>;
type ToolCallParams = CallToolRequest['params'];

function untilNextPoll({ pollInterval, pollIntervalMs }: UpstreamTask, signal?: AbortSignal): Promise<void> {
  const asked = pollIntervalMs ?? pollInterval ?? 1000;
  return sleep(Math.min(Math.max(asked, MIN_POLL_MS), MAX_POLL_MS), undefined, { signal });
}

/**
 * The task has begun, so the error of a request about it must not be read as "nothing was run". It is not kept as the
 * cause, because a lost session or a refused token would start the task again.
 */
function lostTask(error: unknown): Error {
  const why = isMalformed(error) ? 'Its answer is not valid MCP.' : messageOf(error);
  const message = `The MCP server began the task, and could not be asked for its result: ${why}`;
  return Object.assign(new Error(message), { code: 'ECONNRESET' });
}

/** Sends a request about a task. Only `tasks/result` can answer with the tool's own error. */
const askAbout =
  (client: Client, { taskId }: UpstreamTask, options: RequestOptions, _meta?: ToolCallParams['_meta']) =>
  (method: string, more: object = {}, signal = options.signal) =>
    client.request({ method, params: { taskId, _meta, ...more } }, anyResult, { ...options, signal }).catch((error) => {
      throw method === 'tasks/result' && error instanceof ProtocolError ? error : lostTask(error);
    });

/** The call's own signal may have aborted, so this request gets another. */
const cancel = (send: ReturnType<typeof askAbout>): void =>
  void succeeds(send('tasks/cancel', {}, AbortSignal.timeout(5000)));

async function runLegacyTask(
  client: Client,
  params: ToolCallParams,
  options: RequestOptions,
  channel: TaskChannel,
): Promise<unknown> {
  const start = { method: 'tools/call', params: { ...params, task: {} } };
  const { task } = await client.request(start, z.object({ task: taskSchema }), options);
  const send = askAbout(client, task, options);
  const ended = new AbortController();
  async function poll(): Promise<void> {
    for (let latest = task; RUNNING.test(latest.status); ) {
      channel.report(latest.statusMessage);
      await untilNextPoll(latest, ended.signal);
      latest = taskSchema.parse(await send('tasks/get', {}, ended.signal));
    }
  }
  void succeeds(poll());
  try {
    // The server answers this when the task has ended, and sends the task's questions in the meantime.
    return await send('tasks/result');
  } catch (error) {
    cancel(send);
    throw error;
  } finally {
    ended.abort();
  }
}

async function runTask(
  client: Client,
  params: ToolCallParams,
  options: RequestOptions,
  channel: TaskChannel,
): Promise<unknown> {
  const declared = params._meta?.[CLIENT_CAPABILITIES_META_KEY];
  const _meta = { [CLIENT_CAPABILITIES_META_KEY]: { ...Object(declared), extensions: { [TASKS_EXTENSION_ID]: {} } } };
  const start = { method: 'tools/call', params: { ...params, _meta: { ...params._meta, ..._meta } } };
  const started = await client.request(start, anyResult, options);
  if (started.resultType !== 'task') return started;
  let task = taskSchema.parse(started);
  const send = askAbout(client, task, options, _meta);
  const answered = new Set<string>();
  try {
    do {
      channel.report(task.statusMessage);
      // A poll may still list a question whose answer has been sent.
      const questions = Object.entries(task.inputRequests ?? {}).filter(([key]) => !answered.has(key));
      for (const [key] of questions) answered.add(key);
      if (questions.length)
        await send('tasks/update', { inputResponses: await channel.ask(Object.fromEntries(questions)) });
      await untilNextPoll(task, options.signal);
      task = taskSchema.parse(await send('tasks/get'));
    } while (RUNNING.test(task.status));
  } catch (error) {
    cancel(send);
    throw error;
  }
  if (task.status === 'completed') return task.result;
  const { code = ProtocolErrorCode.InternalError, message = `The task was ${task.status}.` } = task.error ?? {};
  throw new ProtocolError(code, message);
}

/** In 2026-07-28 a list does not mark such a tool. It refuses a call that does not offer to follow a task. */
const demandsTask = (error: unknown): boolean =>
  error instanceof ProtocolError &&
  error.code === ProtocolErrorCode.MissingRequiredClientCapability &&
  Boolean(Object(error.data).requiredCapabilities?.extensions?.[TASKS_EXTENSION_ID]);

function toolResultOf(result: unknown): CallToolResult {
  const checked = specTypeSchemas.CallToolResult['~standard'].validate(result);
  if (checked.issues) throw new UnreadableAnswer("The result of the MCP server's task is not valid MCP.");
  return checked.value;
}

/** Calls a tool, as a task if it must be one. `listMs` limits the wait for the list that says so. */
export async function callToolOrTask(
  link: McpLink,
  params: ToolCallParams,
  options: RequestOptions,
  channel: TaskChannel,
  listMs: number,
): Promise<CallToolResult> {
  const { client } = link;
  if (link.hasTasks && (await withTimeout(listMs, link.needsTask(params.name))))
    return toolResultOf(await runLegacyTask(client, params, options, channel));
  try {
    return await client.callTool(params, options);
  } catch (error) {
    if (!demandsTask(error)) throw error;
    return toolResultOf(await runTask(client, params, options, channel));
  }
}
