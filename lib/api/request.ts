import type { IncomingMessage } from 'node:http';
import type { z } from 'zod';
import { LENIENT_FIELDS } from '@/lib/domain/call/schema';
import { messageOf, Refusal } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { decodeUtf8, parseJson } from '@/lib/util/parse-json';
import { fieldErrorsOf } from '@/lib/util/zod-errors';
import { zodErrorMessage } from '@/lib/util/zod-fields';

export const MAX_BODY_BYTES = 4 * 2 ** 20;
const MAX_IGNORED = 20;

/** The total size of the bodies that are still arriving. Bodies of up to 64 KB are exempt, so slow uploads cannot stop calls. */
const ARRIVING = { bytes: 0, maxBytes: 192 * 2 ** 20, smallBytes: 2 ** 16 };

export function readBody(request: IncomingMessage, maxBytes = MAX_BODY_BYTES): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] | null = [];
    let size = 0;
    function end(refusal?: Refusal): void {
      if (!chunks) return;
      if (refusal) reject(refusal);
      else resolve(Buffer.concat(chunks));
      chunks = null;
      ARRIVING.bytes -= size;
    }
    const tooLarge = (): Refusal =>
      new Refusal('too_large', msg('request.too_large', { megabytes: maxBytes / 2 ** 20 }));
    if (Number(request.headers['content-length']) > maxBytes) return end(tooLarge());
    const cutOff = (): void => end(new Refusal('invalid_request', msg('request.body_incomplete')));
    // A client may have left while its session was looked up, and then no event would follow.
    if (request.destroyed) return cutOff();
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return;
      chunks.push(chunk);
      size += chunk.length;
      ARRIVING.bytes += chunk.length;
      if (size > maxBytes) end(tooLarge());
      else if (size > ARRIVING.smallBytes && ARRIVING.bytes > ARRIVING.maxBytes)
        end(new Refusal('rate_limited', msg('request.too_many_uploads')));
    });
    request.on('end', () => end());
    request.on('close', () => chunks && cutOff());
  });
}

/** The body is JSON whatever its Content-Type says, since `curl -d` labels it as a form. */
export function parseBody(bytes: Buffer): JsonObject {
  let body: unknown;
  try {
    body = parseJson(decodeUtf8(bytes).trim() || '{}');
  } catch (error) {
    throw new Refusal('invalid_request', msg('request.body_not_json', { cause: messageOf(error) }));
  }
  if (!isObject(body)) throw new Refusal('invalid_request', msg('request.body_not_object'));
  return body;
}

/** Unknown fields are ignored, but not `dryRun`: ignoring that would make a real change. */
function refuseMisspelt({ shape }: z.ZodObject, given: JsonObject): void {
  const letters = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
  for (const path of Object.keys(given).filter((name) => !Object.hasOwn(shape, name))) {
    const meant = Object.keys(shape).find((name) => letters(name) === letters(path));
    if (meant)
      throw new Refusal('invalid_request', msg('request.misspelt_field', { field: path, meant }), [
        { path, message: msg('field.misspelt', { meant }) },
      ]);
  }
}

export function parseInput<Schema extends z.ZodObject>(schema: Schema, given: JsonObject): z.output<Schema> {
  refuseMisspelt(schema, given);
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  throw new Refusal(
    'invalid_request',
    msg('request.invalid_fields', { faults: zodErrorMessage(error) }),
    fieldErrorsOf(error),
  );
}

function* unknownPaths(given: unknown, parsed: unknown, path: string): Generator<string> {
  if (given === parsed) return;
  if (Array.isArray(given) && Array.isArray(parsed))
    for (const [index, item] of given.entries()) yield* unknownPaths(item, parsed[index], `${path.slice(0, -1)}[].`);
  else if (isObject(given) && isObject(parsed))
    for (const [name, value] of Object.entries(given)) {
      if (!Object.hasOwn(parsed, name)) yield path + name.slice(0, 64);
      else if (value !== parsed[name]) yield* unknownPaths(value, parsed[name], `${path}${name}.`);
    }
}

/** Adds a warning to an answer for each field that parsing left out. Refusing it would break programs that send it. */
export function withIgnoredFields<Answer extends object>(answer: Answer, given: unknown, parsed: unknown): Answer {
  const paths = new Set(unknownPaths(given, parsed, ''));
  const dropped = LENIENT_FIELDS.filter(
    (name) => Object(given)[name] && Object(parsed)[name] === undefined && !paths.has(name),
  );
  if (!paths.size && !dropped.length) return answer;
  const ignored = [
    ...[...paths].slice(0, MAX_IGNORED).map((path) => `The field ${path} is not known, and was ignored.`),
    ...dropped.map((name) => `The field ${name} was ignored, because it is too long or has the wrong form.`),
  ];
  return { ...answer, warnings: [...ignored, ...(Object(answer).warnings ?? [])] };
}

/** The `Idempotency-Key` header as a field. Its standard has it quoted, and most clients send it bare. */
export function idempotencyKeyHeader(
  { headers }: IncomingMessage,
  fields: Record<string, unknown>,
): { idempotency_key: string } | undefined {
  const key = headers['idempotency-key']?.toString().replace(/^"(.*)"$/, '$1');
  if (key && (fields.idempotency_key ?? key) !== key)
    throw new Refusal('invalid_request', msg('request.idempotency_keys_differ'));
  return key ? { idempotency_key: key } : undefined;
}

/** For the places where `dry_run` is not read. Ignoring it there would make a real change. */
export function refuseDryRun(value: unknown): void {
  if (value && value !== 'false') throw new Refusal('invalid_request', msg('request.misplaced_dry_run'));
}
