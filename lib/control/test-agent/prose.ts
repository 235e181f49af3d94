import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { isQuestion, wordsIn } from './reading';
import { Replies } from './replies';
import { type AgentStep, type AgentStepOf, stepsOf, stepsSince } from './schema';
import { inventedInText } from './sources';
import { MAX_REPEATS, pursue, repliesWithoutProgress, resume } from './task';
import { type AgentMove, type AgentView, STUCK } from './view';

/** A model may reword one question without end, so all questions with no call between them are counted. */
const MAX_QUESTIONS = 5;
/** A weak model repeats a tool's result or error as its reply, which is not meant for a customer. */
const TOOL_SYNTAX = /\{\s*"\w+"\s*:|<\/?tool_/;

/** Whether the model has looked up a value that this skill requires, and then passed it to no skill. */
function stoppedAfterLookup({ skills }: AgentView, recent: AgentStep[], skill: string): boolean {
  const inputs = stepsOf(recent, 'choice').flatMap(({ input }) => Object.keys(Object(input)));
  const found = stepsOf(recent, 'result').flatMap(({ envelope }) => Object.keys(Object(envelope.data)));
  const unused = requiredOf(skills.get(skill)?.parameters ?? {}).filter(
    (name) => found.includes(String(name)) && !inputs.includes(String(name)),
  );
  return unused.length > 0;
}

/** Judges a model's prose by what the agent would have done in its place. */
export function judgeProse(view: AgentView, text: string): AgentMove {
  const { steps, skills } = view;
  const invented = inventedInText(text, steps);
  const reply: AgentStepOf<'reply'> = {
    type: 'reply',
    kind: 'said',
    text,
    invented: invented.length ? invented : undefined,
  };
  const recent = stepsSince(steps, 'customer');
  const hasTried = recent.some(({ type }) => type === 'choice' || type === 'plan');
  const isEcho = hasTried && TOOL_SYNTAX.test(text);
  const request = stepsOf(recent, 'customer')[0]?.text ?? '';
  const decision = stepsOf(recent, 'route')[0]?.routing.decision ?? null;
  if (stepsOf(recent, 'result').some(({ envelope }) => envelope.ok)) {
    if (isEcho) return new Replies(view).ending('done');
    const isMiss = decision && !isQuestion(text) && stoppedAfterLookup(view, recent, decision);
    return isMiss ? { ...reply, miss: { query: request, skill: decision } } : reply;
  }

  const earlier = repliesWithoutProgress(steps);
  const repeats = earlier.filter((one) => String(wordsIn(one.text ?? '')) === String(wordsIn(text)));
  const questions = isQuestion(text) ? earlier.filter((one) => isQuestion(one.text ?? '')) : [];
  if (repeats.length >= MAX_REPEATS || questions.length >= MAX_QUESTIONS) return STUCK;

  const own = resume(view, decision) ?? (decision ? pursue(view, { skill: decision, input: {}, request }) : undefined);
  if (own === STUCK) return STUCK;
  const pending = own?.type === 'reply' ? own.pending : undefined;
  const task = own?.type === 'choice' ? own.task : pending;
  if (!own || !task) return isEcho ? STUCK : reply;
  // A model whose call was refused has not missed the skill. Unless it now asks for a missing value, the agent goes on.
  if (hasTried && (isEcho || !pending || !isQuestion(text))) return own;
  if (pending && isQuestion(text)) {
    // If a skill can look the value up, the agent's own question asks for what that skill needs.
    const isForLookup = !Object.hasOwn(propertiesOf(skills.get(task.skill)?.parameters), pending.missing[0] ?? '');
    return isForLookup ? own : { ...reply, pending };
  }
  const miss = { query: (task.request ?? request).replaceAll('\n', ' '), skill: task.skill };
  return { ...reply, pending, miss };
}
