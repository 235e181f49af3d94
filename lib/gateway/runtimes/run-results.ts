import type { RunFailure, RunResult } from './handler-protocol';

export const success = (data: unknown): RunResult => ({ ok: true, data, printed: '', warnings: [] });

export function failedResult(fault: Omit<RunFailure, 'started'>, started: boolean, printed = ''): RunResult {
  return { ok: false, failure: { ...fault, started }, printed, warnings: [] };
}

export function failure(
  kind: RunFailure['kind'],
  message: string,
  { started = true, ...more }: Partial<RunFailure> = {},
): RunResult {
  return failedResult({ kind, message, ...more }, started);
}

export const cancelledRun = (started: boolean): RunResult =>
  failure('cancelled', 'The caller cancelled the call.', { started });

/** The call names no end user, and the skill cannot run without one. */
export const userRequired = (message: string): RunResult =>
  failure('refused', message, {
    reason: 'USER_REQUIRED',
    hint: 'Nothing was run, and no other arguments will help. Tell the user that this is unavailable.',
    started: false,
  });
