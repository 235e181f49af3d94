import type { CallError } from '@/lib/domain/call/schema';
import { writes } from '@/lib/domain/skill/definition';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { findHandOffSkill } from './hand-off';
import { planOf } from './plan';
import { isSmallTalk } from './reading';
import { Replies } from './replies';
import { type AgentStepOf, type AgentTask, lastMessageIn, lastOf } from './schema';
import { askFor, MAX_REPEATS, pursue, repliesWithoutProgress, resume } from './task';
import { type AgentMove, type AgentView, STUCK } from './view';

/** The first move after a customer's message, by the router's decision alone. */
export async function moveWithoutModel(view: AgentView, decision: string | null, now: Date): Promise<AgentMove> {
  const resumed = resume(view, decision);
  if (resumed) return resumed;
  const request = lastMessageIn(view.steps);
  if (isSmallTalk(request)) return new Replies(view).smallTalk();
  const plan = await planOf(view, request);
  if (plan) return { type: 'plan', at: now.toISOString(), ...plan };
  const skill = view.skills.get(decision ?? '');
  if (!skill) {
    const earlier = repliesWithoutProgress(view.steps).filter(({ kind }) => kind === 'none_fits');
    return earlier.length >= MAX_REPEATS ? STUCK : new Replies(view).ending('none_fits');
  }
  if (writes(skill) && skill === (await findHandOffSkill(view))) return STUCK;
  return pursue(view, { skill: skill.name, input: {}, request });
}

function without(task: AgentTask, names: string[]): AgentTask {
  return { ...task, input: Object.fromEntries(Object.entries(task.input).filter(([name]) => !names.includes(name))) };
}

/** Gets new values for the arguments that were rejected. `paths` may point inside them. */
export function correct(view: AgentView, task: AgentTask, paths: string[]): AgentMove {
  const names = [...new Set(paths.map((path) => path.split(/[.[]/)[0] ?? ''))].filter(Boolean);
  if (!names.length) return STUCK;
  // A value in a model's plan may be one that the agent can find by itself.
  return task.plan_step === undefined ? askFor(view, without(task, names), names) : pursue(view, without(task, names));
}

/** A rule or the skill itself said no, which is an answer for the customer. Any other error is a fault. */
const isAnswer = ({ code, reason, retryable }: CallError): boolean =>
  !retryable &&
  (code === 'RULE_DENIED' ||
    code === 'APPROVAL_DENIED' ||
    code === 'VALIDATE_FAILED' ||
    (code === 'EXECUTION_FAILED' && Boolean(reason)));

/** Stops at a failed call. The customer hears why if the skill gave a reason, and may then correct an identifier. */
export function stopAt(view: AgentView, { skill, input, task }: AgentStepOf<'choice'>, error: CallError): AgentMove {
  const refusals = repliesWithoutProgress(view.steps).filter(({ pending }) => pending?.optional);
  const planned = lastOf(view.steps, 'plan')?.steps.length ?? 0;
  const stopsPlan = (task?.plan_step ?? planned) < planned - 1;
  if (error.code === 'APPROVAL_PENDING') return new Replies(view).awaitsApproval(stopsPlan);
  if (!isAnswer(error) || refusals.length >= MAX_REPEATS) return STUCK;
  const reply = new Replies(view).refused(error.message, stopsPlan);
  const schemas = propertiesOf(view.skills.get(skill)?.parameters);
  const identifiers = Object.keys(schemas).filter((name) => Object(schemas[name]).pattern);
  const given = identifiers.filter((name) => Object.hasOwn(Object(input), name));
  const missing = given.length ? given : identifiers;
  const again = without({ skill: task?.skill ?? skill, input: task?.input ?? {} }, missing);
  return { ...reply, pending: { ...again, missing, optional: true } };
}
