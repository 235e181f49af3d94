// Takes from a request its tool calls, its users' queries and its tools' definitions. Nothing else leaves the decoder.

import { gunzipSync } from 'node:zlib';
import { isPlausibleStart, MAX_LATENCY_MS } from '@/lib/domain/traces/external';
import { chunksBySize } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { bigintReplacer, isObject, type JsonObject } from '@/lib/util/json';
import { storable, storableText } from '@/lib/util/storable';
import { COMMON, DIALECTS, type Dialect } from './dialects';
import {
  type ContextItem,
  type DecodedChunk,
  type DecodeJob,
  type DecodeResult,
  OTLP_LIMITS,
  type OtlpItem,
  type SpanFault,
  type ToolCallItem,
  type ToolItem,
} from './items';
import { type OtelSpan, spansIn } from './request';
import { argumentsIn, attributeAt, bounded, definitionsIn, parsed, queryIn, queryInRoot, resultIn } from './values';

const CHUNK_CHARS = 2 ** 16;
const MAX = { nameChars: 256, descriptionChars: 4000, schemaChars: 32_000, messageChars: 8000, tools: 1000 };

const ALL = Object.entries(DIALECTS);
const everywhere = (field: 'rootInput' | 'tools'): string[] => ALL.flatMap(([, one]) => one[field] ?? []);
const [ROOT_INPUT, TOOL_LISTS] = [everywhere('rootInput'), everywhere('tools')];

const messagePathsOf = ({ attributes }: OtelSpan): string[] =>
  ALL.flatMap(([, { messages = [], messagesOnlyOn: only }]) =>
    only && (attributes[only[0]] ?? only[1]) !== only[1] ? [] : messages,
  );

function firstIn<Value>(attributes: JsonObject, paths: string[], read: (value: unknown) => Value): Value | undefined {
  for (const path of paths) {
    const given = attributeAt(attributes, path);
    const value = given === undefined ? undefined : read(given);
    if (value !== undefined) return value;
  }
  return undefined;
}

function nameIn(value: unknown): string | undefined {
  const name = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  return name && name.length <= MAX.nameChars ? storableText(name) : undefined;
}

const marks = ({ isCall }: Dialect, { name, attributes }: OtelSpan): boolean =>
  typeof isCall === 'string' ? name === isCall : attributes[isCall[0]] === isCall[1];

function errorOf({ status, statusMessage, attributes, exception }: OtelSpan): ToolCallItem['error'] {
  // An exception in a span that is marked as successful was handled.
  if (status !== 'error' && !attributes['error.type'] && (!exception || status === 'ok')) return undefined;
  const type = attributes['error.type'] ?? exception?.['exception.type'];
  const message = exception?.['exception.message'] || statusMessage;
  return {
    // A code is stored unmasked, so it must not be free text.
    code: /^[\w.$-]{1,64}$/.test(`${type ?? ''}`) ? `${type}` : undefined,
    message: typeof message === 'string' ? message.slice(0, MAX.messageChars) : undefined,
  };
}

type SpanFields = Pick<ContextItem, 'traceId' | 'spanId' | 'start' | 'end' | 'subject' | 'user'>;

function fieldsOf({ traceId, spanId, start, end, attributes, resource }: OtelSpan): SpanFields {
  const read = (paths: string[]) => firstIn(attributes, paths, nameIn) ?? firstIn(resource, paths, nameIn);
  return { traceId, spanId, start, end: Math.max(start, end), subject: read(COMMON.subject), user: read(COMMON.user) };
}

function callOf(span: OtelSpan, dialects: [string, Dialect][]): ToolCallItem | undefined {
  const paths = (field: 'name' | 'input' | 'output') => dialects.flatMap(([, dialect]) => dialect[field]);
  const { attributes } = span;
  // MCP's Python client has the tool only in the span's name.
  const name =
    firstIn(attributes, paths('name'), nameIn) ?? nameIn(/(?:tools\/call|execute_tool) (.+)/.exec(span.name)?.[1]);
  if (!name) return undefined;
  const input = firstIn(attributes, paths('input'), argumentsIn);
  // In SkillOps's search mode, every skill is called through one tool.
  const inner = name.endsWith('call_skill') && isObject(input) ? input : {};
  const skill = nameIn(inner.name);
  return Object.assign(fieldsOf(span), {
    type: 'call' as const,
    name: skill ?? name,
    parentId: span.parentId,
    observer: `${dialects[0]?.[0]} ${span.kind} ${storableText(span.scope.slice(0, 64))}`.slice(0, 100),
    input: bounded(skill ? inner.input : input),
    output: bounded(firstIn(attributes, paths('output'), resultIn)),
    error: errorOf(span),
  });
}

/** The gateway has logged its own search as a routing. */
const isOurSearch = ({ name, output }: ToolCallItem): boolean =>
  name.endsWith('search_skills') && /\\?"fits\\?":/.test(JSON.stringify(output, bigintReplacer) ?? '');

