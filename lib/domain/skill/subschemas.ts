// Finds the schemas inside a JSON Schema.

import { mapValues } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { isPointer, resolveRef } from '@/lib/util/json-pointer';

const HOLDS_ONE =
  /^(items|contains|not|if|then|else|propertyNames|contentSchema|(additional|unevaluated)(Items|Properties))$/;
const HOLDS_LIST = /^(allOf|anyOf|oneOf|prefixItems)$/;
const HOLDS_MAP = /^(properties|patternProperties|dependentSchemas|dependencies|\$defs|definitions)$/;

/** A copy in which `map` has replaced each direct subschema. `name` is its key, under a keyword such as `properties`. */
export function mapSubschemas(
  schema: JsonObject,
  map: (child: JsonObject, keyword: string, name?: string) => unknown,
): JsonObject {
  return mapValues(schema, (value, keyword) => {
    const one = (child: unknown, name?: string): unknown => (isObject(child) ? map(child, keyword, name) : child);
    if (HOLDS_MAP.test(keyword) && isObject(value)) return mapValues(value, one);
    if (HOLDS_LIST.test(keyword) && Array.isArray(value)) return value.map((child) => one(child));
    return HOLDS_ONE.test(keyword) ? one(value) : value;
  });
}

/** The schema and every schema inside it. */
export function allSchemas(root: JsonObject): JsonObject[] {
  const all = [root];
  for (const schema of all) mapSubschemas(schema, (child) => all.push(child));
  return all;
}

function findAnchor(schema: unknown, name: string): unknown {
  if (typeof schema !== 'object' || schema === null) return undefined;
  if (isObject(schema) && (schema.$anchor === name || schema.$id === name)) return schema;
  return Object.values(schema)
    .map((child) => findAnchor(child, name))
    .find(Boolean);
}

export function schemaOfRef(ref: string, root: JsonObject): unknown {
  return isPointer(ref) ? resolveRef(ref, root) : findAnchor(root, ref.replace(/^#/, ''));
}

/** Every schema that may apply to one value. Any branch of a union counts. */
export function applicableSchemas(schemas: unknown[], root: JsonObject): JsonObject[] {
  const all = new Set(schemas.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf, then, else: otherwise, dependentSchemas } of all) {
    const target = typeof $ref === 'string' && schemaOfRef($ref, root);
    for (const branch of [target, allOf, anyOf, oneOf, then, otherwise, Object.values(dependentSchemas ?? {})].flat()) {
      if (isObject(branch)) all.add(branch);
    }
  }
  return [...all];
}
