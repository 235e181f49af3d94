import type { Definition } from './definition';
import { isObject, type JsonObject } from './json';

export function propertiesOf(schema: unknown): JsonObject {
  return isObject(schema) && isObject(schema.properties) ? schema.properties : {};
}

export function requiredOf(schema: unknown): unknown[] {
  return isObject(schema) && Array.isArray(schema.required) ? schema.required : [];
}

/** The parameter with which a caller reads a file of an instruction skill, clear of the skill's own names. */
export function fileParameterOf(definition: Definition): string {
  return 'file' in propertiesOf(definition.parameters) ? 'skill_file' : 'file';
}

/** What a call is checked against. */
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
