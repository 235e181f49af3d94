// Turns one operation into the fields of an HTTP skill.

import { bodyFormatOf, type Placement } from '@/lib/domain/skill/encoding';
import { displayLength } from '@/lib/domain/skill/lint';
import { HTTP_METHODS, READ_METHODS } from '@/lib/domain/skill/remote';
import { MessageError } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Body, bodyOf, isTextType } from './body';
import { bundleSchema } from './bundle-schema';
import { listOf, objectOf, resolve, textOf } from './document';
import { withoutUndefined } from './keywords';
import { type DocumentOperation, detailsOf } from './operations';
import { type Input, inputsOfParameters, PATH_PARAMETER } from './parameters';
import type { OperationSummary, OperationWarning, SecretChoices } from './schema';
import type { SchemaReader } from './schema-reader';
import { type Credential, credentialsOf, secretNameOf } from './security';
import { plainText } from './texts';

export interface SkillOptions {
  root: JsonObject;
  reader: SchemaReader;
  api: string;
  baseUrl: string;
  secrets: SecretChoices;
}

type NamedInput = Input & { from: string };

const TIMEOUT_MS = 30_000;
/** As `displayLength` counts, so 40 letters. */
const THIN_LENGTH = 20;
const MAX_SUMMARY_CHARS = 200;
const MAX_NOTE_CHARS = 500;
const CREDENTIAL_NAME = /^(x[-_])?(token|(api|access|auth|secret|private|app)[-_]?(key|token)|client[-_]?secret)$/i;

export const summaryOf = ({ source }: DocumentOperation): string =>
  plainText(source.summary || source.description, MAX_SUMMARY_CHARS).replaceAll('\n', ' ');
export const tagsOf = ({ source }: DocumentOperation): string[] =>
  [...new Set(listOf(source.tags).map(textOf))].filter(Boolean);

const isSamePlace = (a: Credential | Input, b: Credential | Input): boolean =>
  a.in === b.in && (a.in === 'header' ? a.name.toLowerCase() === b.name.toLowerCase() : a.name === b.name);

/** Gives each input a name of its own. A name that is taken gets its place in front, as in `body_id`. */
function withNames(inputs: Input[], reserved: string[]): NamedInput[] {
  const taken = new Set([...reserved, '__proto__']);
  const wanted = new Set(inputs.map(({ name }) => name));
  return inputs.map((input) => {
    // A path's parameter is a placeholder in the URL.
    const own = input.in === 'path' ? input.name.replace(/[^\p{L}\p{N}_-]+|^(?=[\p{N}-])/gu, '_') : input.name;
    let from = own;
    while (taken.has(from) || (from !== input.name && wanted.has(from)))
      from = `${input.in === 'field' ? 'body' : input.in}_${from}`;
    taken.add(from);
    return { ...input, from };
  });
}

/** Null if the template says it all. */
function placementOf({ schema, required, name, ...placement }: NamedInput): Placement | null {
  const {
    from,
    in: place,
    ...options
  } = withoutUndefined({ ...placement, name: name === placement.from ? undefined : name });
  return place === 'field' && !Object.keys(options).length ? null : { from, in: place, ...options };
}

function parametersOf(reader: SchemaReader, inputs: NamedInput[], body: Body | null) {
  const { properties, $defs, isShortened } = bundleSchema(
    reader,
    Object.fromEntries(inputs.map(({ from, schema }) => [from, schema])),
  );
  // The service has no default for what it requires, such as the version of an API, so that one is sent.
  for (const { from, in: place, required, schema } of inputs)
    if (required && place !== 'field' && schema.default !== undefined)
      properties[from] = { ...properties[from], description: schema.description, default: schema.default };
  const required = inputs.filter((one) => one.required).map(({ from }) => from);
  const shown = (field: string) => inputs.find((one) => one.in === 'field' && one.name === field)?.from ?? field;
  const sets = [...new Set(body?.choices.map((fields) => `(${fields.map(shown).join(', ')})`))];
  const note = `Give the fields of one of these sets: ${sets.join(' or ')}.`;
  const parameters = withoutUndefined({
    type: 'object',
    description: sets.length > 1 && !sets.includes('()') && note.length <= MAX_NOTE_CHARS ? note : undefined,
    properties,
    required: required.length ? required : undefined,
    additionalProperties: body?.isOpen ?? false,
    $defs,
  });
  return { parameters, isShortened };
}

