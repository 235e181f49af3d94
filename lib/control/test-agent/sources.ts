// Traces each argument of a call back to the customer's words or to a result, so that made-up values are caught.

import { hasReference } from '@/lib/domain/agent/scratchpad';
import { type Definition, writes } from '@/lib/domain/skill/definition';
import { parametersOf, propertiesOf, requiredOf } from '@/lib/domain/skill/parameters';
import { isObject, type JsonObject } from '@/lib/util/json';
import { escapeRegExp, wholeWordRegExp } from '@/lib/util/regex';
import { languageOf, numbersIn, wordsIn, wordsOfName, yesOrNo } from './reading';
import { type AgentStep, type AgentStepOf, type ArgumentSource, stepsOf } from './schema';

interface Argument {
  path: string;
  name: string;
  value: unknown;
  schema: unknown;
}

const ID_NAME = /(^|_)(ids?|uuid|sku)$|[a-z](Id|ID)s?$/;
const NUMBER_NAME = /(no|number|code|phone|mobile|email|account|reference|号)$/i;
export const LANGUAGE_NAME = /^(lang|language|locale)$/;
const NEGATION = "(?:\\b(?:not|no|non|without)|n['’]t)\\W+(?:\\w+\\W+)?";
const MAX_TRACED = 200;
/** A text of this many words may be reworded, if this share of them is known. */
const REWORDED = { words: 6, share: 2 / 3 };

function argumentsOf(value: unknown, schema: unknown, path = '', name = ''): Argument[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) => argumentsOf(item, Object(schema).items, `${path}[${index}]`, name));
  if (!isObject(value)) return value === null || value === '' || !path ? [] : [{ path, name, value, schema }];
  return Object.entries(value).flatMap(([key, inner]) =>
    argumentsOf(inner, propertiesOf(schema)[key], path ? `${path}.${key}` : key, key),
  );
}

/** Whether a text holds a value, however it is spaced, hyphenated or cased. */
function containsValue(text: string, value: unknown): boolean {
  const characters =
    String(value)
      .normalize('NFKC')
      .match(/[\p{L}\p{N}]/gu) ?? [];
  if (!characters.length || characters.length > MAX_TRACED) return text.includes(String(value));
  const pattern = `${characters.map(escapeRegExp).join('[^\\p{L}\\p{N}]{0,3}')}(?!-\\d)`;
  return wholeWordRegExp(pattern, 'i').test(text.normalize('NFKC'));
}

/** Whether a parameter names one thing, such as an order. */
export function takesIdentifier(name: string, schema: unknown): boolean {
  const { pattern, format, enum: choices } = Object(schema);
  return !choices && (ID_NAME.test(name) || Boolean(pattern) || format === 'email' || format === 'uuid');
}

const isIdentifier = ({ name, value, schema }: Argument): boolean =>
  takesIdentifier(name, schema) || (NUMBER_NAME.test(name) && /\d{3}|@/.test(String(value)));

/** A flag is stated by its name, as in "it is not urgent", or by a yes or no to a question about it. */
function statesFlag({ name, value }: Argument, text: string, question?: AgentStepOf<'reply'>): boolean {
  const words =
    wordsOfName(name)
      .filter((word) => word !== 'is')
      .join(' ') || name;
  if (question?.pending?.missing[0] === name || containsValue(question?.text ?? '', words))
    if (yesOrNo(text) === value) return true;
  return containsValue(text, words) && value !== new RegExp(NEGATION + escapeRegExp(words), 'i').test(text);
}

function isFromCustomer(argument: Argument, steps: AgentStep[]): boolean {
  const { name, value } = argument;
  if (LANGUAGE_NAME.test(name) && languageOf(steps).startsWith(String(value))) return true;
  return steps.some((step, index) => {
    if (step.type !== 'customer') return false;
    const before = steps[index - 1];
    if (typeof value === 'boolean')
      return statesFlag(argument, step.text, before?.type === 'reply' ? before : undefined);
    if (typeof value === 'number' && !isIdentifier(argument)) return numbersIn(step.text).includes(value);
    return containsValue(step.text, value);
  });
}

