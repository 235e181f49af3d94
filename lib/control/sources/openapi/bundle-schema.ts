// Makes one JSON Schema that stands alone, of a bounded size.

import { withNote } from '@/lib/domain/skill/flatten-schema';
import { mapSubschemas } from '@/lib/domain/skill/subschemas';
import { mapValues } from '@/lib/util/collections';
import { type JsonObject, textOrJson } from '@/lib/util/json';
import { listOf } from './document';
import { typesOf, withoutUndefined } from './keywords';
import type { SchemaReader } from './schema-reader';
import { plainText } from './texts';

/** Levels are added from the top until one of these is reached. The rest accepts any value of its type. */
const MAX_CHARS = 60_000;
const MAX_DEPTH = 16;
/** A smaller schema with none inside it is repeated, since that reads better than a reference. */
const MAX_REPEATED_CHARS = 500;
const OUTLINE_CHARS = 100;
const MAX_DEFAULT_CHARS = 100;

interface Visit {
  depth: number;
  uses: number;
  isExpanded: boolean;
}

function childrenOf(schema: JsonObject): JsonObject[] {
  const children: JsonObject[] = [];
  mapSubschemas(schema, (child) => children.push(child));
  return children;
}

const ownLength = (schema: JsonObject): number => JSON.stringify(mapSubschemas(schema, () => ({ type: '' }))).length;

/** Validation would fill a default in, and a PATCH would then overwrite fields that the caller did not name. */
function withDefaultInWords({ default: preset, ...schema }: JsonObject): JsonObject {
  const text = preset === undefined ? '' : textOrJson(preset);
  if (!text || text.length > MAX_DEFAULT_CHARS || /default/i.test(String(schema.description))) return schema;
  return { ...schema, description: withNote(schema.description, `Default: ${text}`) };
}

function withNull({ nullable, ...schema }: JsonObject): JsonObject {
  if (!nullable) return schema;
  return withoutUndefined({
    ...schema,
    type: schema.type && [...new Set([...typesOf(schema), 'null'])],
    enum: schema.enum && [...new Set([...listOf(schema.enum), null])],
    anyOf: schema.anyOf && [...listOf(schema.anyOf), { type: 'null' }],
  });
}

const outlineOf = ({ type, nullable, sensitive, description }: JsonObject): JsonObject =>
  withoutUndefined({ type, nullable, sensitive, description: plainText(description, OUTLINE_CHARS) || undefined });

/** `given` are the skill's parameters, as `reader.read` gave them. A schema that is used twice goes into `$defs`. */
export function bundleSchema(
  reader: SchemaReader,
  given: Record<string, JsonObject>,
): { properties: Record<string, JsonObject>; $defs?: JsonObject; isShortened: boolean } {
  // Copies, so that a parameter is never a bare reference.
  const tops = mapValues(given, (schema) => ({ ...schema }));
  const visits = new Map<JsonObject, Visit>(
    Object.values(tops).map((top) => [top, { depth: 0, uses: 1, isExpanded: false }]),
  );
  const isRepeated = (schema: JsonObject) => !childrenOf(schema).length && ownLength(schema) <= MAX_REPEATED_CHARS;
  const outlineLength = (schema: JsonObject): number => JSON.stringify(outlineOf(schema)).length;
  let length = 0;
  let isShortened = false;
  for (const [schema, visit] of visits) {
    const children = childrenOf(schema).map((child) => reader.read(child));
    const cost = children.reduce((sum, child) => sum + outlineLength(child), ownLength(schema) - outlineLength(schema));
    visit.isExpanded = length + cost <= MAX_CHARS && (visit.depth < MAX_DEPTH || !children.length);
    isShortened ||= !visit.isExpanded;
    if (!visit.isExpanded) continue;
    length += cost;
    for (const child of children) {
      const known = visits.get(child);
      if (!known) visits.set(child, { depth: visit.depth + 1, uses: 1, isExpanded: false });
      else if (isRepeated(child)) length += ownLength(child) - outlineLength(child);
      else known.uses++;
    }
  }

  const names = new Map<JsonObject, string>();
  const taken = new Set<string>();
  for (const [schema, { uses, isExpanded }] of visits) {
    if (uses === 1 || !isExpanded) continue;
    const stem =
      reader
        .nameOf(schema)
        .replace(/\W+|^_+/g, '_')
        .slice(0, 60) || 'schema';
    let name = stem;
    for (let count = 2; taken.has(name); count++) name = `${stem}_${count}`;
    taken.add(name);
    names.set(schema, name);
  }
  function write(schema: JsonObject): JsonObject {
    if (!visits.get(schema)?.isExpanded) return withNull(outlineOf(schema));
    const written = mapSubschemas(schema, (child) => {
      const inner = reader.read(child);
      return names.has(inner) ? { $ref: `#/$defs/${names.get(inner)}` } : write(inner);
    });
    return withNull(withDefaultInWords(written));
  }
  const $defs = Object.fromEntries(Array.from(names, ([schema, name]) => [name, write(schema)]));
  return { properties: mapValues(tops, write), $defs: names.size ? $defs : undefined, isShortened };
}
