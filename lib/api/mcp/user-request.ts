// `/mcp?ask=query`: a model sends the user's words in one more argument, and they become the call's query.

import type { Tool } from '@modelcontextprotocol/server';
import { MAX_QUERY } from '@/lib/domain/call/schema';
import { getOrCreate } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { storableText } from '@/lib/util/storable';

const NAME = 'user_request';
/** For a skill that has a `user_request` of its own. */
const OTHER_NAME = 'skillops_user_request';
const PARAMETER = { type: 'string', description: "The user's request that led to this call, in their own words." };

const names = new WeakMap<JsonObject, string>();

/** The whole schema is searched, because a parameter can also come from `$ref` or `allOf`. */
const nameFor = (parameters: JsonObject): string =>
  getOrCreate(names, parameters, () => (JSON.stringify(parameters).includes(`"${NAME}"`) ? OTHER_NAME : NAME));

/** `parameters` is the skill's own schema. */
export function withUserRequest(tool: Tool, parameters: JsonObject = {}): Tool {
  const properties = { ...tool.inputSchema.properties, [nameFor(parameters)]: PARAMETER };
  return { ...tool, inputSchema: { ...tool.inputSchema, properties } };
}

/** Takes the user's words out of a call's arguments. Words that are too long for a query are cut. */
export function takeUserRequest<Input>(given: Input, parameters: JsonObject = {}): { input: Input; query?: string } {
  if (!isObject(given)) return { input: given };
  const { [nameFor(parameters)]: words, [OTHER_NAME]: _, ...input } = given;
  const query = typeof words === 'string' ? storableText(words.trim().slice(0, MAX_QUERY)) : '';
  return { input: input as Input, query: query || undefined };
}
