import type { Masker } from '@/lib/domain/call/mask';
import { isDatabaseError, messageForCaller } from '@/lib/platform/db';
import { type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { causesOf, messageOf } from '@/lib/util/errors';
import { bigintReplacer } from '@/lib/util/json';
import { parseJson } from '@/lib/util/parse-json';
import type { RunFailure, RunResult } from './handler-protocol';
import { failedResult, LIMITS, variableOf } from './process';

export const MAX_RESULT_BYTES = LIMITS.result_bytes;
export const MESSAGE_CHARS = 1000;

export const success = (data: unknown): RunResult => ({ ok: true, data, printed: '', warnings: [] });

export function failure(
  kind: RunFailure['kind'],
  message: string,
  { started = true, ...more }: Partial<RunFailure> = {},
): RunResult {
  return failedResult({ kind, message, ...more }, started);
}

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

/** The value of each secret that a holder names: its team's, or else the install's, or else the server's variable. */
export function readSecretValues(holder: SecretHolder): Record<string, string> {
  const { values, error } = storedSecrets.grantedTo(holder, []);
  if (error) throw new Error(error);
  return Object.fromEntries(
    holder.secrets.map((name) => {
      const value = Object.hasOwn(values, name) ? values[name] : variableOf(name);
      if (value) return [name, value];
      throw new Error(
        `The secret ${name} is not set, or is a setting of SkillOps itself. An admin can store it under Settings, Secrets.`,
      );
    }),
  );
}
