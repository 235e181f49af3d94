import { withoutInlineFlags } from '@/lib/util/inline-flags';
import { isObject, type JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import type { SourceNode } from '../parsing/source-node';
import { asFlag, closestWord } from '../parsing/spelling';
import { didYouMean, quote, type Reporter } from '../problems';
import { type FieldList, readFieldList } from './shorthand';
import { JSON_TYPES, unionOf } from './type-names';
import { asList, asText, readFlag } from './values';

const words = (text: string) => text.trim().split(/\s+/);
const ONE_SCHEMA = words(`items additionalItems additionalProperties unevaluatedItems unevaluatedProperties
  propertyNames contains not if then else`);
const SCHEMA_LISTS = words('allOf anyOf oneOf prefixItems');
const SCHEMA_MAPS = words('$defs definitions patternProperties dependentSchemas');
const NUMBERS = words(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems
  maxItems minProperties maxProperties`);
const FLAGS = words('sensitive nullable uniqueItems deprecated readOnly writeOnly');
const CHOICES = words('enum values choices options');
export const KEYWORDS = new Set([
  ...[ONE_SCHEMA, SCHEMA_LISTS, SCHEMA_MAPS, NUMBERS, FLAGS, CHOICES].flat(),
  ...words(`type properties required optional const default format pattern title
    description example examples dependencies dependentRequired min max $ref $schema $id $comment`),
]);
/** These keywords name a dialect or a URL, or make Ajv asynchronous. */
const DROPPED = words('$schema $id id $async optional');

function readType(source: SourceNode): JsonObject {
  const names = [source.value].flat().map(String);
  const schema = unionOf(names);
  if (schema) return schema;
  const meant = names.map((name) => closestWord(name, JSON_TYPES)).find((name) => name && !names.includes(name));
  const remedy = meant ? didYouMean(quote(meant)) : msg('remedy.use_known_type', { types: JSON_TYPES });
  throw source.error(msg('schema.unknown_type', { type: quote(source.value) }), remedy);
}

/** JSON Schema wants JavaScript's strict syntax, which lacks some of Python's and refuses needless escapes. */
function readPattern(source: SourceNode): string {
  const hex = (character: string) => `\\x${character.charCodeAt(0).toString(16)}`;
  const typed = String(source.value);
  const translated = typed
    .replaceAll('(?P<', '(?<')
    .replace(/^(\(\?\w+\))?\\A/, '$1^')
    .replace(/\\(.)(-(?!\]))?/g, (whole, escaped: string, dash = '') => {
      if (/[wds]/i.test(escaped)) return `\\${escaped}${dash && hex(dash)}`;
      if (/z/i.test(escaped)) return `$${dash}`;
      return /[-_ !"#%&',:;<=>@`~]/.test(escaped) ? hex(escaped) + dash : whole;
    });
  for (const spell of [() => typed, () => translated, () => withoutInlineFlags(translated)]) {
    try {
      const pattern = spell();
      return new RegExp(pattern, 'u') && pattern;
    } catch {
      // Try the next spelling.
    }
  }
  throw source.error(msg('schema.bad_pattern', { pattern: quote(typed) }), msg('remedy.write_js_pattern'));
}

const asNumber = (value: unknown) =>
  typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value.trim()) ? Number(value) : value;

function readKeyword(key: string, source: SourceNode, report: Reporter): unknown {
  const { value } = source;
  const read = (inner: SourceNode) => readSubschema(inner, report);
  if (Array.isArray(value) && (SCHEMA_LISTS.includes(key) || key === 'items')) return source.items().map(read);
  if (ONE_SCHEMA.includes(key)) return read(source);
  if (SCHEMA_MAPS.includes(key)) return Object.fromEntries(source.entries().map(([name, one]) => [name, read(one)]));
  if (NUMBERS.includes(key)) return asNumber(value);
  if (FLAGS.includes(key)) return readFlag(source, key);
  if (key === 'pattern') return readPattern(source);
  if (key === 'description' || key === 'title') return asText(value);
  if (CHOICES.includes(key) && typeof value === 'string') return asList(value, /[,，、|]/);
  if (key === 'examples') return [value].flat();
  const meant = KEYWORDS.has(key) ? undefined : closestWord(key, KEYWORDS);
  if (meant) report.warn(source.place, msg('schema.ineffective_key', { key: quote(key) }), didYouMean(quote(meant)));
  return value;
}

function rename(schema: JsonObject, from: string, to: string): void {
  if (!(from in schema) || to in schema) return;
  schema[to] = schema[from];
  delete schema[from];
}

