// Most requests are a plain `tools/call` with a plain result. Those are answered without the SDK, which makes a server and
// a transport for each request, and parses it several times. These checks only recognise what the SDK would take unchanged.
// They refuse nothing, so every error is still the SDK's.

import type { IncomingHttpHeaders } from 'node:http';
import {
  type CallToolRequest,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  classifyInboundRequest,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { hasOnly, isOptionalRecord } from '@/lib/domain/call/plain-result';
import { combine } from '@/lib/util/collections';
import { isObject, type JsonObject } from '@/lib/util/json';
import { isReservedMeta } from './results';

const MODERN_VERSION = '2026-07-28';
const ENVELOPE = [PROTOCOL_VERSION_META_KEY, CLIENT_INFO_META_KEY, CLIENT_CAPABILITIES_META_KEY];
const JSON_TYPE = /^application\/json(; ?charset=utf-8)?$/i;

export interface PlainCall extends CallToolRequest {
  id: RequestId;
  /** What a request of 2026-07-28 says of its client. A legacy request has none. */
  envelope?: JsonObject;
}

const isId = (id: unknown): boolean => typeof id === 'string' || Number.isSafeInteger(id);

function hasPlainShape(body: unknown): body is PlainCall {
  if (!isObject(body) || body.method !== 'tools/call' || body.jsonrpc !== '2.0' || !isId(body.id)) return false;
  const { params } = body;
  return (
    hasOnly(body, ['jsonrpc', 'id', 'method', 'params']) &&
    hasOnly(params, ['name', 'arguments', '_meta']) &&
    typeof params.name === 'string' &&
    isOptionalRecord(params.arguments) &&
    isOptionalRecord(params._meta)
  );
}

function legacyCall(call: PlainCall, { accept = '' }: IncomingHttpHeaders): PlainCall | undefined {
  const { _meta = {} } = call.params;
  const isPlain =
    accept.includes('application/json') &&
    accept.includes('text/event-stream') &&
    (_meta.progressToken === undefined || isId(_meta.progressToken)) &&
    !Object.keys(_meta).some(isReservedMeta);
  return isPlain ? call : undefined;
}

/** A request that wants progress or log messages is left to the SDK, which has the stream for them. */
function modernCall(call: PlainCall, headers: IncomingHttpHeaders): PlainCall | undefined {
  const { id, method, params } = call;
  const entries = Object.entries(params._meta ?? {});
  const own = entries.filter(([key]) => !ENVELOPE.includes(key));
  const isPlain =
    headers['mcp-method'] === method &&
    headers['mcp-name'] === params.name &&
    !params.name.startsWith('=?') &&
    !own.some(([key]) => key === 'progressToken' || isReservedMeta(key)) &&
    classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader: MODERN_VERSION, body: call }).kind === 'modern';
  if (!isPlain) return undefined;
  const _meta = own.length ? Object.fromEntries(own) : undefined;
  return { id, method, params: combine(params, { _meta }), envelope: params._meta };
}

export function plainCallIn(body: unknown, headers: IncomingHttpHeaders): PlainCall | undefined {
  if (!hasPlainShape(body) || !JSON_TYPE.test(headers['content-type'] ?? '')) return undefined;
  const version = headers['mcp-protocol-version']?.toString();
  if (version === MODERN_VERSION) return modernCall(body, headers);
  return version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version) ? legacyCall(body, headers) : undefined;
}
