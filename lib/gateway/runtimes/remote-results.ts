import type { Masker } from '@/lib/domain/call/mask';
import { isDatabaseError, messageForCaller } from '@/lib/platform/db';
import { causesOf, messageOf } from '@/lib/util/errors';
import { bigintReplacer } from '@/lib/util/json';
import { parseJson } from '@/lib/util/parse-json';
import type { RunResult } from './handler-protocol';
import { LIMITS } from './process';
import { failure } from './run-results';

export const MAX_RESULT_BYTES = LIMITS.result_bytes;
export const MESSAGE_CHARS = 1000;

export const tooLarge = (): RunResult => failure('invalid_result', 'The answer is larger than 4 MB.');

const isSystemCode = (code: unknown): code is string =>
  typeof code === 'string' && /^(E[A-Z_]+|(UND_ERR|ERR_|HPE|Z)_\w+)$/.test(code) && code !== 'ERA_NEGOTIATION_FAILED';

/** The system's code of a network error, which `fetch` and the MCP client each wrap. */
export const systemCodeOf = (error: unknown): string | undefined =>
  causesOf(error)
    .map((cause) => Object(cause).code)
    .find(isSystemCode);

/** The message is masked before it is shortened, since the cut could halve a secret. */
export function describeError(error: unknown, masker: Masker): string {
  if (isDatabaseError(error)) return messageForCaller(error);
  const code = systemCodeOf(error);
  // `fetch` says only "fetch failed", even of a bad certificate.
  const cause = !code && error instanceof TypeError && error.cause ? `: ${messageOf(error.cause)}` : '';
  return `${masker.text(messageOf(error) + cause).slice(0, MESSAGE_CHARS)}${code ? ` (${code})` : ''}`;
}

/** JSON from another server. An integer that a double would round becomes its digits, as a handler's does. */
export function readJson(text: string): unknown {
  const value = parseJson(text);
  if (!/\d{16}/.test(text)) return value;
  return JSON.parse(JSON.stringify(value, bigintReplacer));
}