/** Rewrites the keywords of older drafts, OpenAPI and home-made formats. */
function modernise(schema: JsonObject): void {
  for (const key of CHOICES) {
    const choices = schema[key];
    if (Array.isArray(choices) && !choices.some(isObject)) rename(schema, key, 'enum');
  }
  // A list's choices are those of its items.
  if (schema.type === 'array' && Array.isArray(schema.enum) && !schema.enum.some(Array.isArray)) {
    schema.items = { ...(schema.items as JsonObject), enum: schema.enum };
    delete schema.enum;
  }
  if (Array.isArray(schema.items)) {
    rename(schema, 'items', 'prefixItems');
    rename(schema, 'additionalItems', 'items');
  }
  rename(schema, 'desc', 'description');
  const measure = { string: 'Length', array: 'Items' }[String(schema.type)] ?? 'imum';
  for (const [short, exclusive] of [
    ['min', 'exclusiveMinimum'],
    ['max', 'exclusiveMaximum'],
  ] as const) {
    if (typeof schema[short] === 'number') rename(schema, short, short + measure);
    rename(schema, `${short}_length`, `${short}Length`);
    const isExclusive = schema[exclusive];
    if (typeof isExclusive !== 'boolean') continue;
    delete schema[exclusive];
    if (isExclusive) rename(schema, `${short}imum`, exclusive);
  }
}

function allowNull({ nullable, ...schema }: JsonObject): JsonObject {
  if (!nullable) return schema;
  if (['$ref', 'const', ...SCHEMA_LISTS].some((key) => key in schema)) {
    const { description, default: preset, sensitive, ...rule } = schema;
    return { description, default: preset, sensitive, anyOf: [rule, { type: 'null' }] };
  }
  if (schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (Array.isArray(schema.enum)) schema.enum = [...new Set([...schema.enum, null])];
  return schema;
}

function hasType(value: unknown, type: unknown): boolean {
  if (type === 'integer') return Number.isInteger(value);
  if (value === null || Array.isArray(value)) return type === (value ? 'array' : 'null');
  return typeof value === type;
}

/** A default is filled in before validation, so one that its own schema refuses would fail every call that omits it. */
function checkDefault(schema: JsonObject, source: SourceNode, report: Reporter): void {
  if (schema.default === undefined) return;
  const fits = (value: unknown) =>
    (!schema.type || [schema.type].flat().some((type) => hasType(value, type))) &&
    (!Array.isArray(schema.enum) || (typeof value === 'object' && value !== null) || schema.enum.includes(value));
  const typed = schema.default;
  const readings = [typed, asNumber(typed), asFlag(typed), typeof typed === 'number' ? String(typed) : undefined];
  schema.default = readings.find((value) => value !== undefined && fits(value));
  if (schema.default !== undefined || typed === null) return;
  const message = msg('schema.bad_default', { value: quote(typed) });
  report.warn(source.at('default').place, message, msg('remedy.change_default'));
}

function readSubschema(source: SourceNode, report: Reporter): unknown {
  if (typeof source.value === 'string') return asFlag(source.value) ?? readType(source);
  return isObject(source.value) ? readSchemaObject(source, report) : source.value;
}

/** Turns one schema, and those inside it, into JSON Schema 2020-12. */
export function readSchemaObject(source: SourceNode, report: Reporter): JsonObject {
  const type = source.at('type');
  const schema: JsonObject = type.value == null ? {} : readType(type);
  for (const [key, inner] of source.entries()) {
    const isBlank = inner.value === null && key !== 'default' && key !== 'const';
    if (isBlank || DROPPED.includes(key) || ['type', 'properties', 'required', '__proto__'].includes(key)) continue;
    schema[key] = readKeyword(key, inner, report);
  }

  const listed = source.at('required').value;
  const required =
    typeof listed === 'string' && asFlag(listed) === undefined && schema.type === 'object'
      ? listed.split(/\s*,\s*/)
      : listed;
  const names = Array.isArray(required) ? required.map(String) : [];
  if (source.at('properties').value != null) {
    const fields = readFields(source.at('properties'), report);
    schema.properties = fields.properties;
    names.push(...fields.required);
  }
  const known = Object.keys(schema.properties ?? {});
  for (const name of names) {
    const meant = known.includes(name) ? undefined : closestWord(name, known);
    const message = msg('schema.unknown_required', { name: quote(name) });
    if (meant) report.warn(source.at('required').place, message, didYouMean(quote(meant)));
  }
  if (names.length > 0) schema.required = [...new Set(names)];

  modernise(schema);
  if (type.value === 'enum') {
    if (!Array.isArray(schema.enum)) throw type.error(msg('schema.empty_enum'), msg('remedy.add_enum_values'));
    if (schema.enum.every((choice) => typeof choice === 'string')) schema.type = 'string';
  }
  const settled = allowNull(schema);
  checkDefault(settled, source, report);
  return settled;
}

export const readFields = (source: SourceNode, report: Reporter): FieldList =>
  readFieldList(source, (field) => readSchemaObject(field, report));
