import { findValues } from '@/lib/domain/call/find-values';
import type { Definition } from '@/lib/domain/skill/definition';
import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { suppliersOf } from '@/lib/domain/skill/suppliers';
import { isObject, type JsonObject } from '@/lib/util/json';
import { languageOf } from './reading';
import { choiceBefore } from './schema';
import { LANGUAGE_NAME, takesIdentifier } from './sources';
import type { AgentView } from './view';

export const valuesIn = ({ parameters }: Pick<Definition, 'parameters'>, text: string): JsonObject =>
  findValues(parameters, text, true);

export const identifiersIn = (skill: Definition, text: string): [string, unknown][] =>
  Object.entries(valuesIn(skill, text)).filter(([name]) => takesIdentifier(name, propertiesOf(skill.parameters)[name]));

export const missingFrom = ({ parameters }: Definition, input: JsonObject): string[] =>
  requiredOf(parameters)
    .map(String)
    .filter((name) => !Object.hasOwn(input, name) && Object(propertiesOf(parameters)[name]).default === undefined);

/** The latest value of a parameter in the conversation. Only an identifier is carried over from an earlier turn. */
function recall({ steps, skills }: AgentView, skill: Definition, name: string, request: string): unknown {
  const isIdentifier = takesIdentifier(name, propertiesOf(skill.parameters)[name]);
  const suppliers = suppliersOf(name, [...skills.values()]);
  for (const [index, step] of [...steps.entries()].reverse()) {
    if (step.type === 'customer') {
      if (!isIdentifier) return undefined;
      const value = valuesIn(skill, step.text)[name];
      // Once the customer names another order, what was known about the one before no longer applies.
      if (value !== undefined || suppliers.some((one) => identifiersIn(one, step.text).length)) return value;
    }
    if (step.type !== 'result' || !isObject(step.envelope.data) || !Object.hasOwn(step.envelope.data, name)) continue;
    const { skill: source, data } = step.envelope;
    const given = Object(choiceBefore(steps, index)?.input);
    const isAboutAnother = [skills.get(source) ?? [], ...suppliers]
      .flat()
      .flatMap((one) => identifiersIn(one, request))
      .some(([key, value]) => (given[key] ?? data[key] ?? value) !== value);
    if (data[name] !== null && !isAboutAnother) return data[name];
  }
  return undefined;
}

/** A skill's input: what is given, then what the request says, then what the conversation holds for a required parameter. */
export function knownInput(view: AgentView, skill: Definition, request: string, given: JsonObject = {}): JsonObject {
  const input = { ...valuesIn(skill, request), ...given };
  for (const [name, schema] of Object.entries(propertiesOf(skill.parameters))) {
    const choices: unknown[] = (LANGUAGE_NAME.test(name) && Object(schema).enum) || [];
    const language = choices.find((choice) => languageOf(view.steps).startsWith(String(choice)));
    if (language) input[name] ??= language;
  }
  for (const name of missingFrom(skill, input)) {
    const value = recall(view, skill, name, request);
    if (value !== undefined) input[name] = value;
  }
  return input;
}
