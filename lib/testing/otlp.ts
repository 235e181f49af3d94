// Makes OpenTelemetry spans, and encodes them with the SDK's own serializers.

import { randomBytes } from 'node:crypto';
import type { Attributes, HrTime } from '@opentelemetry/api';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';

export const newTraceId = (): string => randomBytes(16).toString('hex');
const resource = resourceFromAttributes({ 'service.name': 'agent' });
const hrTimeOf = (ms: number): HrTime => [Math.floor(ms / 1000), Math.round((ms % 1000) * 1e6)];

export interface SpanOptions {
  name?: string;
  id?: string;
  parent?: ReadableSpan | string;
  /** Milliseconds since 1970. By default, a second ago. */
  start?: number;
  ms?: number;
  error?: string;
  attributes?: Attributes;
}

export function otelSpan(traceId: string, options: SpanOptions): ReadableSpan {
  const {
    name = 'span',
    id = randomBytes(8).toString('hex'),
    parent,
    start = Date.now() - 1000,
    ms = 20,
    error,
  } = options;
  const contextOf = (spanId: string) => ({ traceId, spanId, traceFlags: 1 });
  return {
    name,
    kind: 0,
    spanContext: () => contextOf(id),
    parentSpanContext: typeof parent === 'string' ? contextOf(parent) : parent?.spanContext(),
    startTime: hrTimeOf(start),
    endTime: hrTimeOf(start + ms),
    duration: hrTimeOf(ms),
    ended: true,
    status: error ? { code: 2, message: error } : { code: 0 },
    attributes: options.attributes ?? {},
    links: [],
    events: [],
    resource,
    instrumentationScope: { name: 'framework' },
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

export function toolSpan(traceId: string, tool: string, input: unknown, options: SpanOptions = {}): ReadableSpan {
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': tool,
    'gen_ai.tool.call.arguments': JSON.stringify(input),
    ...options.attributes,
  };
  return otelSpan(traceId, { ...options, attributes });
}

export const mcpSpan = (traceId: string, tool: string, options: SpanOptions = {}): ReadableSpan =>
  otelSpan(traceId, {
    name: `MCP send tools/call ${tool}`,
    attributes: { 'mcp.method.name': 'tools/call' },
    ...options,
  });

export function chatSpan(
  traceId: string,
  query: string,
  options: SpanOptions = {},
  system = 'A system prompt.',
): ReadableSpan {
  const messages = Object.entries({ system, user: query }).map(([role, content]) => ({
    role,
    parts: [{ type: 'text', content }],
  }));
  return otelSpan(traceId, {
    ...options,
    attributes: { 'gen_ai.input.messages': JSON.stringify(messages), ...options.attributes },
  });
}

export const encodeSpans = (spans: ReadableSpan[], encoding = 'protobuf'): Buffer<ArrayBuffer> =>
  Buffer.from((encoding === 'json' ? JsonTraceSerializer : ProtobufTraceSerializer).serializeRequest(spans) ?? []);

export const postSpans = (
  url: string,
  key: string,
  body: Buffer<ArrayBuffer> | string,
  headers = {},
): Promise<Response> =>
  fetch(`${url}/v1/traces`, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/x-protobuf', ...headers },
    body,
  });
