// No provider takes a union as a tool's schema. Its branches become one object, so that arguments need no wrapper.

import { getOrCreate, mapValues } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { propertiesOf, requiredOf } from './parameters';
import { schemaOfRef } from './subschemas';

export const REFUSED_AT_ROOT = ['anyOf', 'oneOf', 'allOf', 'not', 'enum', 'const'];
/** These keywords have a meaning only together, so a group must come from one schema. */
const GROUPS = [
  ['if', 'then', 'else'],
  ['prefixItems', 'items'],
  ['contains', 'minContains', 'maxContains'],
  ['patternProperties', 'additionalProperties'],
];
const MAX_NOTE_CHARS = 500;
/** Unions that refer to other unions could double a property's choices at each level. */
const MAX_CHOICE_CHARS = 50_000;

/** One schema for two that both hold. Where they have the same keyword, the first is kept. */
export function mergeSchemas(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...first, ...second, ...first };
  for (const group of GROUPS.filter((keywords) => keywords.some((keyword) => keyword in first)))
    for (const keyword of group) if (!(keyword in first)) delete merged[keyword];
  if (first.properties && second.properties)
    merged.properties = mapValues({ ...propertiesOf(first), ...propertiesOf(second) }, (either, name) => {
      const [one, other] = [first, second].map((schema) => propertiesOf(schema)[name]);
      return isObject(one) && isObject(other) ? mergeSchemas(one, other) : isObject(one) ? one : either;
    });
  if (first.required && second.required) merged.required = [...new Set([...requiredOf(first), ...requiredOf(second)])];
  return merged;
}

/** The properties of all branches. Only what every branch requires is required. */
function unite(branches: JsonObject[], parent: JsonObject): JsonObject {
  const names = new Set(branches.flatMap((branch) => Object.keys(propertiesOf(branch))));
  const properties = [...names].flatMap((name) => {
    const having = branches.filter((branch) => Object.hasOwn(propertiesOf(branch), name));
    // The other branches allow whatever the parent allows.
    if (having.length < branches.length && Object.hasOwn(propertiesOf(parent), name)) return [];
    const schemas = having.map((branch) => propertiesOf(branch)[name]).filter((schema) => schema !== false);
    const choices = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
    if (choices.length > 1 && JSON.stringify(choices).length > MAX_CHOICE_CHARS) return [[name, {}]];
    return choices.length ? [[name, choices.length > 1 ? { anyOf: choices } : choices[0]]] : [];
  });
  const required = requiredOf(branches[0]).filter((name) => branches.every((one) => requiredOf(one).includes(name)));
  return { properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

/** Tells the model which fields belong together, since the flat schema no longer does. */
function noteOn(branches: JsonObject[], shownName: (name: string) => string): string | undefined {
  const sets = branches.map((branch) =>
    requiredOf(branch).map((name) => {
      const fixed = Object(propertiesOf(branch)[String(name)]).const;
      return shownName(String(name)) + (fixed === undefined ? '' : ` = ${JSON.stringify(fixed)}`);
    }),
  );
  const choices = [...new Set(sets.map((set) => `(${set.join(', ')})`))];
  const note = `Give the fields of one of these sets: ${choices.join(' or ')}.`;
  return choices.length > 1 && sets.every((set) => set.length) && note.length <= MAX_NOTE_CHARS ? note : undefined;
}

export const withNote = (description: unknown, note: string): string =>
  description ? `${description}\n${note}` : note;

/** The root without the keywords of `REFUSED_AT_ROOT`, and without a `$ref`. */
export function flattenRoot(root: JsonObject, shownName: (name: string) => string): JsonObject {
  const done = new Map<JsonObject, JsonObject>();
  function flatten(schema: unknown): JsonObject {
    if (!isObject(schema)) return {};
    return getOrCreate(done, schema, () => {
      // A branch that refers back to this schema adds nothing.
      done.set(schema, {});
      const { $ref, allOf, anyOf, oneOf, not, enum: _, const: __, unevaluatedProperties, ...own } = schema;
      const parts = [typeof $ref === 'string' && schemaOfRef($ref, root), allOf].flat();
      let flat = parts.map(flatten).reduce(mergeSchemas, own);
      for (const union of [anyOf, oneOf].filter(Array.isArray)) {
        const branches = union.map(flatten).filter(({ type = 'object' }) => [type].flat().includes('object'));
        const note = noteOn(branches, shownName);
        flat = mergeSchemas(flat, unite(branches, flat));
        if (note) flat.description = withNote(flat.description, note);
      }
      return flat;
    });
  }
  return flatten(root);
}
