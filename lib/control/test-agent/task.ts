import type { Definition } from '@/lib/domain/skill/definition';
import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { suppliersOf } from '@/lib/domain/skill/suppliers';
import type { JsonObject } from '@/lib/util/json';
import { knownInput, missingFrom, valuesIn } from './known-values';
import { doesNotKnow, givesUp, hasNone, numbersIn, yesOrNo } from './reading';
import { Replies } from './replies';
import {
  type AgentStep,
  type AgentStepOf,
  type AgentTask,
  choiceBefore,
  lastMessageIn,
  lastOf,
  stepsOf,
  stepsSince,
} from './schema';
import { choiceOf, takesIdentifier } from './sources';
import { type AgentMove, type AgentView, STUCK } from './view';

/** How often the agent asks for one value, or fails in one way, before it needs a person. */
export const MAX_REPEATS = 2;
const MAX_LOOKUP_DEPTH = 2;
/** A parameter with such a name takes the customer's own words. */
const MESSAGE_NAME = /^(text|message|utterance)$/;

/** The replies since the agent last did something for the customer, or handed off. */
export function repliesWithoutProgress(steps: AgentStep[]): AgentStepOf<'reply'>[] {
  const isProgress = (step: AgentStep, index: number): boolean =>
    (step.type === 'reply' && ['hand_off', 'declined'].includes(step.kind)) ||
    (step.type === 'result' && step.envelope.ok && !choiceBefore(steps, index)?.purpose);
  return stepsOf(steps.slice(steps.findLastIndex(isProgress) + 1), 'reply');
}

export function askFor(view: AgentView, task: AgentTask, missing: string[]): AgentMove {
  const asked = repliesWithoutProgress(view.steps).filter(
    ({ pending }) => pending?.missing[0] === missing[0] && !pending?.optional,
  );
  if (asked.length >= MAX_REPEATS) return STUCK;
  return new Replies(view).asks(task, missing, asked.at(-1)?.pending?.skill === task.skill);
}

type LookupMove = { skill: Definition; input: JsonObject } | { ask: string };

/** The next thing to do to look up a field: a call, or a question for what that call needs. */
function lookupOf(view: AgentView, task: AgentTask, field: string, depth = 1): LookupMove | undefined {
  const { request = '' } = task;
  const skills = [...view.skills.values()];
  const tried = stepsOf(stepsSince(view.steps, 'customer'), 'choice')
    .filter((choice) => choice.purpose && choice.task?.plan_step === task.plan_step)
    .map(({ skill }) => skill);
  const usesOf = (name: string): number => skills.filter((one) => requiredOf(one.parameters).includes(name)).length;
  const lookups = suppliersOf(field, skills)
    .filter(({ name }) => name !== task.skill && !tried.includes(name))
    .flatMap((skill): LookupMove | [] => {
      const input = knownInput(view, skill, request);
      const [needed, ...others] = missingFrom(skill, input);
      if (!needed) return { skill, input };
      if (MESSAGE_NAME.test(needed))
        return !others.length && /\d{4}/.test(request) ? { skill, input: { ...input, [needed]: request } } : [];
      if (!takesIdentifier(needed, propertiesOf(skill.parameters)[needed])) return [];
      const deeper = depth < MAX_LOOKUP_DEPTH ? lookupOf(view, task, needed, depth + 1) : undefined;
      if (deeper && 'skill' in deeper) return deeper;
      // The identifier that more skills take is the one that a customer is more likely to have.
      return usesOf(needed) >= usesOf(field) ? { ask: needed } : [];
    });
  return lookups.find((lookup) => 'skill' in lookup) ?? lookups[0];
}

/** The next move towards a task: its call, a look-up of what the call lacks, or a question. */
export function pursue(view: AgentView, task: AgentTask): AgentMove {
  const skill = view.skills.get(task.skill);
  if (!skill) return STUCK;
  const input = knownInput(view, skill, task.request ?? '', task.input);
  const missing = missingFrom(skill, input);
  if (!missing.length) return { ...choiceOf(skill.name, input, skill, view.steps), task };
  const lookups = missing.map((field) => lookupOf(view, task, field) ?? { ask: field });
  const call = lookups.find((lookup) => 'skill' in lookup);
  if (call) return { ...choiceOf(call.skill.name, call.input, undefined, view.steps), task, purpose: 'look_up' };
  const questions = lookups.flatMap((lookup) => ('ask' in lookup ? lookup.ask : []));
  return askFor(view, { ...task, input }, [...new Set(questions)]);
}

/** What a message says in answer to a question about one parameter. */
function answerIn(text: string, name: string, schema: unknown): unknown {
  const { pattern, format, enum: choices, type } = Object(schema);
  if (pattern || format || choices) return valuesIn({ parameters: { properties: { [name]: schema } } }, text)[name];
  if (hasNone(text) || doesNotKnow(text)) return undefined;
  if (type === 'boolean') return yesOrNo(text);
  if (type === 'number' || type === 'integer') return numbersIn(text)[0];
  return (takesIdentifier(name, schema) && text.match(/[\w-]*\d[\w-]*/g)?.at(-1)) || text;
}

/** Goes on with the task that waits for the customer. It gives nothing if their message is about something else. */
export function resume(view: AgentView, decision: string | null): AgentMove | undefined {
  const { steps, skills } = view;
  const text = lastMessageIn(steps);
  const question = lastOf(steps, 'reply');
  const skill = skills.get(question?.pending?.skill ?? '');
  if (!question?.pending?.missing.length || !skill) return undefined;
  if (givesUp(text)) return new Replies(view).ending('declined');

  const { missing, optional, ...waiting } = question.pending;
  const [asked = ''] = missing;
  // The question may be for a look-up, and not for the task's own skill.
  const takesIt = (one: Definition): boolean => Object.hasOwn(propertiesOf(one.parameters), asked);
  const owner = [skill, ...skills.values()].find(takesIt) ?? skill;
  const answer = answerIn(text, asked, propertiesOf(owner.parameters)[asked]);
  const found = valuesIn(skill, text);
  const isAnswered = answer !== undefined || missingFrom(skill, waiting.input).some((name) => name in found);
  const parsers = suppliersOf(asked, [...skills.values()]).map(({ name }) => name);
  const isOnTopic = [null, skill.name, ...parsers].includes(decision);

  // After a skill has said no, nothing was asked, so only a corrected value goes on.
  if (optional && !(isAnswered && isOnTopic)) return undefined;
  if (!isAnswered && hasNone(text)) return STUCK;
  if (!isAnswered && !isOnTopic && !doesNotKnow(text)) return undefined;

  const own = owner === skill && answer !== undefined ? { [asked]: answer } : {};
  const request = `${waiting.request ?? ''}\n${text}`.trim();
  const task = { ...waiting, input: { ...waiting.input, ...found, ...own }, request };
  // A value that the skill rejected is still awaited, even if the skill does not require it.
  const wasRejected = owner === skill && !requiredOf(skill.parameters).includes(asked);
  return wasRejected && !isAnswered ? askFor(view, task, missing) : pursue(view, task);
}
