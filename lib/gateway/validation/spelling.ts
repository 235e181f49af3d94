import { ownNamesOf, reversed } from '@/lib/domain/skill/parameter-aliases';
import { PROVIDERS } from '@/lib/domain/skill/providers';
import { bigintReplacer, type JsonObject } from '@/lib/util/json';

/** A property's name as a hint should spell it. */
export type Spelling = (name: string) => string;

/**
 * A call does not say which list its model read, but its keys rule some lists out. If the lists that remain disagree on a
 * name, the hint gives both spellings.
 */
export function spellingOf(parameters: JsonObject, given: JsonObject): Spelling | undefined {
  const aliases = reversed(ownNamesOf(parameters));
  if (!aliases.size) return undefined;
  const text = JSON.stringify(given, bigintReplacer);
  const wasSent = (key: string): boolean => text.includes(`${JSON.stringify(key)}:`);
  const sent = [...aliases].filter((names) => names.some(wasSent));
  const lists = Object.values(PROVIDERS)
    .map(
      ({ propertyName }) =>
        (name: string) =>
          (propertyName?.test(name) === false && aliases.get(name)) || name,
    )
    .filter((shown) => sent.every(([name]) => wasSent(shown(name))));
  return (name) => {
    const alias = aliases.get(name);
    if (!alias) return name;
    const spellings = new Set(lists.map((shown) => shown(name)));
    return spellings.size === 1 ? [...spellings].join('') : `${alias} (${name})`;
  };
}
