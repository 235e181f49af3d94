// OpenAI's strict mode holds a model to the schema, and refuses the whole request if the schema is outside its subset.

import { sumOf } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { propertiesOf, requiredOf } from './parameters';
import { allSchemas, mapSubschemas } from './subschemas';

/** At the root of `parameters`, it asks for strict mode. No model is shown it. */
export const STRICT_KEYWORD = 'x-strict';

const KEYWORDS = new Set(
  `type properties required additionalProperties items anyOf enum const description title default $defs $ref pattern format
  minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems`.split(/\s+/),
);
const FORMATS = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
const LIMITS = { properties: 5000, depth: 10, enumValues: 1000, chars: 120_000 };

function depthOf(schema: JsonObject): number {
  let deepest = 0;
  mapSubschemas(schema, (child) => {
    deepest = Math.max(deepest, depthOf(child));
  });
  return deepest + (schema.properties || schema.items ? 1 : 0);
}

function faultOf(schema: JsonObject): string | undefined {
  const keywords = Object.keys(schema);
  const unknown = keywords.find((keyword) => !KEYWORDS.has(keyword));
  if (unknown) return unknown;
  if (schema.$ref)
    return keywords.length > 1 || !/^#(\/\$defs\/[^/]+)?$/.test(String(schema.$ref)) ? '$ref' : undefined;
  if (!schema.type && !schema.anyOf) return 'type';
  if (schema.format && !FORMATS.test(String(schema.format))) return 'format';
  if (![schema.type].flat().includes('object')) return undefined;
  if (schema.additionalProperties !== false) return 'additionalProperties';
  const [names, required] = [Object.keys(propertiesOf(schema)), requiredOf(schema)];
  if (!isObject(schema.properties)) return 'properties';
  return names.length === required.length && names.every((name) => required.includes(name)) ? undefined : 'required';
}

/** The first keyword that keeps a schema out of strict mode, if any does. */
export function strictModeFault(root: JsonObject): string | undefined {
  const schemas = allSchemas(root);
  const total = (count: (schema: JsonObject) => number): number => sumOf(schemas.map(count));
  if (total(({ enum: values }) => Object(values).length ?? 0) > LIMITS.enumValues) return 'enum';
  const isTooLarge =
    total((schema) => Object.keys(propertiesOf(schema)).length) > LIMITS.properties ||
    depthOf(root) > LIMITS.depth ||
    JSON.stringify(root).length > LIMITS.chars;
  return isTooLarge ? 'properties' : schemas.map(faultOf).find(Boolean);
}
