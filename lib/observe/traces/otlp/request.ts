// Reads an OTLP `ExportTraceServiceRequest`. Decoded protobuf has the same shape as OTLP's JSON, so one reader serves both.

import protobuf from 'protobufjs';
import { isObject, type JsonObject } from '@/lib/util/json';
import { decodeUtf8 } from '@/lib/util/parse-json';
import type { OtlpEncoding } from './items';

/** The fields of opentelemetry-proto that are read here. The decoder skips the others. */
const REQUEST = protobuf
  .parse(`syntax = "proto3";
    message Request { repeated ResourceSpans resource_spans = 1; }
    message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
    message Resource { repeated KeyValue attributes = 1; }
    message ScopeSpans { Scope scope = 1; repeated Span spans = 2; }
    message Scope { bytes name = 1; }
    message Span {
      bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4; bytes name = 5; int32 kind = 6;
      fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8;
      repeated KeyValue attributes = 9; repeated Event events = 11; Status status = 15;
    }
    message Event { bytes name = 2; repeated KeyValue attributes = 3; }
    message Status { bytes message = 2; int32 code = 3; }
    message KeyValue { bytes key = 1; AnyValue value = 2; }
    message AnyValue {
      oneof value {
        bytes string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
        ArrayValue array_value = 5; KeyValueList kvlist_value = 6;
      }
    }
    message ArrayValue { repeated AnyValue values = 1; }
    message KeyValueList { repeated KeyValue values = 1; }`)
  .root.lookupType('Request');

const MAX_DEPTH = 32;
/** OTLP's JSON has numbers here, and general protobuf libraries write the names. */
const STATUSES: Record<string, 'ok' | 'error'> = {
  1: 'ok',
  2: 'error',
  STATUS_CODE_OK: 'ok',
  STATUS_CODE_ERROR: 'error',
};

export interface OtelSpan {
  /** An id is '' if it is absent or not valid. */
  traceId: string;
  spanId: string;
  parentId: string;
  name: string;
  /** The library that made the span. */
  scope: string;
  kind: string;
  /** In milliseconds, with microseconds as the fraction. */
  start: number;
  end: number;
  attributes: JsonObject;
  resource: JsonObject;
  status?: 'ok' | 'error';
  statusMessage: string;
  /** The attributes of its last `exception` event. */
  exception?: JsonObject;
}

/** Texts are decoded as bytes, so that a character which an exporter cut in half does not fail the whole request. */
const textOf = (value: unknown): string => (typeof value === 'string' || Buffer.isBuffer(value) ? String(value) : '');

function listIn(holder: unknown, field: string): JsonObject[] {
  const list = Object(holder)[field] ?? [];
  if (!Array.isArray(list) || !list.every(isObject)) throw new SyntaxError(`${field} is not a list of objects`);
  return list;
}

function idOf(value: unknown, bytes: number): string {
  const given = Buffer.isBuffer(value) ? value.toString('hex') : textOf(value);
  // OTLP's JSON has hex, and general protobuf libraries write base64.
  const hex = given.endsWith('=') ? Buffer.from(given, 'base64').toString('hex') : given.toLowerCase();
  return hex.length === 2 * bytes && /^(?!0+$)[\da-f]+$/.test(hex) ? hex : '';
}

/** A double holds today's nanoseconds to about a quarter of a microsecond. */
const millisecondsOf = (nanos: unknown): number => Math.round(Number(String(nanos ?? 0)) / 1000) / 1000;

function plainValue(any: unknown, depth: number): unknown {
  if (!isObject(any) || depth > MAX_DEPTH) return undefined;
  const has = (field: string): boolean => Object.hasOwn(any, field) && any[field] !== null;
  if (has('stringValue')) return textOf(any.stringValue);
  if (has('boolValue')) return any.boolValue === true;
  if (has('doubleValue')) return Number(any.doubleValue);
  if (has('intValue')) {
    const digits = String(any.intValue);
    return Number.isSafeInteger(Number(digits)) ? Number(digits) : digits;
  }
  if (has('arrayValue')) return listIn(any.arrayValue, 'values').map((item) => plainValue(item, depth + 1));
  return has('kvlistValue') ? attributesOf(any.kvlistValue, 'values', depth + 1) : undefined;
}

const attributesOf = (holder: unknown, field = 'attributes', depth = 0): JsonObject =>
  Object.fromEntries(listIn(holder, field).map(({ key, value }) => [textOf(key), plainValue(value, depth)]));

/** Throws if the body is not such a request. */
export function* spansIn(body: Buffer, encoding: OtlpEncoding): Generator<OtelSpan> {
  const request: unknown = encoding === 'json' ? JSON.parse(decodeUtf8(body).trim() || '{}') : REQUEST.decode(body);
  if (!isObject(request)) throw new SyntaxError('it is not an object');
  if ('resource_spans' in request) throw new SyntaxError('field names must be in lowerCamelCase, as in resourceSpans');
  for (const ofResource of listIn(request, 'resourceSpans')) {
    const resource = attributesOf(ofResource.resource);
    for (const ofScope of listIn(ofResource, 'scopeSpans')) {
      const scope = textOf(Object(ofScope.scope).name);
      for (const span of listIn(ofScope, 'spans')) {
        const exception = listIn(span, 'events').findLast(({ name }) => textOf(name) === 'exception');
        const { code, message } = Object(span.status);
        yield {
          traceId: idOf(span.traceId, 16),
          spanId: idOf(span.spanId, 8),
          parentId: idOf(span.parentSpanId, 8),
          name: textOf(span.name),
          scope,
          kind: String(span.kind ?? 0),
          start: millisecondsOf(span.startTimeUnixNano),
          end: millisecondsOf(span.endTimeUnixNano),
          attributes: attributesOf(span),
          resource,
          status: STATUSES[code],
          statusMessage: textOf(message),
          exception: exception && attributesOf(exception),
        };
      }
    }
  }
}
