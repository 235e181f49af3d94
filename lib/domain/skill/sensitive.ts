import { getOrCreate } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { servingDefinitions } from './approval';
import { calleesOf } from './definition';
import type { SkillState } from './version';

const marked = new WeakMap<JsonObject, boolean>();

export function marksSensitive(schema: JsonObject | null | undefined): schema is JsonObject {
  if (!schema) return false;
  return getOrCreate(marked, schema, () => JSON.stringify(schema).includes('"sensitive":true'));
}

/** Whether a skill marks a value as sensitive, or calls one that does. Its stored answers are then encrypted. */
export function handlesSensitive(skills: ReadonlyMap<string, SkillState>, name: string): boolean {
  const reached = new Set([name]);
  for (const one of reached)
    for (const definition of servingDefinitions(skills.get(one))) {
      if (marksSensitive(definition.parameters) || marksSensitive(definition.returns)) return true;
      for (const other of calleesOf(definition)) reached.add(other);
    }
  return false;
}

export const sensitiveSkills = (skills: ReadonlyMap<string, SkillState>): string[] =>
  [...skills.keys()].filter((name) => handlesSensitive(skills, name));
