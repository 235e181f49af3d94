import type { JSONSchema7, ModelMessage } from 'ai';
import { Masker } from '@/lib/domain/call/mask';
import type { Definition } from '@/lib/domain/skill/definition';
import { withOwnNames } from '@/lib/domain/skill/parameter-aliases';
import { providerTool } from '@/lib/domain/skill/provider-tools';
import type { Tool } from '@/lib/domain/skill/tool';
import { toolName } from '@/lib/domain/skill/tool-name';
import { causeOf } from '@/lib/platform/log';
import { callModel } from '@/lib/platform/models';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { isObject, type JsonObject, tryParseJson } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import type { AgentPlan } from './plan';
import { CHOICE_PROMPT, messagesOf, PLAN_TOOL, planIn, planTool, SYSTEM_PROMPT } from './prompt';
import type { AgentStep, ModelThinking } from './schema';
import { thinkingIn } from './thinking';

const MODEL_TIMEOUT_MS = 120_000;
/** A shorter key is a placeholder for a local server, such as "none", and may be an ordinary word in a reply. */
const MIN_KEY_CHARS = 8;
const MAX_NAME_CHARS = 256;
const NO_MODEL = msg('model.not_set_up');

type ModelAnswer = ({ text: string } | { skill: string; input: unknown } | { plan: AgentPlan }) & {
  thinking?: ModelThinking;
};

type ChatPrompt = { system: string; messages: ModelMessage[]; tools?: Tool[] };

async function generate({ chat }: Settings, { tools = [], ...prompt }: ChatPrompt) {
  if (!chat) throw new Refusal('conflict', NO_MODEL);
  const { text, toolCalls, finishReason, response } = await callModel(
    chat,
    { timeoutMs: MODEL_TIMEOUT_MS },
    ({ sdk, provider, abortSignal }) =>
      sdk.generateText({
        ...prompt,
        model: provider.chatModel(chat.model ?? 'default'),
        tools: Object.fromEntries(
          tools.map(({ name, description, parameters }) => [
            name,
            { description, inputSchema: sdk.jsonSchema(parameters as JSONSchema7) },
          ]),
        ),
        maxRetries: 1,
        abortSignal,
      }),
  ).catch((error) => {
    throw new Refusal('model_failed', msg('model.failed', { cause: causeOf(error) }));
  });
  return {
    text,
    toolCalls,
    finishReason,
    body: response.body,
    // Some proxies give their errors as the model's words, and an error may quote the key.
    masker: new Masker(chat.key && chat.key.length >= MIN_KEY_CHARS ? [chat.key] : []),
  };
}

/** The model's answer to one message. It is offered no tool. */
export async function askForText(settings: Settings, system: string, content: string): Promise<string> {
  const { text, masker, finishReason } = await generate(settings, { system, messages: [{ role: 'user', content }] });
  if (finishReason === 'length') throw new Refusal('model_failed', msg('model.cut_off'));
  return masker.text(text);
}

/** The model's plan, or its first tool call, or else its text. With `mayPlan`, it is also offered the tool for plans. */
export async function askModel(
  settings: Settings,
  steps: AgentStep[],
  offered: Definition[],
  { mayPlan = false, system = SYSTEM_PROMPT } = {},
): Promise<ModelAnswer> {
  // Any provider may be behind the chat model's address, as behind an MCP client.
  const tools = offered.map((definition) => providerTool(definition, 'mcp', settings.toolExamples).tool);
  const offersPlan = mayPlan && !tools.some(({ name }) => name === PLAN_TOOL);
  const { text, toolCalls, masker, body } = await generate(settings, {
    system,
    messages: messagesOf(steps, offered),
    tools: offersPlan ? [...tools, planTool(tools)] : tools,
  });
  const skillOf = (tool: string): string =>
    offered.find(({ name }) => toolName(name) === tool)?.name ?? (masker.text(tool).slice(0, MAX_NAME_CHARS) || '?');
  const ownCall = <Input>({ skill: tool, input }: { skill: string; input: Input }) => {
    const skill = skillOf(tool);
    return { skill, input: withOwnNames(offered.find(({ name }) => name === skill)?.parameters, input) };
  };
  const calls = toolCalls.map(({ toolName, input }) => ({
    skill: toolName,
    // The gateway would parse arguments that come as text, so they are parsed before they are checked.
    input: typeof input === 'string' ? tryParseJson(input, input) : input,
  }));
  const [call] = calls;
  const thinking = thinkingIn(body, masker);
  if (!call) return { text: masker.text(text), thinking };
  // Several calls in one answer are a plan too.
  const isPlan = offersPlan && (call.skill === PLAN_TOOL || calls.length > 1);
  const planned = isPlan ? planIn(call.skill === PLAN_TOOL ? call.input : { steps: calls }) : undefined;
  if (planned) return { plan: { steps: planned.map((step) => ownCall(step)) }, thinking };
  return { ...ownCall(call), thinking };
}

export type SkillChoice = { chosen: string | null; input?: JsonObject };
export type SkillChooser = (query: string, offered: Definition[]) => Promise<SkillChoice>;

/** Asks the model what it would call for one query. Nothing runs. Prose chooses no skill, even if it names one. */
export function chooserFor(settings: Settings): SkillChooser {
  if (!settings.chat) throw new Refusal('conflict', NO_MODEL);
  return async (query, offered) => {
    if (!offered.length) return { chosen: null };
    const answer = await askModel(settings, [{ type: 'customer', text: query }], offered, { system: CHOICE_PROMPT });
    return 'skill' in answer
      ? { chosen: answer.skill, input: isObject(answer.input) ? answer.input : {} }
      : { chosen: null };
  };
}
