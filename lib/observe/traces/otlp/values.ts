// Reads the values that frameworks put in attributes: arguments, results, messages and lists of tools.

import { MAX_QUERY } from '@/lib/domain/call/schema';
import { bigintReplacer, isObject, type JsonObject } from '@/lib/util/json';
import { parseJson } from '@/lib/util/parse-json';
import { storableText } from '@/lib/util/storable';

/** A larger value would hold up the server while it is masked, and the log keeps far less of it anyway. */
const MAX_PAYLOAD_CHARS = 2 ** 18;

/** Most values are JSON in a string. One that is not, or that an exporter has cut, stays text. */
export function parsed(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*([[{"\d-]|true|false|null)/.test(value)) return value;
  try {
    return parseJson(value);
  } catch {
    return value;
  }
}

export function bounded(value: unknown): unknown {
  const json = JSON.stringify(value, bigintReplacer) ?? '';
  return json.length > MAX_PAYLOAD_CHARS ? { $truncated: true, bytes: Buffer.byteLength(json), preview: '' } : value;
}

/** The value of an attribute, or for `a.*.b` a list of objects made from `a.0.b.role`, `a.0.b.content` and so on. */
export function attributeAt(attributes: JsonObject, path: string): unknown {
  const [before = '', after] = path.split('*');
  if (after === undefined) return attributes[path];
  const items = new Map<number, JsonObject>();
  for (const key in attributes) {
    const [, index, rest = ''] = (key.startsWith(before) && /^(\d+)(.*)/.exec(key.slice(before.length))) || [];
    if (!index || !rest.startsWith(`${after}.`)) continue;
    const item = items.get(Number(index)) ?? Object.create(null);
    item[rest.slice(after.length + 1)] = attributes[key];
    items.set(Number(index), item);
  }
  return items.size ? [...items].sort(([a], [b]) => a - b).map(([, item]) => item) : undefined;
}

/** A tool's arguments, without what Traceloop wraps them in. */
export function argumentsIn(attribute: unknown): unknown {
  const value = parsed(attribute);
  if (!isObject(value) || !isObject(value.kwargs)) return value;
  if ('input_str' in value) return value.inputs ?? parsed(value.input_str);
  if (!Array.isArray(value.args)) return value;
  return value.args.length ? { args: value.args, ...value.kwargs } : value.kwargs;
}

/** A tool's result, without the LangChain message that holds it. */
export function resultIn(attribute: unknown): unknown {
  const value = parsed(attribute);
  const returned = isObject(value) && 'output' in value && isObject(value.kwargs) ? value.output : value;
  // A LangGraph `Command` may hold the whole conversation. The model gets only the tool's message, which is the last.
  const isCommand = isObject(returned) && 'goto' in returned && 'update' in returned && 'graph' in returned;
  const output = isCommand ? [Object(returned.update).messages].flat().at(-1) : returned;
  const message = [output, Object(output).kwargs, Object(output).data].find(
    (one) => isObject(one) && one.type === 'tool' && 'tool_call_id' in one,
  );
  return message ? parsed(message.content) : isCommand ? undefined : output;
}

/** The words of a message. Images, files and tools' results are left out. */
function wordsOf(message: JsonObject): string {
  const given = message.parts ?? message.content;
  const content = typeof given === 'string' && /^\[\s*\{/.test(given) ? parsed(given) : given;
  const spread = attributeAt(message, 'contents.*.message_content');
  const parts: unknown[] = [content ?? spread].flat();
  return parts
    .map((part) =>
      isObject(part) ? /^(input_)?text$/.test(`${part.type ?? 'text'}`) && (part.text ?? part.content) : part,
    )
    .filter((words) => typeof words === 'string')
    .join('\n')
    .trim();
}

/** The last thing that the user said, in a list of messages or in an object that holds one or a `prompt`. */
export function queryIn(attribute: unknown): string | undefined {
  const value = parsed(attribute);
  const messages = isObject(value) ? (value.messages ?? value.prompt) : value;
  if (isObject(value) && typeof messages === 'string') return asQuery(messages);
  if (!Array.isArray(messages)) return undefined;
  for (const message of messages.toReversed()) {
    const words = isObject(message) && (message.role === 'user' || message.role === 'human') && wordsOf(message);
    if (words) return asQuery(words);
  }
  return undefined;
}

/** A root's input is taken only if it is plain text or holds messages: other JSON may be a whole prompt. */
export function queryInRoot(attribute: unknown): string | undefined {
  const value = parsed(attribute);
  if (typeof value === 'string') return /^\s*[[{]/.test(value) ? undefined : asQuery(value);
  const named = [Object(value).query, Object(value).question, Object(value).input].find(
    (one) => typeof one === 'string',
  );
  return queryIn(value) ?? asQuery(named ?? '');
}

/** It is cut at a space where there is one, because half of a sensitive value would not be recognised and masked. */
function asQuery(text: string): string | undefined {
  const words = text.trim();
  const kept = words.length > MAX_QUERY ? words.slice(0, MAX_QUERY).replace(/[!-~]{1,100}$/, '') : words;
  return storableText(kept.trim()) || undefined;
}

/** The tools in a list, in any provider's form. */
export function definitionsIn(attribute: unknown): { name: unknown; description: unknown; parameters: unknown }[] {
  const value = parsed(attribute);
  const list = isObject(value) ? value.function_tools : value;
  return (Array.isArray(list) ? list : []).map((item) => {
    const entry = Object(parsed(Object(item).json_schema ?? item));
    const tool = Object(entry.function ?? entry);
    const parameters = tool.parameters ?? tool.inputSchema ?? tool.input_schema ?? tool.parameters_json_schema;
    return { name: tool.name, description: tool.description, parameters: parsed(parameters) };
  });
}