/** Flags, choices and small numbers recur by chance, so for those the field must have the parameter's name. */
function holds(field: Argument, argument: Argument): boolean {
  const { name, value, schema } = argument;
  if (typeof value === 'boolean' || Object(schema).enum || /^\d$/.test(String(value)))
    return field.name === name && String(field.value) === String(value);
  if (typeof value === 'number' && !isIdentifier(argument)) return numbersIn(String(field.value)).includes(value);
  return containsValue(String(field.value), value);
}

/** Finds where values came from. It reads each result once. */
function sourceFinder(steps: AgentStep[]): (argument: Argument) => ArgumentSource {
  const fields = stepsOf(steps, 'result')
    .filter(({ envelope }) => envelope.ok)
    .flatMap(({ envelope: { skill, data } }) =>
      argumentsOf(data, null, isObject(data) ? '' : 'result').map((field) => ({ ...field, skill })),
    );
  function isReworded(argument: Argument): boolean {
    const words = wordsIn(String(argument.value));
    if (words.length < REWORDED.words || isIdentifier(argument)) return false;
    const texts = [...stepsOf(steps, 'customer').map(({ text }) => text), ...fields.map(({ value }) => value)].join(
      '\n',
    );
    const known = new Set(wordsIn(texts));
    const fresh = words.filter((word) => !known.has(word));
    const hasNewNumber = fresh.some((word) => /\d/.test(word) && !containsValue(texts, word));
    return !hasNewNumber && words.length - fresh.length >= words.length * REWORDED.share;
  }
  return (argument) => {
    if (isFromCustomer(argument, steps)) return { from: 'customer' };
    const field =
      fields.findLast(({ name, value }) => name === argument.name && value === argument.value) ??
      fields.findLast((one) => holds(one, argument));
    if (field) return { from: 'result', skill: field.skill, field: field.path };
    return { from: !hasReference(argument.value) && isReworded(argument) ? 'customer' : 'model' };
  };
}

function madeUpArguments(input: unknown, definition: Definition, steps: AgentStep[]): Argument[] {
  const sourceOf = sourceFinder(steps);
  return argumentsOf(input, parametersOf(definition)).filter(
    (one) => one.value !== Object(one.schema).default && sourceOf(one).from === 'model',
  );
}

/**
 * A choice, with the source of each argument. An optional choice, flag or text that was made up is left out. Any other
 * made-up value stays, for `refusalOf` to refuse: a write without its amount or its identifier would be another write.
 */
export function choiceOf(
  skill: string,
  input: unknown,
  definition: Definition | undefined,
  steps: AgentStep[],
): AgentStepOf<'choice'> {
  const sourceOf = sourceFinder(steps);
  const all = argumentsOf(input, definition && parametersOf(definition));
  const sources = Object.fromEntries(all.map((one) => [one.path, sourceOf(one)]));
  if (!definition || !isObject(input)) return { type: 'choice', skill, input, sources };
  const spare = madeUpArguments(input, definition, steps)
    .filter(({ path, name }) => path === name && !requiredOf(definition.parameters).includes(name))
    .filter((one) => !isIdentifier(one) && !hasReference(one.value))
    .filter(({ value }) => !(writes(definition) && /^-?[\d.]+$/.test(String(value))))
    .map(({ name }) => name);
  const pick = (isSpare: boolean): JsonObject =>
    Object.fromEntries(Object.entries(input).filter(([name]) => spare.includes(name) === isSpare));
  return { type: 'choice', skill, input: pick(false), sources, left_out: spare.length ? pick(true) : undefined };
}

/** Refuses an input with a value that is in neither the conversation nor a result. */
export function refusalOf(input: unknown, definition: Definition, steps: AgentStep[]): AgentStepOf<'refusal'> | null {
  const madeUp = madeUpArguments(input, definition, steps);
  const reason = madeUp.every(({ value }) => hasReference(value)) ? 'unknown_field' : 'invented';
  return madeUp.length ? { type: 'refusal', reason, fields: madeUp.map(({ path }) => path) } : null;
}

/** The identifiers in a model's reply that are in neither the conversation nor a result. */
export function inventedInText(text: string, steps: AgentStep[]): string[] {
  const sourceOf = sourceFinder(steps);
  const identifiers = new Set(text.match(/\b[A-Za-z]+[-_]?\d{4}\w*|\b\d{6,}\b/g));
  return [...identifiers].filter((value) => sourceOf({ path: '', name: 'id', value, schema: null }).from === 'model');
}
