// What is kept of OpenTelemetry spans. The decoder makes these items, and the server spools and stores them.

import type { JsonObject } from '@/lib/util/json';

export type OtlpEncoding = 'protobuf' | 'json';

export const OTLP_LIMITS = { bodyBytes: 16 * 2 ** 20, inflatedBytes: 32 * 2 ** 20, spans: 50_000 };

export interface Interval {
  /** Milliseconds since 1970, by the sender's clock. */
  start: number;
  end: number;
}

interface SpanItem extends Interval {
  traceId: string;
  spanId: string;
  subject?: string;
  user?: string;
}

export interface ToolCallItem extends SpanItem {
  type: 'call';
  name: string;
  parentId: string;
  /** Who reported it: a library, in one role. Two spans of one observer are never the same call. */
  observer: string;
  input?: unknown;
  output?: unknown;
  error?: { code?: string; message?: string };
}

/** A span that says what the user asked, who the user is, or which conversation this is. */
export interface ContextItem extends SpanItem {
  type: 'context';
  query?: string;
  /** The query is only the input of the trace's root, so a user's message on any other span is preferred. */
  isGuess?: true;
}

export interface ToolItem {
  type: 'tool';
  name: string;
  description?: string;
  parameters?: JsonObject;
  /** The parameters were worked out from one call's arguments. */
  isGuess?: true;
}

export type OtlpItem = ToolCallItem | ContextItem | ToolItem;

export type SpanFault = 'bad_ids' | 'bad_time' | 'bad_name' | 'out_of_scope' | 'not_registered';

export interface DecodedChunk {
  /** A list of items as JSON, so that the server can spool it without parsing it. */
  json: string;
  /** Each tool that it names, with the number of its calls. */
  tools: [name: string, calls: number][];
}

export type DecodeResult =
  | { chunks: DecodedChunk[]; faults: SpanFault[] }
  | { refusal: 'too_large' | 'too_many_spans' | 'unreadable'; cause: string };

export interface DecodeJob {
  body: Buffer;
  encoding: OtlpEncoding;
  isGzipped: boolean;
  now: number;
}
