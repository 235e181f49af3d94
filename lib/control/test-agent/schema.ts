import { z } from 'zod';
import { envelopeSchema, querySchema } from '@/lib/domain/call/schema';
import { routingSchema } from '@/lib/domain/routing/schema';
import type { PlanOutcome } from '@/lib/domain/traces/schema';
import { jsonObject } from '@/lib/util/json';
import { text, timestamp } from '@/lib/util/zod-fields';

export const MAX_PLAN_STEPS = 8;

/** Where an argument came from. `model` means that it is in neither the conversation nor a result. */
const sourceSchema = z.object({
  from: z.enum(['customer', 'result', 'model']),
  skill: z.string().optional(),
  /** The field of that skill's result. */
  field: z.string().optional(),
});

/** One call that the agent works towards by itself, with what is known for it so far. */
const taskSchema = z.object({
  skill: text(256),
  input: jsonObject,
  /** The customer's words about it: the request, and then their answers. */
  request: z.string().optional(),
  /** Its place in the latest plan, from 0. */
  plan_step: z.int().min(0).optional(),
});

/** What the model thought when it took a step. It is not shown, only sent back to the model. */
const thinkingSchema = z.object({ reasoning_content: z.string().optional(), thought_signature: z.string().optional() });

export const stepSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('customer'), text: querySchema }),
  z.object({ type: z.literal('route'), routing: routingSchema, offered: z.array(z.string()) }),
  z.object({
    type: z.literal('plan'),
    at: timestamp,
    steps: z.array(taskSchema).min(1).max(MAX_PLAN_STEPS),
    /** The parts of the request that no skill fits. */
    unplanned: z.array(z.string()).optional(),
    thinking: thinkingSchema.optional(),
  }),
  z.object({
    type: z.literal('choice'),
    skill: text(256),
    input: z.unknown(),
    sources: z.record(z.string(), sourceSchema),
    /** Optional arguments that a model made up. They are not in `input`. */
    left_out: jsonObject.optional(),
    /** Absent for a call that a model chose by itself. */
    task: taskSchema.optional(),
    /** Absent for a call that the customer asked for. */
    purpose: z.enum(['look_up', 'hand_off']).optional(),
    thinking: thinkingSchema.optional(),
  }),
  /** The choice writes, and waits for the operator's `approval`. */
  z.object({ type: z.literal('question'), side_effects: z.array(z.string()) }),
  z.object({ type: z.literal('approval'), granted: z.boolean() }),
  z.object({
    type: z.literal('refusal'),
    reason: z.enum(['not_offered', 'invented', 'unknown_field']),
    fields: z.array(z.string()),
  }),
  z.object({ type: z.literal('result'), envelope: envelopeSchema }),
  z.object({
    type: z.literal('reply'),
    kind: z.enum(['said', 'done', 'asks', 'none_fits', 'declined', 'hand_off']),
    /** In the customer's language. */
    text: z.string().optional(),
    /** The task that the customer's next message may continue, and the values that it waits for. */
    pending: taskSchema
      .extend({
        missing: z.array(z.string()),
        /** Nothing was asked: the skill said no, and the customer may correct a value. */
        optional: z.boolean().optional(),
      })
      .optional(),
    /** The model answered `query` in prose, where it should have called `skill`. */
    miss: z.object({ query: z.string(), skill: z.string() }).optional(),
    /** Identifiers in the model's text that are in neither the conversation nor a result. */
    invented: z.array(z.string()).optional(),
    thinking: thinkingSchema.optional(),
  }),
]);

export const conversationSchema = z.object({
  /** Also used as the subject. */
  trace_id: text(128),
  steps: z.array(stepSchema).min(1).max(400),
});

export type ArgumentSource = z.infer<typeof sourceSchema>;
export type ModelThinking = z.infer<typeof thinkingSchema>;
export type AgentTask = z.infer<typeof taskSchema>;
export type AgentStep = z.infer<typeof stepSchema>;
export type AgentStepOf<Type extends AgentStep['type']> = Extract<AgentStep, { type: Type }>;
export type AgentConversation = z.infer<typeof conversationSchema>;

export const stepsOf = <Type extends AgentStep['type']>(steps: AgentStep[], type: Type): AgentStepOf<Type>[] =>
  steps.filter((step): step is AgentStepOf<Type> => step.type === type);

export const lastOf = <Type extends AgentStep['type']>(steps: AgentStep[], type: Type): AgentStepOf<Type> | undefined =>
  stepsOf(steps, type).at(-1);

export const lastMessageIn = (steps: AgentStep[]): string => lastOf(steps, 'customer')?.text ?? '';

/** The choice that led to the result at `index`. */
export const choiceBefore = (steps: AgentStep[], index: number): AgentStepOf<'choice'> | undefined =>
  lastOf(steps.slice(0, index), 'choice');

/** The steps from the last one of this type on. */
export function stepsSince(steps: AgentStep[], type: AgentStep['type']): AgentStep[] {
  const last = steps.findLastIndex((step) => step.type === type);
  return steps.slice(Math.max(last, 0));
}

/** What has become of each step of a plan, going by the steps that came after it. */
export function outcomeOfPlan(plan: AgentStepOf<'plan'>, later: AgentStep[]): PlanOutcome {
  const outcome: PlanOutcome = plan.steps.map(({ skill }) => ({ skill, status: 'waiting' }));
  const leavesPlan = (step: AgentStep): boolean =>
    step.type === 'plan' ||
    (step.type === 'choice' && step.task?.plan_step === undefined) ||
    (step.type === 'reply' && step.pending?.plan_step === undefined);
  const end = later.findIndex(leavesPlan);
  let choice: AgentStepOf<'choice'> | undefined;
  for (const step of end < 0 ? later : later.slice(0, end)) {
    if (step.type === 'choice') choice = step;
    const current = outcome[choice?.task?.plan_step ?? -1];
    if (current && step.type === 'approval' && !step.granted) current.status = 'declined';
    if (!current || step.type !== 'result') continue;
    // A look-up that succeeds only prepares its step.
    if (choice?.purpose && step.envelope.ok) Object.assign(current, { status: 'waiting', span_id: undefined });
    else Object.assign(current, { status: step.envelope.ok ? 'done' : 'failed', span_id: step.envelope.span_id });
  }
  return outcome.map((one) => (end >= 0 && one.status === 'waiting' ? { ...one, status: 'not_run' } : one));
}
