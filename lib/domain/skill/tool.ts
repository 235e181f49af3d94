import { mapValues } from '@/lib/util/collections';
import { isObject, type JsonObject, textOrJson } from '@/lib/util/json';
import { type Definition, writes } from './definition';
import { parametersOf } from './parameters';
import { phrasesLine, summaryLine } from './tool-hints';
import { toolName } from './tool-name';

export interface Tool {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** SkillOps's own keywords, and an upstream's `x-mcp-header`, which would bind our clients to its transport. */
const OWN_KEY = /^(sensitive|x-strict|x-mcp-header)$/;
const EXAMPLE_KEY = /^(examples?|示例|例子)$/;
/** ", such as ORD123" or "（例如 ORD123）". Only values with a digit are removed, since models copy those as real data. */
const EXAMPLE_VALUE =
  /[,，]?\s*([(（])?(?:\b(?:such as|for example|for instance|like|e\.g\.)|例如|比如|如)[,:：]?\s*["'“`]?[\w+@-]*\d(?:[\w@:-]|\.\w)*["'”`]?([)）])?/gi;
const HOLDS_SCHEMAS = /^(properties|patternProperties|\$defs|dependentSchemas)$/;
const HOLDS_VALUES = /^(enum|const|default|pattern)$/;

const withoutValues = (text: string): string =>
  text.replace(EXAMPLE_VALUE, (_, opens = '', closes = '') => (opens && closes ? '' : opens + closes));

/** A schema or a note, without SkillOps's own keyword and, unless asked, without its examples. */
function forModel(value: unknown, examples: boolean): unknown {
  if (typeof value === 'string') return examples ? value : withoutValues(value);
  if (Array.isArray(value)) return value.map((item) => forModel(item, examples));
  if (!isObject(value)) return value;
  const inner = (key: string, child: unknown): unknown =>
    HOLDS_SCHEMAS.test(key) && isObject(child)
      ? mapValues(child, (schema) => forModel(schema, examples))
      : forModel(child, examples);
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => !OWN_KEY.test(key) && (examples || !EXAMPLE_KEY.test(key)))
      .map(([key, child]) => [key, HOLDS_VALUES.test(key) ? child : inner(key, child)]),
  );
}

/** What a model is shown, with the skill's own schema. `providerTool` fits that schema to one provider. */
export function toolOf(definition: Definition, examples: boolean): Tool {
  const { name, description, triggers, non_triggers, humanized_params, example, side_effects } = definition;
  const effects = side_effects.length ? `: ${side_effects.join('; ')}` : '';
  const lines = [
    description,
    summaryLine(definition),
    phrasesLine('Use for requests like', triggers, examples),
    phrasesLine('Not for requests like', non_triggers, examples),
    humanized_params && `Parameters: ${textOrJson(forModel(humanized_params, examples))}`,
    examples && example && `Example: ${textOrJson(example)}`,
    writes(definition) ? `It may change data${effects}.` : 'Read-only.',
    definition.requires_approval && 'A call may have to wait for a person to approve it.',
  ];
  return {
    name: toolName(name),
    description: lines.filter(Boolean).join('\n'),
    parameters: forModel(parametersOf(definition), examples) as JsonObject,
  };
}
