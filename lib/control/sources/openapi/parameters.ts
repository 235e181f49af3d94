// The inputs of an operation that go in its path, query, headers and cookies.

import { type Placement, STYLES } from '@/lib/domain/skill/encoding';
import { MessageError } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { objectOf, textOf } from './document';
import { typesOf, withoutUndefined } from './keywords';
import type { SchemaReader } from './schema-reader';
import { plainText } from './texts';

/** One parameter of the skill, under the service's name for it. */
export interface Input extends Omit<Placement, 'from'> {
  name: string;
  schema: JsonObject;
  required: boolean;
}

export const PATH_PARAMETER = /\{(\+?)([^{}]+)\}/g;
/** Of two inputs with one name, the earlier place keeps it. */
const PLACES = ['path', 'query', 'header', 'cookie'] as const;
/** OpenAPI says to ignore the first two, and the rest belong to the connection. */
const OWN_HEADER =
  /^(accept|content-type|accept-encoding|content-length|host|connection|keep-alive|transfer-encoding|te|upgrade|expect)$/i;

export function checkHeaderName(name: string): string {
  if (/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return name;
  throw new MessageError(msg('openapi.bad_header', { name: name.slice(0, 100) }));
}

export const isScalar = (schema: JsonObject): boolean =>
  typesOf(schema).length > 0 && !typesOf(schema).some((type) => type === 'array' || type === 'object');

/** The style of a parameter, or of an entry of a form's `encoding`. */
export function styleOf(given: JsonObject): Pick<Placement, 'style' | 'explode' | 'allow_reserved'> {
  return withoutUndefined({
    style: STYLES.slice(0, STYLES.indexOf('json')).find((style) => style === given.style),
    explode: typeof given.explode === 'boolean' ? given.explode : undefined,
    allow_reserved: given.allowReserved === true || undefined,
  });
}

function inputOf(reader: SchemaReader, parameter: JsonObject, place: Input['in']): Input {
  const name = textOf(parameter.name);
  const [type, media] = Object.entries(objectOf(parameter.content))[0] ?? [];
  const own = reader.read(parameter.schema ?? objectOf(media).schema);
  const { examples } = reader.read({ type: own.type, example: parameter.example });
  const schema = withoutUndefined({
    ...own,
    description: plainText(parameter.description) || own.description,
    examples: own.enum ? undefined : (examples ?? own.examples),
    // Only a body can hold null.
    nullable: undefined,
  });
  const style = type?.includes('json') ? { style: 'json' as const } : styleOf(parameter);
  const required = place === 'path' || textOf(parameter.required) === 'true';
  return { in: place, name: place === 'header' ? checkHeaderName(name) : name, ...style, schema, required };
}

/** The path decides which path parameters there are, since documents often declare too many or too few. */
export function inputsOfParameters(reader: SchemaReader, path: string, parameters: JsonObject[]): Input[] {
  const inPath = new Map(Array.from(path.matchAll(PATH_PARAMETER), ([, plus, name = '']) => [name, Boolean(plus)]));
  const ofPath = Array.from(inPath, ([name, hasPlus]) => ({
    ...(parameters.find((one) => one.in === 'path' && textOf(one.name) === name) ?? { schema: { type: 'string' } }),
    ...(hasPlus && { allowReserved: true }),
    name,
  }));
  const isUsable = (one: JsonObject): boolean =>
    Boolean(textOf(one.name)) && !(one.in === 'header' && OWN_HEADER.test(textOf(one.name)));
  const stray = parameters.find((one) => textOf(one.name) && !PLACES.some((place) => place === one.in));
  if (stray)
    throw new MessageError(msg('openapi.unknown_place', { name: textOf(stray.name), place: textOf(stray.in) || '?' }));
  return PLACES.flatMap((place) =>
    (place === 'path' ? ofPath : parameters.filter((one) => one.in === place && isUsable(one))).map((one) =>
      inputOf(reader, one, place),
    ),
  );
}
