import { getOrCreate } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import type { SkillState } from './version';

const marked = new WeakMap<JsonObject, boolean>();

export function marksSensitive(schema: JsonObject | null | undefined): schema is JsonObject {
  if (!schema) return false;
  return getOrCreate(marked, schema, () => JSON.stringify(schema).includes('"sensitive":true'));
}

/** Whether a skill marks a value as sensitive, or calls one that does. Its stored answers are then encrypted. */
export function handlesSensitive(skills: ReadonlyMap<string, SkillState>, name: string): boolean {
  const reached = new Set([name]);
  for (const one of reached) {
    const { stable, rollout } = skills.get(one) ?? {};
    for (const { definition } of [stable ?? [], rollout?.candidate ?? []].flat()) {
      const { parameters, returns, dependencies, undo, fallback } = definition;
      if (marksSensitive(parameters) || marksSensitive(returns)) return true;
      for (const other of [...dependencies, undo, fallback]) if (other) reached.add(other);
    }
  }
  return false;
}

export const sensitiveSkills = (skills: ReadonlyMap<string, SkillState>): string[] =>
  [...skills.keys()].filter((name) => handlesSensitive(skills, name));
