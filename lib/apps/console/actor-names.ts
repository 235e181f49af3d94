import { mapValues } from '@/lib/util/collections';
import { isObject } from '@/lib/util/json';
import type { Language } from '@/lib/util/message';
import { nameOf } from '@/lib/util/names';

const NAMES_ACTOR = /^(\w+_by|by|author|caller|actor)$/;
/** These hold what a user wrote, which may have such fields too. */
const USER_DATA =
  /^(input|output|data|result|definition|example|parameters|returns|params|\w+_params|before|after|steps|tools?|mcp)$/;

function actorName(name: string, language: Language): string {
  const token = nameOf('actors', 'Admin token', language);
  return nameOf('actors', name, language).replace(/ \(admin token\)$/, `（${token}）`);
}

/** Rows store who acted by name, and the names of our own actors, such as "Guard", are English. Translates those in an answer. */
export function withActorNames(value: unknown, language: Language, field = ''): unknown {
  if (language === 'en' || USER_DATA.test(field)) return value;
  if (Array.isArray(value)) return value.map((item) => withActorNames(item, language));
  if (isObject(value))
    return mapValues(value, (inner, key) =>
      withActorNames(inner, language, field === 'actor' && key === 'name' ? field : key),
    );
  return typeof value === 'string' && NAMES_ACTOR.test(field) ? actorName(value, language) : value;
}
