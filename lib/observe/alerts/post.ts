import type { Row } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import { causeOf } from '@/lib/platform/log';
import { excerptOf, readAtMost } from '@/lib/platform/responses';
import { type JsonObject, tryParseJson } from '@/lib/util/json';
import { HOUR_MS, MINUTE_MS } from '@/lib/util/time';
import { decryptCredentials } from './credentials';
import { FORMATS } from './formats';
import { alertSchema, type WebhookFormat } from './schema';

export const POST_TIMEOUT_MS = 10_000;
const MAX_ANSWER_BYTES = 16_384;
const MAX_WAIT_MS = HOUR_MS;

export interface PostResult {
  /** Why the alert was not accepted, or null. */
  error: string | null;
  /** How long to wait before the next post to this receiver. */
  waitMs: number;
  /** The receiver works, and has only asked for a pause. */
  isRateLimited?: boolean;
}

/** Any part of an address but its host may be the credential. Short words of its path, such as "send", are not. */
function credentialsOf(address: URL, secret: string | null): string[] {
  const { username, password, pathname, search, searchParams } = address;
  const segments = pathname.split('/').filter((segment) => !/^[a-z]{0,7}$/.test(segment));
  const query = [search.slice(1), ...[...searchParams].map(([name, value]) => value || name)];
  const key = secret?.replace('whsec_', '') ?? '';
  return [username, password, pathname === '/' ? '' : pathname, ...segments, ...query, key];
}

/** `Retry-After` holds seconds or a date. */
function retryAfterMs({ headers }: Response, now: number): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - now;
  return ms > 0 ? Math.min(Math.max(ms, 1000), MAX_WAIT_MS) : undefined;
}

async function readResult(
  response: Response,
  format: WebhookFormat,
  now: number,
  credentials: string[],
): Promise<PostResult> {
  const { isSuccess, gapMs, rateLimit: tooFast } = FORMATS[format];
  const taken = { error: null, waitMs: gapMs };
  if (response.ok && !isSuccess) {
    response.body?.cancel().catch(() => {});
    return taken;
  }
  // If the body breaks off, the status and the headers still count.
  const { text } = await readAtMost(response, MAX_ANSWER_BYTES).catch(() => ({ text: '' }));
  const fields: JsonObject = Object(tryParseJson(text));
  if (response.ok && isSuccess?.(fields, text)) return taken;

  // Feishu, DingTalk and WeCom answer 200 even when they refuse.
  const { code, errcode = code, msg, errmsg = msg } = fields;
  const isRefusal = response.ok && typeof errcode === 'number' && typeof errmsg === 'string';
  const status = `HTTP ${response.status}${response.ok ? ", but not the service's answer for success" : ''}`;
  const isTooFast = response.status === 429 || tooFast?.codes.includes(errcode);
  const waitMs = retryAfterMs(response, now) ?? (isTooFast ? (tooFast?.waitMs ?? MINUTE_MS) : 0);
  return {
    error: isRefusal
      ? `${errcode} ${excerptOf(errmsg, credentials)}`
      : [status, excerptOf(text, credentials)].filter(Boolean).join(': '),
    waitMs: Math.max(gapMs, waitMs),
    isRateLimited: isTooFast,
  };
}

/** Posts once, and never rejects. */
export async function postAlert(
  encryption: Encryption,
  webhook: Row.Webhook,
  id: string,
  alert: unknown,
  now: number,
): Promise<PostResult> {
  const credentials = decryptCredentials(encryption, webhook);
  if (!credentials) return { error: `Its address cannot be decrypted. ${encryption.whyUnreadable()}`, waitMs: 0 };
  const { url, secret } = credentials;
  const format = webhook.format as WebhookFormat;
  const address = new URL(url);
  const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
  try {
    const { body, query = {}, headers } = FORMATS[format].request({ id, alert: alertSchema.parse(alert), secret, now });
    for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
    const response = await fetch(address, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      redirect: 'manual',
      signal,
    });
    return await readResult(response, format, now, credentialsOf(address, secret));
  } catch (error) {
    const cause = excerptOf(causeOf((error as Error).cause ?? error), credentialsOf(address, secret));
    return {
      error: signal.aborted ? `It gave no answer in ${POST_TIMEOUT_MS / 1000} s.` : cause || 'The connection failed.',
      waitMs: FORMATS[format]?.gapMs ?? 0,
    };
  }
}
