// A `sensitive` mark that a person set in the console must outlive the next change of that schema in code.

import { isObject, type JsonObject } from '@/lib/util/json';

const isMarked = (schema: unknown): boolean => isObject(schema) && schema.sensitive === true;
const partOf = (holder: unknown, key: string | number): unknown =>
  Object.hasOwn(Object(holder), key) ? Object(holder)[key] : undefined;

/** Rebuilds `schema` from the inside out. `edit` gets each object, and what `other` has at the same place. */
function mapBeside(schema: unknown, other: unknown, edit: (own: JsonObject, other: unknown) => JsonObject): unknown {
  if (Array.isArray(schema)) return schema.map((item, index) => mapBeside(item, partOf(other, index), edit));
  if (!isObject(schema)) return schema;
  const entries = Object.entries(schema).map(([key, value]) => [key, mapBeside(value, partOf(other, key), edit)]);
  return edit(Object.fromEntries(entries), other);
}

/** `schema` with the marks that `marked` has at the same places. */
export const withMarksOf = (marked: unknown, schema: unknown): unknown =>
  mapBeside(schema, marked, (own, other) => (isMarked(other) ? { ...own, sensitive: true } : own));

/** `schema` with only those of its marks that `other` has too. */
export const withSharedMarks = (schema: unknown, other: unknown): unknown =>
  mapBeside(schema, other, (own, theirs) => {
    const { sensitive, ...rest } = own;
    return sensitive === true && !isMarked(theirs) ? rest : own;
  });
