// The inputs of an operation that go in its body.

import { type BodyFormat, bodyFormatOf } from '@/lib/domain/skill/encoding';
import { withNote } from '@/lib/domain/skill/flatten-schema';
import { propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { mapValues } from '@/lib/util/collections';
import { MessageError } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { listOf, objectOf, textOf } from './document';
import { isBinary, typesOf, withoutUndefined } from './keywords';
import { type Input, isScalar, styleOf } from './parameters';
import type { SchemaReader } from './schema-reader';
import { plainText } from './texts';

export interface Body {
  contentType: string;
  inputs: Input[];
  isOptional: boolean;
  /** It takes fields that the document does not list. */
  isOpen: boolean;
  /** For a choice of objects: the fields that each of them needs. */
  choices: string[][];
}

type Media = { type: string; format: BodyFormat; schema: JsonObject; encoding: JsonObject };
type Fields = { properties: JsonObject; required: string[]; choices: string[][] };

const FILE = {
  type: 'object',
  properties: {
    filename: { type: 'string' },
    content_type: { type: 'string' },
    text: { type: 'string', description: 'The content, if it is text.' },
    base64: { type: 'string', description: 'The content in base64, if it is not text.' },
  },
  required: ['filename'],
  anyOf: [{ required: ['text'] }, { required: ['base64'] }],
  additionalProperties: false,
};

export const isTextType = (type: string): boolean => /^text\/|json|xml|yaml|graphql|sql|jwt|javascript/i.test(type);
const mayBeObject = (schema: JsonObject): boolean => !schema.type || typesOf(schema).includes('object');

function mediaOf(reader: SchemaReader, given: string, media: JsonObject): Media {
  const schema = reader.read(media.schema);
  const isRaw = isBinary(schema) && !schema.properties;
  const isPattern = given.includes('*') || !/^[\w.+-]+\/[ -z]+$/.test(given);
  const takesJson = /json|^(application|\*)\/\*/.test(given) || !given.includes('/');
  const type = !isPattern ? given : takesJson && !isRaw ? 'application/json' : 'application/octet-stream';
  return { type, format: isRaw ? 'other' : bodyFormatOf(type), schema, encoding: objectOf(media.encoding) };
}

/** A file is only right in a multipart body. Otherwise JSON is the easiest for a model. */
function rankOf(reader: SchemaReader, { type, format, schema }: Media): number {
  const hasFile = Object.values(propertiesOf(schema)).some((one) => isBinary(reader.read(one)));
  if (format === 'multipart' && hasFile) return 0;
  if (format === 'json') return /^application\/json\b/i.test(type) ? 1 : 2;
  return { form: 3, multipart: 4, other: isTextType(type) ? 5 : 6 }[format];
}

/** The fields of an object. For a choice of objects they are the fields of all, since no provider takes a union as input. */
function fieldsOf(reader: SchemaReader, schema: JsonObject, known = new Map<JsonObject, Fields>()): Fields {
  const found = known.get(schema);
  if (found) return found;
  // A branch that leads back to this schema adds nothing.
  known.set(schema, { properties: {}, required: [], choices: [] });
  const branches = listOf(schema.anyOf)
    .map((one) => reader.read(one))
    .filter(mayBeObject)
    .map((one) => fieldsOf(reader, one, known));
  const alternatives = new Map<string, Set<unknown>>();
  for (const [name, one] of branches.flatMap(({ properties }) => Object.entries(properties)))
    alternatives.set(name, (alternatives.get(name) ?? new Set()).add(one));
  const united = mapValues(Object.fromEntries(alternatives), (all) => {
    const keyOf = (one: unknown) => (isScalar(reader.read(one)) ? JSON.stringify(reader.read(one)) : reader.read(one));
    const [first, ...others] = new Map(Array.from(all, (one) => [keyOf(one), one])).values();
    return others.length ? { description: reader.read(first).description, anyOf: [first, ...others] } : first;
  });
  const inAll = (branches[0]?.required ?? []).filter((name) => branches.every((one) => one.required.includes(name)));
  const fields = {
    properties: { ...propertiesOf(schema), ...united, ...propertiesOf(schema) },
    required: [...new Set([...requiredOf(schema).map(String), ...inAll])],
    choices: branches.map(({ required }) => required),
  };
  known.set(schema, fields);
  return fields;
}

function fieldInput(reader: SchemaReader, media: Media, name: string, given: unknown, required: boolean): Input {
  const input: Input = { in: 'field', name, schema: reader.read(given), required };
  if (media.format === 'json') return input;
  const { nullable, ...schema } = input.schema;
  const encoding = objectOf(media.encoding[name]);
  const [type = ''] = textOf(encoding.contentType).split(/\s*,\s*/);
  const style = type.includes('json') && !isScalar(schema) ? { style: 'json' as const } : styleOf(encoding);
  if (media.format === 'form') return { ...input, schema, ...style };

  const content_type = type && !type.includes('*') ? type : undefined;
  const { description } = schema;
  if (isBinary(schema)) return { ...input, content_type, schema: withoutUndefined({ ...FILE, description }) };
  if (isBinary(reader.read(schema.items))) return { ...input, content_type, schema: { ...schema, items: FILE } };
  return { ...input, schema, content_type, ...style };
}

/** One parameter, `body`, that is the whole body. */
function wholeInput({ type, format, schema }: Media, body: JsonObject): Input {
  const description = plainText(body.description) || schema.description;
  const input = { in: 'body' as const, name: 'body', required: body.required === true };
  if (format !== 'other') return { ...input, schema: withoutUndefined({ ...schema, description }) };
  if (schema.properties || schema.items) throw new MessageError(msg('openapi.unknown_body', { type }));
  const isText = isTextType(type) && !isBinary(schema);
  const note = isText ? `The content, as ${type}.` : `The content, as ${type}, in base64.`;
  const style = isText ? undefined : 'base64';
  return { ...input, style, schema: { type: 'string', description: withNote(description, note) } };
}

/** Null if the operation takes no body. */
export function bodyOf(reader: SchemaReader, method: string, body: JsonObject): Body | null {
  const [media] = Object.entries(objectOf(body.content))
    .map(([type, one]) => mediaOf(reader, type.trim(), objectOf(one)))
    .sort((a, b) => rankOf(reader, a) - rankOf(reader, b));
  if (!media) return null;
  const isOptional = body.required !== true;
  if (method === 'GET' || method === 'HEAD') {
    if (isOptional) return null;
    throw new MessageError(msg('openapi.body_in_read', { method }));
  }

  const { type, format, schema } = media;
  const found = { contentType: format === 'multipart' ? 'multipart/form-data' : type, isOptional };
  const { properties, required, choices } = fieldsOf(reader, schema);
  const names = [...new Set([...Object.keys(properties), ...required])];
  const isEmpty = schema.additionalProperties === false || schema.properties !== undefined;
  const isObject = format !== 'other' && mayBeObject(schema) && (names.length > 0 || isEmpty);
  if (isObject) {
    const inputs = names.map((name) => fieldInput(reader, media, name, properties[name], required.includes(name)));
    return { ...found, inputs, isOpen: Boolean(schema.additionalProperties), choices };
  }
  if ((format === 'form' || format === 'multipart') && !mayBeObject(schema))
    throw new MessageError(msg('openapi.form_not_object'));
  const whole = wholeInput(
    format === 'json' || format === 'other' ? media : { ...media, schema: { ...schema, type: 'object' } },
    body,
  );
  return { ...found, inputs: [whole], isOpen: false, choices: [] };
}
