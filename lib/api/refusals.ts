import { type IncomingMessage, STATUS_CODES } from 'node:http';
import { isUnavailable } from '@/lib/platform/db';
import { logError } from '@/lib/platform/log';
import { RateLimited, REFUSALS, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { databaseUnavailable } from '@/lib/util/reasons';
import { serializeResponse } from './json';

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (isUnavailable(error)) return databaseUnavailable();
  logError(error);
  return new Refusal('internal', msg('request.internal_error'));
}

/** Any error as `application/problem+json`. */
export function problemResponse(error: unknown, request: IncomingMessage): Response {
  const { code, reason, errors } = asRefusal(error);
  const status = REFUSALS[code];
  const retryAfter = error instanceof RateLimited ? error.retryAfterSeconds : 1;
  const headers = {
    'content-type': 'application/problem+json',
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
    ...((status === 429 || status === 503) && { 'retry-after': String(retryAfter) }),
  };
  const detail = { detail: reason, detail_code: reason.code, detail_params: reason.params };
  const body = serializeResponse({ title: STATUS_CODES[status], status, code, ...detail, errors }, request);
  return new Response(body, { status, headers });
}
