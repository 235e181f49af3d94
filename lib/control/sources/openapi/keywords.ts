// One schema's own keywords, from any version of OpenAPI, as JSON Schema 2020-12. A keyword that is malformed, or that
// we would check more strictly than the service does, is left out: the service still checks it.

import { isObject, type JsonObject } from '@/lib/util/json';
import { listOf, objectOf, textOf } from './document';
import { plainText } from './texts';

const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'];
const MAX_EXAMPLE_CHARS = 100;
/** A longer list of values is not shown to a model. */
const MAX_ENUM_CHARS = 20_000;

export const typesOf = (schema: JsonObject): unknown[] => [schema.type ?? []].flat();
export const isBinary = ({ format }: JsonObject): boolean => format === 'binary';

function isPattern(pattern: unknown): pattern is string {
  // `/abc/` is a common mistake, and would match no value.
  if (typeof pattern !== 'string' || /^\/.*\/\w*$/s.test(pattern)) return false;
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

/** Documents often list `1` for a string, or `"1"` for a number. */
function asType(value: unknown, [type, other]: string[]): unknown {
  if (other || typeof value === 'object') return value;
  if (type === 'string') return String(value);
  if (type === 'boolean' && /^(true|false)$/i.test(String(value))) return /true/i.test(String(value));
  return (type === 'integer' || type === 'number') && /^-?\d+(\.\d+)?$/.test(String(value)) ? Number(value) : value;
}

function boundsOf(given: JsonObject): JsonObject {
  const bounds: JsonObject = {};
  for (const key of COUNTS) if (Number.isSafeInteger(given[key]) && Number(given[key]) >= 0) bounds[key] = given[key];
  for (const [plain, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (Number.isFinite(given[plain])) bounds[given[exclusive] === true ? exclusive : plain] = given[plain];
    if (Number.isFinite(given[exclusive])) bounds[exclusive] = given[exclusive];
  }
  // In floating point, 19.99 is not a multiple of 0.01.
  if (Number.isInteger(given.multipleOf) && Number(given.multipleOf) > 0) bounds.multipleOf = given.multipleOf;
  return bounds;
}

/** The keywords that hold no other schema. */
export function valueKeywords(given: JsonObject): JsonObject {
  const types = [...new Set(typesOf(given).map((type) => textOf(type ?? 'null').toLowerCase()))].filter((type) =>
    TYPES.includes(type),
  );
  const isFile = given.type === 'file' || (given.contentMediaType && !given.contentEncoding && !given.contentSchema);
  const choices = listOf('const' in given ? [given.const] : given.enum).map((value) => asType(value, types));
  const example = given.example ?? listOf(given.examples)[0];
  const isShort = example !== undefined && typeof example !== 'object' && String(example).length <= MAX_EXAMPLE_CHARS;
  const keywords = {
    type: given.type === 'file' ? 'string' : types.length > 1 ? types : types[0],
    description: plainText(given.description ?? given.title) || undefined,
    format: isFile ? 'binary' : textOf(given.format) || undefined,
    enum: choices.length && JSON.stringify(choices).length <= MAX_ENUM_CHARS ? uniqueValues(choices) : undefined,
    pattern: isPattern(given.pattern) ? given.pattern : undefined,
    ...boundsOf(given),
    default: given.default === null ? undefined : (asType(given.default ?? null, types) ?? undefined),
    examples: isShort && example !== '' && !choices.length ? [asType(example, types)] : undefined,
    uniqueItems: given.uniqueItems === true || undefined,
    deprecated: given.deprecated === true || undefined,
    readOnly: given.readOnly === true || undefined,
    nullable: given.nullable === true || given['x-nullable'] === true || undefined,
    sensitive: given.format === 'password' || undefined,
  };
  return withoutUndefined(keywords);
}

const uniqueValues = (values: unknown[]): unknown[] => [
  ...new Map(values.map((value) => [JSON.stringify(value), value])).values(),
];

export const withoutUndefined = <Fields extends object>(fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;

/** A discriminator's values are in its mapping, or are the schemas' names. A model must find them in the branch itself. */
function withDiscriminator(branch: unknown, discriminator: unknown): unknown {
  const { propertyName, mapping } = objectOf(discriminator);
  const { $ref } = objectOf(branch);
  if (typeof propertyName !== 'string' || typeof $ref !== 'string') return branch;
  const name = $ref.split('/').at(-1);
  const mapped = Object.entries(objectOf(mapping)).flatMap(([value, to]) => (to === $ref || to === name ? value : []));
  const properties = { [propertyName]: { enum: mapped.length ? mapped : [name] } };
  // The branch comes first, so that its own list of values holds if the two disagree.
  return { allOf: [branch, { properties }] };
}

/** The keywords that hold other schemas, which stay as the document has them. */
export function childKeywords(given: JsonObject): JsonObject {
  const { properties, items, prefixItems, additionalProperties, patternProperties } = given;
  const schemas = (list: unknown): unknown => (listOf(list).length ? listOf(list).map(objectOf) : undefined);
  const fields = Object.entries(objectOf(properties)).filter(([name]) => name !== '__proto__');
  // Some documents mark the property itself, as a parameter is marked.
  const marked = fields.filter(([, schema]) => Object(schema).required === true).map(([name]) => name);
  const required = [...new Set([...listOf(given.required).map(textOf), ...marked])];
  const allowsMore = isObject(additionalProperties) || typeof additionalProperties === 'boolean';
  return withoutUndefined({
    properties: fields.length ? Object.fromEntries(fields.map(([name, one]) => [name, objectOf(one)])) : undefined,
    required: required.length ? required : undefined,
    additionalProperties: patternProperties ? true : allowsMore ? additionalProperties : undefined,
    prefixItems: schemas(prefixItems ?? items),
    items: isObject(items) ? items : undefined,
    // The branches of a `oneOf` often overlap, and then no value would match exactly one.
    anyOf: schemas(listOf(given.oneOf ?? given.anyOf).map((one) => withDiscriminator(one, given.discriminator))),
  });
}
