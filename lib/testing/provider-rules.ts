// The providers' rules for a tool, from their documentation and their error messages. This file shares no code with the
// converter, so that one mistake cannot hide in both.

import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type JsonObject } from '@/lib/util/json';

const SHORT_NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const ANTHROPIC_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const ajv = new Ajv2020({ strict: false, logger: false });

type Rule = (node: JsonObject, root: JsonObject) => unknown;

const keysOf = (node: JsonObject): string[] => Object.keys(Object(node.properties));

function* nodesOf(node: unknown): Generator<JsonObject> {
  if (!isObject(node)) return;
  yield node;
  for (const [key, child] of Object.entries(node)) {
    if (['default', 'const', 'enum', 'examples', 'dependentRequired'].includes(key)) continue;
    const isMap = ['properties', 'patternProperties', '$defs', 'dependentSchemas'].includes(key);
    for (const inner of isMap ? Object.values(Object(child)) : [child].flat()) yield* nodesOf(inner);
  }
}

const RULES = {
  rootIsObject: (node, root) => node === root && (node.type !== 'object' || !isObject(node.properties)),
  rootIsPlain: (node, root) =>
    node === root && ['anyOf', 'oneOf', 'allOf', 'not', 'enum', 'const'].some((key) => key in node),
  propertiesAreObjects: (node) => !Object.values(Object(node.properties)).every(isObject),
  refLeadsSomewhere: ({ $ref }, root) =>
    typeof $ref === 'string' &&
    $ref.startsWith('#/') &&
    !decodeURIComponent($ref)
      .split('/')
      .slice(1)
      .reduce<unknown>((at, key) => Object(at)[key], root),
  arrayHasItems: (node) => [node.type].flat().includes('array') && !isObject(node.items),
  patternIsPortable: (node) =>
    [node.pattern ?? [], Object.keys(Object(node.patternProperties))]
      .flat()
      .some((pattern) => /\\[pPuk1-9]|\(\?[=!<]/.test(String(pattern).replaceAll('\\\\', ''))),
  anthropicKeys: (node) => !keysOf(node).every((key) => ANTHROPIC_KEY.test(key)),
  geminiKeys: (node) => !keysOf(node).every((key) => /^[a-zA-Z_][a-zA-Z0-9_]{0,63}$/.test(key)),
  noReferences: (node) => '$ref' in node,
  requiredIsDeclared: (node) => [node.required ?? []].flat().some((key) => !keysOf(node).includes(String(key))),
} satisfies Record<string, Rule>;
type RuleName = keyof typeof RULES;

const EVERYWHERE: RuleName[] = ['rootIsObject', 'rootIsPlain', 'propertiesAreObjects', 'refLeadsSomewhere'];
const OPENAI: RuleName[] = ['arrayHasItems', 'patternIsPortable'];

export const FORMAT_RULES = {
  openai: { field: 'parameters', name: SHORT_NAME, rules: OPENAI },
  openai_responses: { field: 'parameters', name: SHORT_NAME, rules: OPENAI },
  anthropic: { field: 'input_schema', name: SHORT_NAME, rules: ['anthropicKeys'] },
  gemini: {
    field: 'parametersJsonSchema',
    name: /^[a-zA-Z_][\w.:-]{0,127}$/,
    rules: [...OPENAI, 'geminiKeys', 'noReferences', 'requiredIsDeclared'],
  },
  mcp: { field: 'inputSchema', name: SHORT_NAME, rules: [...OPENAI, 'anthropicKeys'] },
} satisfies Record<string, { field: string; name: RegExp; rules: RuleName[] }>;
type CheckedFormat = keyof typeof FORMAT_RULES;

export const schemaOfTool = (format: CheckedFormat, tool: JsonObject): JsonObject =>
  Object(tool.function ?? tool)[FORMAT_RULES[format].field];

/** The names of the rules that a schema breaks. */
export function brokenSchemaRules(format: CheckedFormat, root: JsonObject): string[] {
  const nodes = [...nodesOf(root)];
  const broken = [...EVERYWHERE, ...FORMAT_RULES[format].rules].filter((rule) =>
    nodes.some((node) => RULES[rule](node, root)),
  );
  return ajv.validateSchema(root) ? broken : [...broken, 'isJsonSchema'];
}

/** Each rule that a list of tools breaks, as `tool: rule`. */
export function brokenRules(format: CheckedFormat, tools: JsonObject[]): string[] {
  const seen = new Set<string>();
  return tools.flatMap((tool) => {
    const name = String(Object(tool.function ?? tool).name);
    const broken = brokenSchemaRules(format, schemaOfTool(format, tool));
    if (!FORMAT_RULES[format].name.test(name)) broken.push('name');
    if (seen.has(name)) broken.push('uniqueName');
    if (format === 'openai_responses' && typeof tool.strict !== 'boolean') broken.push('statesStrict');
    seen.add(name);
    return broken.map((rule) => `${name}: ${rule}`);
  });
}