function contextOf(span: OtelSpan): ContextItem | undefined {
  const said = firstIn(span.attributes, messagePathsOf(span), queryIn);
  const guess = said || span.parentId ? undefined : firstIn(span.attributes, ROOT_INPUT, queryInRoot);
  const fields = fieldsOf(span);
  if (!said && !guess && !fields.subject && !fields.user) return undefined;
  return Object.assign(fields, { type: 'context' as const, query: said ?? guess }, guess && { isGuess: true as const });
}

/** Only names are taken from the arguments, and only those that look like a parameter's. */
function schemaOfArguments(input: unknown): JsonObject | undefined {
  if (!isObject(input)) return undefined;
  const typeOf = (value: unknown) =>
    Array.isArray(value) ? 'array' : typeof value === 'bigint' ? 'number' : typeof value;
  const named = Object.entries(input).filter(([key]) => /^[a-z_][\w-]{0,63}$/i.test(key));
  const properties = named.slice(0, 50).map(([key, value]) => [key, value === null ? {} : { type: typeOf(value) }]);
  return { type: 'object', properties: Object.fromEntries(properties) };
}

/** Collects the items of one request. */
class Extraction {
  readonly items: OtlpItem[] = [];
  readonly tools = new Map<string, ToolItem>();
  readonly faults: SpanFault[] = [];
  /** Every turn of a conversation repeats the same list of tools. */
  private readonly readLists = new Set<string>();

  constructor(private readonly now: number) {}

  add(span: OtelSpan): void {
    // A call that SkillOps exported is in its log already.
    if ('skillops.trace_id' in span.attributes) return;
    if (!span.traceId || !span.spanId) return void this.faults.push('bad_ids');
    const dialects = ALL.filter(([, dialect]) => marks(dialect, span));
    const hasTime = isPlausibleStart(span.start, this.now) && span.end - span.start <= MAX_LATENCY_MS;
    if (!dialects.length) {
      const context = hasTime && contextOf(span);
      if (context) this.items.push(context);
      this.addOffered(span.attributes);
      return;
    }
    const call = callOf(span, dialects);
    if (!call || !hasTime) return void this.faults.push(call ? 'bad_time' : 'bad_name');
    if (isOurSearch(call)) return;
    this.items.push(call);
    const description = firstIn(span.attributes, COMMON.description, (value) => value);
    this.addTool(call.name, description, firstIn(span.attributes, COMMON.parameters, parsed), call.input);
  }

  private addOffered(attributes: JsonObject): void {
    const list = firstIn(attributes, TOOL_LISTS, (value) => value);
    const text = typeof list === 'string' ? list : JSON.stringify(list);
    if (!list || this.readLists.has(text)) return;
    this.readLists.add(text);
    for (const { name, description, parameters } of definitionsIn(list)) this.addTool(name, description, parameters);
  }

  private addTool(given: unknown, description: unknown, schema: unknown, input?: unknown): void {
    const name = nameIn(given);
    if (!name || (!this.tools.has(name) && this.tools.size >= MAX.tools)) return;
    const tool: ToolItem = this.tools.get(name) ?? { type: 'tool', name };
    this.tools.set(name, tool);
    if (typeof description === 'string' && description)
      tool.description ??= storableText(description.slice(0, MAX.descriptionChars));
    if (tool.parameters && !tool.isGuess) return;
    const isSchema = isObject(schema) && (schema.type === 'object' || isObject(schema.properties));
    if (isSchema && JSON.stringify(schema, bigintReplacer).length <= MAX.schemaChars)
      Object.assign(tool, { parameters: storable(schema), isGuess: undefined });
    else if (!tool.parameters) Object.assign(tool, { parameters: schemaOfArguments(input), isGuess: true });
  }

  chunks(): DecodedChunk[] {
    const texts = [...this.items, ...this.tools.values()].map((item) => ({
      item,
      text: JSON.stringify(item, bigintReplacer),
    }));
    return [...chunksBySize(texts, CHUNK_CHARS, ({ text }) => text.length)].map((chunk) => {
      const calls = new Map<string, number>();
      for (const { item } of chunk)
        if (item.type !== 'context') calls.set(item.name, (calls.get(item.name) ?? 0) + Number(item.type === 'call'));
      return { json: `[${chunk.map(({ text }) => text).join(',')}]`, tools: [...calls] };
    });
  }
}

export function decodeRequest({ body, encoding, isGzipped, now }: DecodeJob): DecodeResult {
  try {
    const plain = isGzipped && body.length ? gunzipSync(body, { maxOutputLength: OTLP_LIMITS.inflatedBytes }) : body;
    const extraction = new Extraction(now);
    let count = 0;
    for (const span of spansIn(plain, encoding)) {
      if (++count > OTLP_LIMITS.spans) return { refusal: 'too_many_spans', cause: '' };
      extraction.add(span);
    }
    return { chunks: extraction.chunks(), faults: extraction.faults };
  } catch (error) {
    const isTooLarge = Object(error).code === 'ERR_BUFFER_TOO_LARGE';
    return { refusal: isTooLarge ? 'too_large' : 'unreadable', cause: messageOf(error).slice(0, 200) };
  }
}
