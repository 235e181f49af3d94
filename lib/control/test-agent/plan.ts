import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { fillReferences, scratchpadOf } from '@/lib/domain/agent/scratchpad';
import type { RecordedPlan } from '@/lib/domain/call/span';
import { DAY_MS } from '@/lib/util/time';
import { identifiersIn, valuesIn } from './known-values';
import { partsOf, wordsIn } from './reading';
import {
  type AgentStep,
  type AgentStepOf,
  type AgentTask,
  lastOf,
  MAX_PLAN_STEPS,
  outcomeOfPlan,
  stepsOf,
} from './schema';
import type { AgentView } from './view';

export type AgentPlan = Pick<AgentStepOf<'plan'>, 'steps' | 'unplanned'>;

/** A shorter part, such as "return it", says too little to be reported as unmet or to outweigh a flow. */
const MIN_PART_WORDS = 3;

/** Splits a request and routes each part. It gives nothing for a request that one skill serves. */
export async function planOf({ skills, rank }: AgentView, request: string): Promise<AgentPlan | undefined> {
  const parts = partsOf(request);
  if (parts.length < 2) return undefined;
  const steps: (AgentTask & { request: string })[] = [];
  const unplanned = parts.splice(2 * MAX_PLAN_STEPS);
  const whole = await rank(request);
  const best = skills.get(whole.decision ?? '');
  const inFlow = best?.kind === 'flow' ? [best.name, ...best.steps.map(({ skill }) => skill)] : [];
  let bestScore = 0;
  for (const part of parts) {
    const { decision, score } = await rank(part);
    const last = steps.at(-1);
    // In "track A and B", the second part has only a new value for the skill before it.
    const isOnlyValue = wordsIn(part).filter((word) => !/\d/.test(word)).length < 2 && /\d/.test(part);
    const skill = skills.get((isOnlyValue ? null : decision) ?? last?.skill ?? '');
    const identifiers = skill ? identifiersIn(skill, part) : [];
    const isAnother = identifiers.some(([name, value]) => (last?.input[name] ?? value) !== value);
    const isShort = wordsIn(part).length < MIN_PART_WORDS;
    const fitsFlow = inFlow.length && (isShort || inFlow.includes(decision ?? ''));
    if (decision && !fitsFlow) bestScore = Math.max(bestScore, score);
    if (skill && (skill.name !== last?.skill || isAnother)) {
      if (steps.length === MAX_PLAN_STEPS) unplanned.push(part);
      else steps.push({ skill: skill.name, input: valuesIn(skill, part), request: part });
    } else if (skill && last && (decision || identifiers.length)) {
      last.request += ` ${part}`;
      last.input = valuesIn(skill, last.request);
    } else if (!isShort) unplanned.push(part);
  }
  // A skill that does all of it, such as a flow, fits the whole request better than any other skill fits a part.
  const coversParts = inFlow.length || steps.every(({ skill }) => skill !== best?.name);
  const isServedWhole = best && coversParts && whole.score >= bestScore;
  if (!steps.length || isServedWhole || (steps.length === 1 && whole.decision && !unplanned.length)) return undefined;
  return { steps, unplanned: unplanned.length ? unplanned : undefined };
}

/** A step of the latest plan, with the fields that it names filled in. */
export function taskOfPlan(steps: AgentStep[], plan_step: number): AgentTask | undefined {
  const step = lastOf(steps, 'plan')?.steps[plan_step];
  const input = fillReferences(step?.input, scratchpadOf(stepsOf(steps, 'result')));
  return step && { ...step, input: Object(input), plan_step };
}

/** A UUID of version 3, which is the same for the same text. */
const uuidOf = (text: string): string => hash('md5', text).replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-3$3-8$4-');

type ChangedPlan = Pick<RecordedPlan, 'id' | 'startedAt' | 'steps' | 'outcome'>;

/** The plans that the newest step has made, or whose outcome it has changed. */
export function changedPlans(
  { steps, skills }: AgentView,
  newest: AgentStep,
  traceId: string,
  now: Date,
): ChangedPlan[] {
  const all = [...steps, newest];
  return all.flatMap((plan, index) => {
    if (plan.type !== 'plan') return [];
    const outcome = outcomeOfPlan(plan, all.slice(index + 1));
    const isSame = plan !== newest && isDeepStrictEqual(outcome, outcomeOfPlan(plan, steps.slice(index + 1)));
    // The caller sends the plan back. Its time is bounded and its id is derived, so it can rewrite no other span.
    const startedAt = new Date(plan.at);
    if (isSame || !(Math.abs(now.getTime() - startedAt.getTime()) < DAY_MS)) return [];
    const id = uuidOf(`plan ${index} ${traceId}`);
    const planned = plan.steps.map(({ skill, input }) => ({ input, definition: skills.get(skill) }));
    return { id, startedAt, steps: planned, outcome };
  });
}
