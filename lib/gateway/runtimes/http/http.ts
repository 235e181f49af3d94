import { forwardedMasker } from '@/lib/domain/call/forwarded';
import type { Masker } from '@/lib/domain/call/mask';
import { propertiesOf } from '@/lib/domain/skill/parameters';
import type { HttpRemote } from '@/lib/domain/skill/remote';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { readAtMost } from '@/lib/platform/responses';
import { maskerFor } from '@/lib/platform/secrets';
import { parseInTurn } from '@/lib/platform/turns';
import { untilAborted } from '@/lib/util/async';
import { combine } from '@/lib/util/collections';
import { messageOf } from '@/lib/util/errors';
import { LARGE_BYTES } from '@/lib/util/large-json';
import type { RunRequest, RunResult } from '../handler-protocol';
import { liveCallOf } from '../live-call';
import { causeOfStatus, causeOfSystemCode } from '../remote-errors';
import { describeError, MAX_RESULT_BYTES, MESSAGE_CHARS, readJson, systemCodeOf, tooLarge } from '../remote-results';
import { cancelledRun, failure, success } from '../run-results';
import { contextValues, InvalidArgument, readSecretValues, refuseWithoutUser } from '../templates';
import { buildHttpRequest } from './request';

/** The service has answered, so its time stands still while a large result waits for room. */
async function waitForRoom(
  { holdResult, live }: RunRequest,
  { headers }: Response,
  signal: AbortSignal,
): Promise<void> {
  const length = headers.has('content-encoding') ? 0 : Number(headers.get('content-length'));
  const room = holdResult?.(Math.min(length || MAX_RESULT_BYTES, MAX_RESULT_BYTES));
  if (!room) return;
  const resume = live?.timer.pause();
  await untilAborted(signal, room).finally(resume);
}

async function resultOf(response: Response, masker: Masker, call: RunRequest, signal: AbortSignal): Promise<RunResult> {
  const { ok, status, headers } = response;
  const { text, isWhole } = await readAtMost(
    response,
    MAX_RESULT_BYTES,
    (bytes) => bytes > LARGE_BYTES && waitForRoom(call, response, signal),
  );
  if (!ok) {
    // Masked first, since the cut could halve a secret.
    const excerpt = masker.text(text).slice(0, MESSAGE_CHARS);
    const message = `The service answered ${status}. ${excerpt}`.trim();
    return failure('threw', message, causeOfStatus(status, Boolean(call.forwarded)));
  }
  if (!isWhole) return tooLarge();
  try {
    if (!text || !headers.get('content-type')?.includes('json')) return success(text || null);
    return success(text.length > LARGE_BYTES ? await parseInTurn(call.caller ?? '', text, readJson) : readJson(text));
  } catch (error) {
    // The parser's own message quotes a few characters, which could be a part of a secret.
    const why = messageOf(error).includes('nested deeper')
      ? messageOf(error)
      : `it reads ${masker.text(text).slice(0, 200)}`;
    return failure('invalid_result', `The answer is not the JSON that it claims to be: ${why}`);
  }
}

export async function callHttp(skill: SkillVersion, call: RunRequest): Promise<RunResult> {
  const { parameters } = skill.definition;
  const remote = skill.definition.remote as HttpRemote;
  const context = contextValues(call);
  // A parameter that is really named `ctx.user` keeps its placeholder.
  for (const name of Object.keys(propertiesOf(parameters))) delete context[name];
  const refusal = refuseWithoutUser(remote, context);
  if (refusal) return refusal;
  let request: ReturnType<typeof buildHttpRequest>;
  try {
    request = buildHttpRequest(remote, call.input, combine(context, readSecretValues(skill.definition)));
  } catch (error) {
    return failure(error instanceof InvalidArgument ? 'refused' : 'load_failed', messageOf(error), {
      started: false,
    });
  }
  if (call.mode !== 'run') return success(null);
  if (call.idempotencyKey) request.headers['idempotency-key'] ??= encodeURI(call.idempotencyKey);
  if (call.traceparent) request.headers.traceparent ??= call.traceparent;
  Object.assign(request.headers, call.forwarded);
  const ofSecrets = maskerFor([skill.definition], [], 'log');
  const masker = call.forwarded ? forwardedMasker(call.forwarded, 'log', ofSecrets) : ofSecrets;
  const live = liveCallOf(call);
  const signal = live.startWithSignal(skill.definition.timeout_ms);
  let isAnswering = false;
  try {
    // A redirect would carry the secrets and the caller's headers to a host that nobody reviewed.
    const response = await fetch(request.url, { ...request, signal, redirect: 'manual' });
    isAnswering = true;
    return await resultOf(response, masker, call, signal);
  } catch (error) {
    if (signal.reason === 'cancelled') return cancelledRun(true);
    if (signal.aborted)
      return failure(
        'timeout',
        `The service gave no ${isAnswering ? 'complete ' : ''}answer in ${live.timer.limitMs} ms.`,
        {
          errorClass: 'timeout',
        },
      );
    return failure(
      'threw',
      `The request failed: ${describeError(error, masker)}`,
      causeOfSystemCode(systemCodeOf(error)),
    );
  } finally {
    live.stop();
  }
}
