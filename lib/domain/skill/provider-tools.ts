// Skills as the tools of one provider.

import { getOrCreate } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import type { Definition } from './definition';
import { KINDS } from './kinds';
import { type Renames, reversed } from './parameter-aliases';
import { providerSchema, type SchemaLoss } from './provider-schema';
import { PROVIDERS, type ToolFormat } from './providers';
import { STRICT_KEYWORD, strictModeFault } from './strict-mode';
import { type Tool, toolOf } from './tool';

export interface ProviderTool {
  tool: Tool;
  /** The skill asks for strict mode, and its schema allows it. */
  strict: boolean;
  renamed: Renames;
  lost: SchemaLoss[];
}

const SHAPES: Record<ToolFormat, (tool: Tool, strict: boolean) => JsonObject> = {
  openai: (tool, strict) => ({ type: 'function', function: strict ? { ...tool, strict } : tool }),
  // This API tries strict mode unless it is told not to, and that would make every optional parameter required.
  openai_responses: (tool, strict) => ({ type: 'function', ...tool, strict }),
  anthropic: ({ parameters, ...tool }) => ({ ...tool, input_schema: parameters }),
  gemini: ({ parameters, ...tool }) => ({ ...tool, parametersJsonSchema: parameters }),
  mcp: ({ parameters, ...tool }) => ({ ...tool, inputSchema: parameters }),
};

function convert(definition: Definition, format: ToolFormat, examples: boolean): ProviderTool {
  const tool = toolOf(definition, examples);
  const rules = PROVIDERS[format];
  const { schema, renamed, lost } = providerSchema(tool.parameters, rules);
  const strict = rules.hasStrictMode && definition.parameters[STRICT_KEYWORD] === true && !strictModeFault(schema);
  return { tool: { ...tool, parameters: schema }, strict, renamed, lost };
}

const converted = new WeakMap<Definition, Map<string, ProviderTool>>();

/** The result is kept for the next list or routing, so it must not be changed. */
export function providerTool(definition: Definition, format: ToolFormat, examples: boolean): ProviderTool {
  const known = getOrCreate(converted, definition, () => new Map<string, ProviderTool>());
  return getOrCreate(known, `${format} ${examples}`, () => convert(definition, format, examples));
}

export interface ToolList {
  tools: JsonObject[];
  /** By tool: the skill's own name for each alias. A program that runs a tool itself needs it. */
  parameter_names?: Record<string, Record<string, string>>;
  warnings?: Message[];
}

interface ToolListParts {
  catalogue: { toolNameOf?(skill: string): string };
  settings: { toolExamples: boolean };
}

export function toolList({ catalogue, settings }: ToolListParts, skills: Definition[], format: ToolFormat): ToolList {
  const listed = skills.map((definition) => {
    const { tool, strict, renamed } = providerTool(definition, format, settings.toolExamples);
    const name = catalogue.toolNameOf?.(definition.name) ?? tool.name;
    return { name, renamed, shaped: SHAPES[format]({ ...tool, name }, strict) };
  });
  const names = listed.flatMap(({ name, renamed }) =>
    renamed.size ? [[name, Object.fromEntries(reversed(renamed))] as const] : [],
  );
  const { label: provider, maxTools: limit } = PROVIDERS[format];
  // `/mcp` does not list a skill that runs elsewhere.
  const count = skills.filter(({ kind }) => format !== 'mcp' || KINDS[kind].isServed).length;
  const code = format === 'mcp' ? 'tools.too_many_for_mcp' : 'tools.too_many';
  return {
    tools: listed.map(({ shaped }) => shaped),
    parameter_names: names.length ? Object.fromEntries(names) : undefined,
    warnings: limit && count > limit ? [msg(code, { count, limit, provider })] : undefined,
  };
}
