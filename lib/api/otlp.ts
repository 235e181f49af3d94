// `POST /v1/traces`: OTLP over HTTP. Every answer, a refusal included, is in the encoding of its request.

import type { IncomingMessage } from 'node:http';
import protobuf from 'protobufjs/minimal.js';
import { MAX_AGE_DAYS } from '@/lib/domain/traces/external';
import { OTLP_LIMITS, type OtlpEncoding, type SpanFault } from '@/lib/observe/traces';
import { sumOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { authenticate } from './credentials';
import { problemResponse } from './refusals';
import { readBody } from './request';
import type { Services } from './services';

const CONTENT_TYPES: Record<OtlpEncoding, string> = { protobuf: 'application/x-protobuf', json: 'application/json' };
/** The codes of `google.rpc.Status`, by HTTP status. Any other is INVALID_ARGUMENT. */
const RPC_CODES: Record<number, number> = { 401: 16, 403: 7, 413: 8, 429: 8, 500: 13, 503: 14 };
const INVALID_ARGUMENT = 3;
/** Protobuf's tags, which hold a field's number and its wire type. */
const TAG = { firstNumber: 8, firstMessage: 10, secondText: 18 };

const REASONS: Record<SpanFault, (count: number) => Message> = {
  bad_ids: (count) => msg('otlp.bad_ids', { count }),
  bad_time: (count) => msg('otlp.bad_time', { count, days: MAX_AGE_DAYS }),
  bad_name: (count) => msg('otlp.bad_name', { count }),
  out_of_scope: (count) => msg('otlp.out_of_scope', { count }),
  not_registered: (count) => msg('otlp.not_registered', { count }),
};

function encodingOf({ headers }: IncomingMessage): OtlpEncoding | undefined {
  const type = headers['content-type']?.split(';')[0]?.trim().toLowerCase() ?? '';
  if (type === CONTENT_TYPES.json) return 'json';
  return /^application\/(x-)?protobuf$/.test(type) ? 'protobuf' : undefined;
}

/** An `ExportTraceServiceResponse`, which is empty if every span was accepted. */
function successBody(encoding: OtlpEncoding, rejected: Map<SpanFault, number>): string | Uint8Array {
  const count = sumOf([...rejected.values()]);
  const errorMessage = [...rejected].map(([fault, spans]) => REASONS[fault](spans)).join(' ');
  if (encoding === 'json')
    return JSON.stringify(count ? { partialSuccess: { rejectedSpans: String(count), errorMessage } } : {});
  const writer = protobuf.Writer.create();
  if (count) {
    writer.uint32(TAG.firstMessage).fork().uint32(TAG.firstNumber).uint32(count);
    writer.uint32(TAG.secondText).string(errorMessage).ldelim();
  }
  return writer.finish();
}

/** The usual refusal, with a `google.rpc.Status` as its body. */
async function refusalResponse(error: unknown, request: IncomingMessage, encoding: OtlpEncoding): Promise<Response> {
  const problem = problemResponse(error, request);
  const { status, headers } = problem;
  const [code, message] = [RPC_CODES[status] ?? INVALID_ARGUMENT, (await problem.json()).detail];
  const body =
    encoding === 'json'
      ? JSON.stringify({ code, message })
      : protobuf.Writer.create().uint32(TAG.firstNumber).int32(code).uint32(TAG.secondText).string(message).finish();
  const allHeaders = { ...Object.fromEntries(headers), 'content-type': CONTENT_TYPES[encoding] };
  return new Response(body as BodyInit, { status, headers: allHeaders });
}

export async function receiveTraces(services: Services, request: IncomingMessage): Promise<Response> {
  const encoding = encodingOf(request);
  try {
    const { actor } = await authenticate(services, request, 'execute');
    // Spans name their end users, and only a key may vouch for those.
    if (actor.type === 'person') throw new Refusal('forbidden', msg('otlp.needs_key'));
    const compression = request.headers['content-encoding']?.trim().toLowerCase() || 'identity';
    if (!encoding || !['gzip', 'identity'].includes(compression))
      throw new Refusal('unsupported_type', msg('otlp.unsupported_type'));
    services.otlp.requireRoom();
    const body = await readBody(request, OTLP_LIMITS.bodyBytes);
    const rejected = await services.otlp.receive(actor, { body, encoding, isGzipped: compression === 'gzip' });
    const headers = { 'content-type': CONTENT_TYPES[encoding] };
    return new Response(successBody(encoding, rejected) as BodyInit, { headers });
  } catch (error) {
    return refusalResponse(error, request, encoding ?? 'json');
  }
}