/** The media types of its successful answers. They only choose the Accept header, so one that cannot be read is skipped. */
function answerTypesOf(root: JsonObject, { responses }: JsonObject): string[] {
  return Object.entries(objectOf(responses)).flatMap(([status, response]) => {
    try {
      return status.startsWith('2') ? Object.keys(objectOf(resolve(root, response).content)) : [];
    } catch {
      return [];
    }
  });
}

function urlOf(baseUrl: string, path: string, inputs: NamedInput[]): string {
  const placeholderOf = (name: string) => `{${inputs.find((one) => one.in === 'path' && one.name === name)?.from}}`;
  const filled = path.replace(PATH_PARAMETER, (_, _plus, name) => placeholderOf(name));
  return `${baseUrl.replace(/\/+$/, '')}/${filled.replace(/^\//, '')}`;
}

export function skillFieldsOf(
  operation: DocumentOperation,
  { root, reader, api, baseUrl, secrets: choices }: SkillOptions,
): Pick<OperationSummary, 'secrets' | 'warnings'> & { fields: JsonObject } {
  const { method } = operation;
  if (!HTTP_METHODS.some((known) => known === method))
    throw new MessageError(msg('openapi.unknown_method', { method }));
  // Documents use a fragment to tell apart two operations on one path.
  const path = operation.path.replace(/#.*/s, '');
  const details = detailsOf(root, operation);
  const body = bodyOf(reader, method, objectOf(details.requestBody));
  const all = [...inputsOfParameters(reader, path, listOf(details.parameters).map(objectOf)), ...(body?.inputs ?? [])];

  const isSecret = ({ name, in: place }: Input): boolean =>
    (Object.hasOwn(choices, name) && place !== 'path' && place !== 'body') ||
    (place === 'header' && /^authorization$/i.test(name));
  const credentials: Credential[] = [];
  const ofParameters = all.filter(isSecret).map(({ name, in: place }) => ({ for: name, name, in: place }));
  for (const one of [...credentialsOf(root, details, choices), ...ofParameters])
    if (choices[one.for] !== null && !credentials.some((other) => isSamePlace(one, other))) credentials.push(one);
  const secretOf = (one: Credential): string =>
    (Object.hasOwn(choices, one.for) && choices[one.for]) || secretNameOf(api, one.for);
  const secrets = [...new Set(credentials.map(secretOf))];
  const inputs = withNames(
    all.filter((input) => !isSecret(input) && !credentials.some((one) => isSamePlace(one, input))),
    secrets,
  );

  const answerTypes = answerTypesOf(root, details);
  const jsonTypes = answerTypes.filter((type) => bodyFormatOf(type) === 'json' && /^[\w.+/;= -]+$/.test(type));
  const headers: Record<string, string | undefined> = {
    Accept: jsonTypes.find((type) => type === 'application/json') ?? jsonTypes[0],
    'Content-Type': body?.contentType,
  };
  const placements = inputs.flatMap((input) => placementOf(input) ?? []);
  for (const credential of credentials) {
    const { in: place, name, style, prefix } = credential;
    const from = secretOf(credential);
    if (place === 'header' && !style && /^[\w-]+$/.test(name)) headers[name] = `${prefix ?? ''} {${from}}`.trim();
    else placements.push(withoutUndefined({ from, in: place, name, style }));
  }

  const { parameters, isShortened } = parametersOf(reader, inputs, body);
  const summary = details.summary ? summaryOf(operation) : '';
  const description = plainText(details.description) || plainText(details.summary);
  const warnings = Object.entries({
    thin: Math.max(displayLength(description), displayLength(summary)) < THIN_LENGTH,
    deprecated: details.deprecated === true,
    shortened: isShortened,
    credential: inputs.find(({ name, in: place }) => place !== 'path' && CREDENTIAL_NAME.test(name))?.name,
    binary_answer: answerTypes.length > 0 && !answerTypes.some((type) => isTextType(type) || type === '*/*'),
  }).flatMap(([kind, found]) => (found ? ({ kind, detail: found === true ? '' : found } as OperationWarning) : []));
  return {
    fields: {
      summary: summary || null,
      description: description || `${method} ${path}`,
      group: api,
      tags: tagsOf(operation),
      parameters,
      read_only: READ_METHODS.includes(method),
      timeout_ms: TIMEOUT_MS,
      secrets,
      remote: {
        method,
        url: urlOf(baseUrl, path, inputs),
        headers: withoutUndefined(headers),
        encoding: { placements, optional_body: body?.isOptional || undefined },
      },
    },
    secrets: credentials.map((one) => ({ for: one.for, name: secretOf(one) })),
    warnings,
  };
}
