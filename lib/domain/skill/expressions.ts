// The `${...}` of rules and flows: CEL, which cannot reach the host. Only its methods can loop, so those get a time limit.

import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { mapValues } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { loadPatternLibraries } from '@/lib/util/patterns/libraries';
import { patternOf, type UserPattern } from '@/lib/util/patterns/pattern';
import { withTimeLimit } from '@/lib/util/time-limit';

const cel = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  limits: { maxAstNodes: 300 },
});
// JSON has one kind of number and CEL two, and `input.count + 1` must work.
const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
};
for (const [sign, apply] of Object.entries(ARITHMETIC))
  for (const pair of [`double ${sign} int`, `int ${sign} double`])
    cel.registerOperator(`${pair}: double`, (a, b) => apply(Number(a), Number(b)));

// CEL's own `matches` cannot be replaced, so each call of it is renamed to this one.
const BOUNDED_MATCHES = 'matches__bounded';
cel.registerFunction(`string.${BOUNDED_MATCHES}(string): bool`, (text: string, source: string) => {
  const pattern = validPattern(source);
  if (!pattern) throw new Error(`Invalid regular expression: ${source}`);
  return pattern.test(text);
});

function validPattern(source: string): UserPattern | undefined {
  try {
    return patternOf(source, '');
  } catch {
    return undefined;
  }
}

const MACROS = /^(all|exists|exists_one|map|filter)$/;
/** A call of any method but these, which neither loop nor make their text longer. `matches` has a bound of its own. */
const MAY_BE_SLOW = /\.\s*(?!(startsWith|endsWith|contains|size|trim|lowerAscii|upperAscii|matches)\b)\w+\s*\(/;
const TYPE_NAMES = /^(int|uint|double|bool|string|bytes|list|map|type|null_type)$/;
const MAX_EXPRESSION = 2000;

/** A variable and the fields read from it, as `['order', 'status']`. */
export type VariablePath = [variable: string, ...fields: string[]];

interface Expression {
  source: string;
  run(scope: JsonObject): unknown;
  paths: VariablePath[];
  /** The paths that `has()` tests. They are not filled with null when absent. */
  tested: string[];
  /** The pattern of each `matches`, or null where it is computed. */
  patterns: (string | null)[];
}

const isNode = (value: unknown): value is ASTNode => typeof value === 'object' && value !== null && 'op' in value;

function pathOf(node: ASTNode): VariablePath | null {
  if (node.op === 'id') return [node.args];
  const holder = node.op === '.' ? pathOf(node.args[0]) : null;
  return holder && [...holder, (node.args as [ASTNode, string])[1]];
}

function collect(node: unknown, bound: string[], found: Pick<Expression, 'paths' | 'tested' | 'patterns'>): void {
  if (Array.isArray(node)) for (const inner of node) collect(inner, bound, found);
  if (!isNode(node) || node.op === 'value') return;
  const path = pathOf(node);
  if (path && !bound.includes(path[0]) && !TYPE_NAMES.test(path.join('.'))) found.paths.push(path);
  if (node.op === 'call' && node.args[0] === 'has')
    found.tested.push(...node.args[1].map((field) => String(pathOf(field))));
  if (node.op === 'rcall' && node.args[0] === 'matches') {
    node.args[0] = BOUNDED_MATCHES;
    const [pattern] = node.args[2];
    found.patterns.push(pattern?.op === 'value' ? String(pattern.args) : null);
  }
  const variable = node.op === 'rcall' && MACROS.test(node.args[0]) ? node.args[2][0]?.args : undefined;
  if (!path) collect(node.args, typeof variable === 'string' ? [...bound, variable] : bound, found);
}

function compile(source: string): Expression {
  const run = cel.parse(source);
  const expression = { source, run, paths: [], tested: [], patterns: [] };
  collect(run.ast, [], expression);
  return expression;
}

/** An expression ends at the first `}` where it parses, since maps and strings may hold others. */
function split(text: string): (string | Expression)[] {
  const start = text.indexOf('${');
  if (start < 0) return text ? [text] : [];
  let fault = 'it has no closing brace';
  for (let end = text.indexOf('}', start); end > 0 && end - start < MAX_EXPRESSION; end = text.indexOf('}', end + 1)) {
    let expression: Expression;
    try {
      expression = compile(text.slice(start + 2, end));
    } catch (error) {
      fault = messageOf(error).split('\n')[0] ?? '';
      continue;
    }
    return [...split(text.slice(0, start)), expression, ...split(text.slice(end + 1))];
  }
  throw new Error(`${text.slice(start, start + 80)} is not an expression: ${fault}.`);
}

const templates = new LRUCache<string, (string | Expression)[]>({ max: 10_000, memoMethod: split });

export const hasExpression = (text: string): boolean => text.includes('${');

function expressionsIn(template: unknown): Expression[] {
  if (typeof template === 'string') return templates.memo(template).filter((part) => typeof part !== 'string');
  return typeof template === 'object' && template ? Object.values(template).flatMap(expressionsIn) : [];
}

/** The patterns that a value's expressions give to `matches`. Throws if an expression cannot be parsed. */
export const patternsIn = (template: unknown): string[] =>
  expressionsIn(template).flatMap(({ patterns }) => patterns.filter((pattern) => pattern !== null));

/** The paths that a value's expressions read. Throws if an expression cannot be parsed. */
export const variablePaths = (template: unknown): VariablePath[] =>
  expressionsIn(template).flatMap(({ paths }) => paths);

function withNull(holder: unknown, [field, ...rest]: string[]): unknown {
  if (field === undefined) return holder ?? null;
  if (holder !== null && holder !== undefined && !isObject(holder)) return holder;
  return { ...holder, [field]: withNull(holder && Object.hasOwn(holder, field) ? holder[field] : undefined, rest) };
}

/** CEL tells an object's type by its `constructor`, which in users' data may be a field. */
function asMaps(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asMaps);
  return isObject(value) ? new Map(Object.entries(value).map(([key, inner]) => [key, asMaps(inner)])) : value;
}

