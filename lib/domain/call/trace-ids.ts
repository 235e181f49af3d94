// A call's ids in OpenTelemetry's form. The exported spans and the `traceparent` that a service gets must agree on them.

import { sha256 } from '@/lib/domain/skill/digest';
import type { RequestContext } from './context';

export const otelSpanIdOf = (uuid: string): string => uuid.replaceAll('-', '').slice(-16);

export const otelTraceIdOf = ({ caller, traceId }: RequestContext): string =>
  caller.parent?.traceId ?? (/^(?!0{32})[\da-f]{32}$/.test(traceId) ? traceId : sha256(traceId).slice(0, 32));

/** Makes a service's span the child of this span. The trace is sampled unless the caller said that it is not. */
export const traceparentOf = (request: RequestContext, spanId: string): string =>
  `00-${otelTraceIdOf(request)}-${otelSpanIdOf(spanId)}-0${request.caller.parent?.traceFlags ?? 1}`;
