import type { ErrorObject } from 'ajv';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import { isObject, textOrJson } from '@/lib/util/json';
import { childPointer, pointerKeys, pointerToPath } from '@/lib/util/json-pointer';
import type { Spelling } from './spelling';

const MAX_FAULTS = 50;
const MAX_LISTED = 30;

/** One thing wrong with a value, in words for a model. It never quotes the value, which may be sensitive. */
export interface ValidationFault {
  path: string;
  message: string;
  /** What would be valid there. */
  advice?: string;
  /** The name of a missing field, which another skill may be able to supply. */
  missing?: string;
  /** `path` as the model was shown it, if a name in it has an alias. */
  shownPath?: string;
}

function formatList(values: unknown[]): string {
  const shown = values.slice(0, MAX_LISTED).map(textOrJson);
  return shown.join(', ') + (values.length > MAX_LISTED ? `, and ${values.length - MAX_LISTED} more` : '');
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value === 'number' && !Number.isInteger(value)) return 'a fraction';
  return Array.isArray(value) ? 'array' : typeof value;
}

function adviceFor(path: string, schema: unknown): string | undefined {
  if (!isObject(schema)) return undefined;
  const { type, enum: values, pattern, format, minimum, maximum, description } = schema;
  const rules = [
    Array.isArray(values) ? `one of ${formatList(values)}` : [type ?? []].flat().join(' or '),
    pattern && `matching ${pattern}`,
    format && `in the format ${format}`,
    minimum !== undefined && `at least ${minimum}`,
    maximum !== undefined && `at most ${maximum}`,
  ].filter(Boolean);
  const meaning = typeof description === 'string' ? description.trim().replace(/[.。]$/, '') : '';
  const parts = [meaning, rules.join(', ')].filter(Boolean);
  return parts.length ? `${path}: ${parts.join('; ')}.` : undefined;
}

function faultOf(error: ErrorObject, all: ErrorObject[], whole: string, spell?: Spelling): ValidationFault {
  const { keyword, params, parentSchema, instancePath } = error;
  const shown = (pointer: string): string | undefined =>
    spell && pointerToPath(pointerKeys(pointer).map(spell).reduce(childPointer, ''));
  if (keyword === 'required') {
    const missing: string = params.missingProperty;
    const path = pointerToPath(childPointer(instancePath, missing));
    const shownPath = shown(childPointer(instancePath, missing));
    const advice = adviceFor(shownPath ?? path, propertiesOf(parentSchema)[missing]);
    return { path, message: `${path} is missing.`, advice, missing, shownPath };
  }
  if (keyword === 'additionalProperties' || keyword === 'unevaluatedProperties') {
    const pointer = childPointer(instancePath, params.additionalProperty ?? params.unevaluatedProperty);
    const [path, shownPath] = [pointerToPath(pointer), shown(pointer)];
    const valid = formatList(Object.keys(propertiesOf(parentSchema)).map((name) => spell?.(name) ?? name)) || 'none';
    const advice = `Leave ${shownPath ?? path} out.`;
    return { path, message: `${path} is not a known field (valid: ${valid}).`, advice, shownPath };
  }
  const path = pointerToPath(instancePath);
  const name = path || whole;
  const siblings = all.filter((other) => other.instancePath === instancePath);
  const types = [...new Set(siblings.flatMap((other) => (other.keyword === 'type' ? other.params.type : [])))];
  const rules: Record<string, () => string> = {
    type: () => `must be ${types.join(' or ')}, not ${typeOf(error.data)}`,
    enum: () => `must be one of ${formatList(params.allowedValues)}`,
    const: () => `must be ${JSON.stringify(params.allowedValue)}`,
  };
  const message = `${name} ${rules[keyword]?.() ?? error.message}.`;
  const shownPath = shown(instancePath);
  return { path, message, advice: path ? adviceFor(shownPath ?? path, parentSchema) : undefined, shownPath };
}

/** Ajv reports every branch of a union. Its type errors are dropped if some branch has a more specific error. */
function withoutUnionNoise(errors: ErrorObject[]): ErrorObject[] {
  const isSummary = ({ keyword }: ErrorObject): boolean => ['anyOf', 'oneOf', 'if'].includes(keyword);
  return errors.filter((error) => {
    const at = error.instancePath;
    const others = errors.filter((other) => !isSummary(other) && `${other.instancePath}/`.startsWith(`${at}/`));
    if (isSummary(error)) return !others.length;
    const inUnion = errors.some((other) => isSummary(other) && other.instancePath === at);
    return !(
      inUnion &&
      error.keyword === 'type' &&
      others.some((other) => other.keyword !== 'type' || other.instancePath !== at)
    );
  });
}

/** `whole` names the value itself, such as "The result". */
export function describeErrors(errors: ErrorObject[], whole: string, spell?: Spelling): ValidationFault[] {
  const relevant = withoutUnionNoise(errors.slice(0, MAX_FAULTS * 4));
  const faults = relevant.map((error) => faultOf(error, relevant, whole, spell));
  return [...new Map(faults.map((fault) => [fault.message, fault])).values()].slice(0, MAX_FAULTS);
}

function hasInexactNumber(value: unknown): boolean {
  if (typeof value !== 'object') return typeof value === 'number' ? !Number.isFinite(value) : typeof value === 'bigint';
  if (Array.isArray(value)) return value.some(hasInexactNumber);
  for (const key in value) if (hasInexactNumber(value[key as keyof object])) return true;
  return false;
}

/** Numbers that cannot reach a handler with every digit. */
export function inexactNumbers(value: unknown, pointer = ''): ValidationFault[] {
  if (typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value))) {
    const path = pointerToPath(pointer);
    const advice = `Numbers stop at ${Number.MAX_SAFE_INTEGER}; a longer one needs a string parameter, sent in quotes.`;
    return [{ path, message: `${path} is too large a number to pass on without losing digits.`, advice }];
  }
  if (typeof value !== 'object' || value === null || !hasInexactNumber(value)) return [];
  return Object.entries(value)
    .flatMap(([key, child]) => (typeof child === 'string' ? [] : inexactNumbers(child, childPointer(pointer, key))))
    .slice(0, MAX_FAULTS);
}