function asJson(_: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  return typeof value === 'bigint' ? Number(value) : value;
}

function evaluate({ source, run, paths, tested, patterns }: Expression, scope: JsonObject): unknown {
  // An absent field is null, as are those of a step that was skipped.
  const filled = paths.reduce((all, path) => {
    const asked = path.findIndex((_, end) => tested.includes(String(path.slice(0, end + 1))));
    return withNull(all, asked < 0 ? path : path.slice(0, asked));
  }, scope as unknown);
  const variables = Object.fromEntries(paths.map(([name]) => [name, (filled as JsonObject)[name]]));
  for (const pattern of patterns) pattern === null ? loadPatternLibraries() : validPattern(pattern)?.prepare();
  try {
    const work = () => JSON.stringify(run(asMaps(variables) as JsonObject) ?? null, asJson);
    return JSON.parse(MAY_BE_SLOW.test(source) ? withTimeLimit(work) : work());
  } catch (error) {
    const cause = messageOf(error).split('\n')[0]?.replace(BOUNDED_MATCHES, 'matches');
    throw new Error(`\${${source}} could not be worked out: ${cause}.`);
  }
}

/** A string that is one expression becomes its value. Other strings are interpolated. Results are not evaluated again. */
export function renderTemplate(template: unknown, scope: JsonObject): unknown {
  if (Array.isArray(template)) return template.map((item) => renderTemplate(item, scope));
  if (isObject(template)) return mapValues(template, (inner) => renderTemplate(inner, scope));
  if (typeof template !== 'string') return template;
  const parts = templates.memo(template);
  const values = parts.map((part) => (typeof part === 'string' ? part : evaluate(part, scope)));
  return values.length === 1 ? values[0] : values.map(textOrJson).join('');
}

/** Whether every expression in a text is true. Null is false; anything else that is not a boolean throws. */
export function isSatisfied(text: string, scope: JsonObject): boolean {
  return expressionsIn(text).every((expression) => {
    const value = evaluate(expression, scope);
    if (value !== null && typeof value !== 'boolean')
      throw new Error(`\${${expression.source}} is neither true nor false.`);
    return value;
  });
}

/** The text beside a rule's expression, or else the expression itself. */
export function ruleMessage(rule: string): string {
  const words = templates.memo(rule).filter((part) => typeof part === 'string');
  return words.join(' ').replace(/^[\s:：,，–—-]+|[\s:：,，–—-]+$/g, '') || `This rule is not met: ${rule}`;
}
