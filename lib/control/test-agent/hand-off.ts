import { type Definition, writes } from '@/lib/domain/skill/definition';
import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { knownInput, missingFrom } from './known-values';
import { Replies } from './replies';
import { type AgentStep, stepsOf } from './schema';
import { choiceOf, takesIdentifier } from './sources';
import type { AgentView } from './view';

const HAND_OFF_TAG = 'hand-off';
const REQUESTS_FOR_A_PERSON = ['talk to a person, a human agent', '转人工客服'];
const SUMMARY_NAME = /summary|description|message|details|reason|issue|text|note|body/i;
const MAX_SUMMARY_CHARS = 2000;

/** The skill with the tag, or else the write that the router chooses for a customer who asks for a person. */
export async function findHandOffSkill({ skills, rank }: AgentView): Promise<Definition | undefined> {
  const tagged = [...skills.values()].find(({ tags }) => tags.includes(HAND_OFF_TAG));
  if (tagged) return tagged;
  for (const request of REQUESTS_FOR_A_PERSON) {
    const skill = skills.get((await rank(request)).decision ?? '');
    if (skill && writes(skill)) return skill;
  }
  return undefined;
}

/** What the customer said and what failed, so that they need not repeat it. */
function summaryOf(steps: AgentStep[]): string {
  const lines = steps.flatMap((step) => {
    if (step.type === 'customer') return step.text;
    return step.type === 'result' && step.envelope.error ? `[${step.envelope.skill}: ${step.envelope.error.code}]` : [];
  });
  return lines.join('\n');
}

/** The call that opens a ticket. If no skill can do that with what is known, the agent only says that it hands off. */
export async function handOff(view: AgentView): Promise<AgentStep> {
  const skill = await findHandOffSkill(view);
  if (!skill) return new Replies(view).ending('hand_off');
  const said = stepsOf(view.steps, 'customer').map(({ text }) => text);
  const input = knownInput(view, skill, said.join('\n'));
  const { sources } = choiceOf(skill.name, input, skill, view.steps);
  for (const [name, schema] of Object.entries(propertiesOf(skill.parameters))) {
    const { type = 'string', enum: choices, format, sensitive, maxLength = MAX_SUMMARY_CHARS } = Object(schema);
    const isFreeText = type === 'string' && !choices && !format && !sensitive && !takesIdentifier(name, schema);
    const isSubject = /subject|title/i.test(name) && requiredOf(skill.parameters).includes(name);
    if (!isFreeText || !(isSubject || SUMMARY_NAME.test(name))) continue;
    input[name] = isSubject ? said[0]?.slice(0, maxLength) : summaryOf(view.steps).slice(-maxLength);
    sources[name] = { from: 'customer' };
  }
  if (missingFrom(skill, input).length) return new Replies(view).handedOff();
  return { type: 'choice', skill: skill.name, input, sources, purpose: 'hand_off' };
}
