// A property whose name some provider refuses has one alias, which is the same for all providers. So a call can be
// mapped back without knowing which list its model read.

import { getOrCreate } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { sha256 } from './digest';
import { propertiesOf, requiredOf } from './parameters';
import { PORTABLE_PROPERTY } from './providers';
import { allSchemas, applicableSchemas } from './subschemas';

/** From a name to the name that replaces it. */
export type Renames = ReadonlyMap<string, string>;

export const DEPENDENT_KEYWORDS = ['dependentRequired', 'dependentSchemas', 'dependencies'];

function namesIn(schema: JsonObject): string[] {
  const dependent = DEPENDENT_KEYWORDS.flatMap((keyword) => Object.entries(Object(schema[keyword])).flat(2));
  return [...Object.keys(propertiesOf(schema)), ...requiredOf(schema), ...dependent].filter(
    (name) => typeof name === 'string',
  );
}

/** The hash keeps an alias the same when a later version adds a similar name, as `top` beside `$top`. */
function aliasOf(name: string, isTaken: (alias: string) => boolean): string {
  const words = name.match(/[A-Za-z\d]+/g)?.join('_') ?? 'field';
  const stem = words.replace(/^(?=\d)/, '_').slice(0, 57);
  for (let salt = ''; ; salt += '+') {
    const alias = `${stem}_${sha256(name + salt).slice(0, 6)}`;
    if (!isTaken(alias)) return alias;
  }
}

/** The alias of each property, at any depth, that needs one. */
export function aliasesOf(schema: JsonObject): Renames {
  const taken = new Set(allSchemas(schema).flatMap(namesIn));
  const aliases = new Map<string, string>();
  for (const name of [...taken].filter((one) => !PORTABLE_PROPERTY.test(one)).sort()) {
    const alias = aliasOf(name, (one) => taken.has(one));
    taken.add(alias);
    aliases.set(name, alias);
  }
  return aliases;
}

/** No pattern is run on a key, because a slow one would hold up every call. */
const mayDescribe = (schema: JsonObject, key: string): unknown[] =>
  Object.hasOwn(propertiesOf(schema), key)
    ? [propertiesOf(schema)[key]]
    : [schema.additionalProperties, schema.unevaluatedProperties, ...Object.values(Object(schema.patternProperties))];

/**
 * Renames the keys of a value in place. A key changes only where the schema
 * names it, so free-form data stays as it is. A key also stays if its new name is there already.
 */
export function renameKeys(value: unknown, schema: JsonObject, root: JsonObject, renames: Renames): void {
  function visit(node: unknown, candidates: unknown[]): void {
    if (typeof node !== 'object' || node === null) return;
    const conditions = applicableSchemas(candidates, root).flatMap((one) => [one.if, one.not]);
    const schemas = applicableSchemas([...candidates, ...conditions], root);
    if (!schemas.length) return;
    if (!isObject(node)) {
      for (const [index, item] of (node as unknown[]).entries()) {
        const forItem = (one: JsonObject) => [Object(one.prefixItems)[index] ?? one.items, one.contains];
        visit(item, [...schemas.flatMap(forItem), ...schemas.map((one) => one.unevaluatedItems)]);
      }
      return;
    }
    const named = new Set(schemas.flatMap(namesIn));
    for (const [key, child] of Object.entries(node)) {
      const other = renames.get(key);
      const own = other !== undefined && named.has(other) ? other : key;
      if (typeof child === 'object')
        visit(
          child,
          schemas.flatMap((one) => mayDescribe(one, own)),
        );
      if (other === undefined || !named.has(own) || Object.hasOwn(node, other)) continue;
      delete node[key];
      node[other] = child;
    }
  }
  visit(value, [schema]);
}

export const reversed = (renames: Renames): Renames => new Map(Array.from(renames, ([from, to]) => [to, from]));

const ownNames = new WeakMap<JsonObject, Renames>();

/** From each alias to the skill's own name. */
export const ownNamesOf = (parameters: JsonObject): Renames =>
  getOrCreate(ownNames, parameters, () => reversed(aliasesOf(parameters)));

/** A call's input with the skill's own names. It is not changed, and is copied only if the skill has aliases. */
export function withOwnNames<Input>(parameters: JsonObject | undefined, given: Input): Input {
  if (!parameters || !ownNamesOf(parameters).size) return given;
  const input = structuredClone(given);
  renameKeys(input, parameters, parameters, ownNamesOf(parameters));
  return input;
}
