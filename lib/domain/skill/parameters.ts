import { isObject, type JsonObject } from '@/lib/util/json';
import type { Definition } from './definition';

export function propertiesOf(schema: unknown): JsonObject {
  return isObject(schema) && isObject(schema.properties) ? schema.properties : {};
}

export function requiredOf(schema: unknown): unknown[] {
  return isObject(schema) && Array.isArray(schema.required) ? schema.required : [];
}

/** The schema names no parameter and refuses none, as when a skill has no schema. */
export const takesAnything = (parameters: JsonObject): boolean =>
  !Object.keys(propertiesOf(parameters)).length && parameters.additionalProperties !== false;

const MIN_SHARED = { count: 2, share: 0.75 };

/** The parameter names that two skills share, if they are nearly all that the two have. Models confuse such skills. */
export function lookAlikeParameters(one: Definition, other: Definition): string[] {
  const [ours, theirs] = [Object.keys(propertiesOf(one.parameters)), propertiesOf(other.parameters)];
  const shared = ours.filter((name) => Object.hasOwn(theirs, name));
  if (shared.length < MIN_SHARED.count) return [];
  return (2 * shared.length) / (ours.length + Object.keys(theirs).length) >= MIN_SHARED.share ? shared : [];
}

/** The fields that a skill declares, each from the first source that has it. A skill that declares none gets all fields. */
export function fieldsFor({ parameters }: Definition, ...sources: unknown[]): JsonObject {
  const all: JsonObject = Object.fromEntries(
    sources
      .filter(isObject)
      .reverse()
      .flatMap(Object.entries)
      .filter(([, value]) => value !== null),
  );
  const takesAll = takesAnything(parameters);
  return Object.fromEntries(
    Object.entries(all).filter(([name]) => takesAll || Object.hasOwn(propertiesOf(parameters), name)),
  );
}

/** The parameter that selects a file of an instruction skill. It must not clash with the skill's own parameters. */
export function fileParameterOf(definition: Definition): string {
  return 'file' in propertiesOf(definition.parameters) ? 'skill_file' : 'file';
}

/** The schema that a call's input is validated against. */
export function parametersOf(definition: Definition): JsonObject {
  if (definition.kind !== 'instructions') return definition.parameters;
  const file = {
    type: 'string',
    minLength: 1,
    description: 'A file that the instructions name. Leave it out at first.',
  };
  const properties = { ...propertiesOf(definition.parameters), [fileParameterOf(definition)]: file };
  return { ...definition.parameters, properties };
}
