// Reads the tools of OpenAI, Anthropic, Gemini and MCP.

import { isDeepStrictEqual } from 'node:util';
import type { Definition, SkillContent } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { ownNamesOf } from '@/lib/domain/skill/parameter-aliases';
import { providerTool } from '@/lib/domain/skill/provider-tools';
import { TOOL_FORMATS } from '@/lib/domain/skill/providers';
import { STRICT_KEYWORD } from '@/lib/domain/skill/strict-mode';
import { toolOf } from '@/lib/domain/skill/tool';
import { MessageError, messageOf, Refusal } from '@/lib/util/errors';
import { isObject, type JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { decodeUtf8, parseJson } from '@/lib/util/parse-json';

/** A list of tools, one tool, a request that holds `tools`, or an answer to `tools/list`. */
export function toolsIn(bytes: Buffer): unknown[] {
  try {
    const value = parseJson(decodeUtf8(bytes));
    const holder = (isObject(value) && [value.result, value.config].find(isObject)) || value;
    const tools = [isObject(holder) ? (holder.tools ?? holder.functions ?? holder) : holder].flat();
    // One of Gemini's tools holds many functions.
    return tools.flatMap((tool) => Object(tool).functionDeclarations ?? Object(tool).function_declarations ?? tool);
  } catch (error) {
    throw new Refusal('invalid_request', msg('import.unknown_format', { cause: messageOf(error) }));
  }
}

const NO_PARAMETERS = { type: 'object', properties: {}, additionalProperties: false };

export function fieldsOf(given: unknown): JsonObject {
  const tool = Object(Object(given).function ?? given);
  if (!tool.name) throw new MessageError(msg('import.tool_has_no_name'));
  const parameters =
    tool.parameters ??
    tool.input_schema ??
    tool.inputSchema ??
    tool.parametersJsonSchema ??
    tool.parameters_json_schema;
  return {
    name: tool.name,
    description: tool.description ?? '',
    parameters:
      tool.strict === true
        ? { type: 'object', ...(parameters ?? NO_PARAMETERS), [STRICT_KEYWORD]: true }
        : (parameters ?? null),
    returns: tool.outputSchema ?? tool.responseJsonSchema ?? tool.response_json_schema ?? tool.response ?? null,
    read_only: tool.annotations?.readOnlyHint ?? false,
    idempotent: tool.annotations?.idempotentHint ?? false,
  };
}

/** Whether an export of the skill could have given this schema. */
function isExported(definition: Definition, { [STRICT_KEYWORD]: strict, ...schema }: JsonObject): boolean {
  if (strict && !definition.parameters[STRICT_KEYWORD]) return false;
  return [true, false].some(
    (examples) =>
      isDeepStrictEqual(toolOf(definition, examples).parameters, schema) ||
      TOOL_FORMATS.some((format) =>
        isDeepStrictEqual(providerTool(definition, format, examples).tool.parameters, schema),
      ),
  );
}

/** An export that was edited still has aliases, and the handler reads its own names. */
function withoutAliases(schema: JsonObject, { parameters }: Definition): JsonObject {
  let text = JSON.stringify(schema);
  for (const [alias, own] of ownNamesOf(parameters)) text = text.replaceAll(`"${alias}"`, () => JSON.stringify(own));
  return JSON.parse(text);
}

/** A tool that is already a skill keeps its code and other fields. A field that equals its export is unchanged. */
export function mergeTool({ definition, files }: SkillContent, tool: Definition): SkillContent {
  // An export from an earlier release shows no summary or triggers.
  const descriptions = [definition, { ...definition, summary: null, triggers: [], non_triggers: [] }].flatMap((one) =>
    [true, false].map((examples) => toolOf(one, examples).description),
  );
  const merged = { ...definition };
  if (!descriptions.includes(tool.description)) merged.description = tool.description;
  if (!isExported(definition, tool.parameters)) merged.parameters = withoutAliases(tool.parameters, definition);
  return contentOf(merged, files);
}
