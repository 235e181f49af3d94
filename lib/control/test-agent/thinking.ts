// Some providers refuse a history that lacks what their model thought: DeepSeek its reasoning, Gemini its signatures.

import type { Masker } from '@/lib/domain/call/mask';
import type { AgentStep, ModelThinking } from './schema';

/** For a step that the agent took by itself. The signature is Google's value for a call that its model did not make. */
const NOT_BY_MODEL = {
  reasoning_content: 'The agent took this step by its own rules.',
  thought_signature: 'skip_thought_signature_validator',
};

const textOrNothing = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** Reads the raw answer. The AI SDK also takes `reasoning` for `reasoning_content`, which a provider may then refuse. */
export function thinkingIn(body: unknown, masker: Masker): ModelThinking | undefined {
  const { reasoning_content, tool_calls } = Object(Object(body).choices?.[0]?.message);
  const reasoning = textOrNothing(reasoning_content);
  const thought_signature = textOrNothing(tool_calls?.[0]?.extra_content?.google?.thought_signature);
  if (reasoning === undefined && !thought_signature) return undefined;
  return { reasoning_content: reasoning && masker.text(reasoning), thought_signature };
}

const ownThinking = (step?: AgentStep): ModelThinking | undefined =>
  step && 'thinking' in step ? step.thinking : undefined;

/** What to send back with a step. A field is sent only if the model has used it in this conversation. */
export function thinkingOf(steps: AgentStep[], index: number): ModelThinking {
  // A plan that ran appears as its calls, so the first call stands for it.
  const before = steps[index - 1];
  const own = ownThinking(steps[index]) ?? (before?.type === 'plan' ? ownThinking(before) : undefined);
  const textOf = (field: keyof ModelThinking): string | undefined =>
    own?.[field] ?? (steps.some((step) => ownThinking(step)?.[field] !== undefined) ? NOT_BY_MODEL[field] : undefined);
  return { reasoning_content: textOf('reasoning_content'), thought_signature: textOf('thought_signature') };
}
