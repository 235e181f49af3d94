// The tools that the conformance suite asks for by name.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  type ContentBlock,
  type InputRequests,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { InMemoryTaskStore, type TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { embedded, image } from './content';
import { ask, CONFIRM, DEFAULTS, ENUMS, form, NAME, roots, sample, text } from './questions';

export interface ToolCall {
  input: Record<string, unknown>;
  request: ServerContext['mcpReq'];
  context: ServerContext;
  server: Server;
  tasks: TasksExtension;
  announce(list: 'tools' | 'prompts'): void;
}
type Answer = CallToolResult | InputRequiredResult;
export type ToolHandler = (call: ToolCall) => Answer | Promise<Answer>;

export const taskStore = new InMemoryTaskStore();

export const says = (...content: ContentBlock[]): CallToolResult => ({ content });

/** Asks until every question has an answer, and then repeats the answers. */
export const asking =
  (questionsOf: (call: ToolCall) => InputRequests, state?: string): ToolHandler =>
  (call) => {
    const { inputResponses = {}, requestState } = call.request;
    const questions = questionsOf(call);
    if (requestState() !== undefined && requestState() !== state)
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'The state was changed.');
    if (Object.keys(questions).some((key) => !inputResponses[key])) return ask(questions, state);
    return says(text(`${state ?? 'Answered'}: ${JSON.stringify(inputResponses)}`));
  };

async function inSteps(steps: (() => Promise<unknown> | undefined)[]): Promise<CallToolResult> {
  for (const step of steps) {
    await step();
    await sleep(50);
  }
  return says(text('Done.'));
}

const logs: ToolHandler = ({ request }) =>
  inSteps(
    ['Tool execution started', 'Tool processing data', 'Tool execution completed'].map(
      (words) => () => request.log('info', words),
    ),
  );

const announcing =
  (list: 'tools' | 'prompts'): ToolHandler =>
  ({ announce }) => {
    announce(list);
    return says(text('Announced.'));
  };

export const TOOLS: Record<string, ToolHandler> = {
  test_simple_text: () => says(text('Some text.')),
  test_image_content: () => says(image),
  test_audio_content: () => says({ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }),
  test_embedded_resource: () => says(embedded()),
  test_multiple_content_types: () => says(text('Some text.'), image, embedded()),
  test_error_handling: () => ({ ...says(text('It always fails.')), isError: true }),
  test_tool_with_logging: logs,
  test_logging_tool: logs,
  test_tool_with_progress: ({ request: { _meta, notify } }) =>
    inSteps(
      [0, 50, 100].map((progress) => () => {
        const progressToken = _meta?.progressToken;
        if (progressToken === undefined) return;
        return notify({ method: 'notifications/progress', params: { progressToken, progress, total: 100 } });
      }),
    ),
  test_trigger_tool_change: announcing('tools'),
  test_trigger_prompt_change: announcing('prompts'),

  test_sampling: asking(({ input }) => ({ reply: sample(String(input.prompt)) })),
  test_elicitation: asking(({ input }) => ({
    user: form(String(input.message), { username: { type: 'string' }, email: { type: 'string' } }),
  })),
  test_elicitation_sep1034_defaults: asking(() => ({ values: DEFAULTS })),
  test_elicitation_sep1330_enums: asking(() => ({ choices: ENUMS })),
  test_missing_capability: asking(() => ({ reply: sample('Say hello.') })),
  test_streaming_elicitation: asking(() => ({ user_name: NAME })),
  test_input_required_result_elicitation: asking(() => ({ user_name: NAME })),
  test_input_required_result_sampling: asking(() => ({ capital_question: sample('What is the capital of France?') })),
  test_input_required_result_list_roots: asking(() => ({ client_roots: roots })),
  test_input_required_result_request_state: asking(() => ({ confirm: CONFIRM }), 'state-ok'),
  test_input_required_result_tampered_state: asking(() => ({ confirm: CONFIRM }), 'state-ok'),
  test_input_required_result_multiple_inputs: asking(
    () => ({ user_name: NAME, greeting: sample('Generate a greeting'), client_roots: roots }),
    'state-ok',
  ),
  test_input_required_result_capabilities: asking(({ server }) => {
    const { elicitation, sampling } = server.getClientCapabilities() ?? {};
    return { ...(elicitation && { user_name: NAME }), ...(sampling && { greeting: sample('Generate a greeting') }) };
  }),
  test_input_required_result_multi_round: ({ request: { requestState, inputResponses } }) => {
    if (requestState() === 'round-2') return says(text(JSON.stringify(inputResponses)));
    if (requestState() !== 'round-1') return ask({ step1: NAME }, 'round-1');
    return ask({ step2: form('What is your favorite color?', { color: { type: 'string' } }) }, 'round-2');
  },
};
