import { deadlineOf } from '@/lib/domain/call/call-timer';
import { forwardedMasker } from '@/lib/domain/call/forwarded';
import { Unanswered } from '@/lib/domain/call/mcp-client';
import {
  cancelled,
  type Failure,
  failed,
  type Outcome,
  outcomeUnknown,
  withReadOnlyAdvice,
} from '@/lib/domain/call/outcome';
import { sessionOwnerOf } from '@/lib/domain/call/session-owner';
import { traceparentOf } from '@/lib/domain/call/trace-ids';
import { needsUser } from '@/lib/domain/metrics/counting';
import { isRepeatable } from '@/lib/domain/skill/definition';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { maskerFor } from '@/lib/platform/secrets';
import { prepareJson } from '@/lib/platform/turns';
import { combine } from '@/lib/util/collections';
import type { JsonObject } from '@/lib/util/json';
import { isLarge } from '@/lib/util/large-json';
import { holdResult } from '../byte-budget';
import { type CallResult, callerIdOf, cancellationOf, childContext, type SkillCall } from '../context';
import { toCallFailure } from './handler-failure';
import type { ChildResult, RunFailure, RunRequest, RunResult } from './handler-protocol';
import { LiveCall } from './live-call';
import type { Runtime } from './runtime';

/** Keeps the wait out of the request's latency. A skill that was switched off meanwhile does not get the answers. */
async function whileAsking<Answers>(call: SkillCall, pending: Promise<Answers>): Promise<Answers> {
  const { request, gateway, name } = call;
  const isOn = (): boolean => gateway.skills().get(name)?.enabled ?? false;
  const wasOn = isOn();
  call.onQuestion?.();
  request.waiting ??= { totalMs: 0, open: 0, since: 0 };
  const { waiting } = request;
  if (waiting.open++ === 0) waiting.since = performance.now();
  const answers = await pending.finally(() => {
    if (--waiting.open === 0) waiting.totalMs += performance.now() - waiting.since;
  });
  if (wasOn && !isOn()) throw new Unanswered(`${name} was switched off while the question was open.`);
  return answers;
}

function liveCallFor(call: SkillCall, skillEnv: string[]): LiveCall {
  const { request, skill, depth, name } = call;
  return new LiveCall({
    deadline: call.deadline,
    outerTimer: call.outerTimer,
    cancellation: cancellationOf(call),
    client: request.caller.client?.(),
    nestedName: depth > 0 ? name : undefined,
    hide(value) {
      const masker = maskerFor([skill.definition], skillEnv, 'log');
      return (request.forwarded ? forwardedMasker(request.forwarded, 'log', masker) : masker).hide(value);
    },
    whileAsking: (answers) => whileAsking(call, answers),
  });
}

/** Serves `ctx.call`, and adds the failures of the skills that it calls to `failures`. */
async function callDependency(
  call: SkillCall,
  [name, input, deadline]: Parameters<RunRequest['call']>,
  { timer: outerTimer }: LiveCall,
  failures: Failure[],
): Promise<ChildResult> {
  const { definition } = call.skill;
  if (!definition.dependencies.includes(name))
    return failed('RULE_DENIED', `${definition.name} may call ${name} only if it lists it under dependencies.`);
  const child = await call.gateway.call({ ...childContext(call, name, input), deadline, outerTimer, awaited: true });
  const isUnconfirmed = child.fallback && !child.definition?.read_only;
  const outcome = isUnconfirmed ? outcomeUnknown(`${name} timed out before it confirmed its change.`) : child.outcome;
  const { returned } = child;
  if (outcome.ok) return { ...outcome, returned };
  failures.push(outcome);
  // An invalid result still has `status: "success"`, which the calling handler must not see.
  const isOwnError = returned?.status === 'error' && !isUnconfirmed;
  return { ok: false, error: outcome.error, returned: isOwnError ? returned : undefined };
}

/** Both runners and the remote runtimes use these words for a result that is too large. */
const isTooLarge = ({ kind, message }: RunFailure): boolean =>
  kind === 'invalid_result' && / is larger than \d+ MB/.test(message);

function failureOfRun(call: SkillCall, failure: RunFailure, ofDependencies: Failure[]): Failure {
  const { skill } = call;
  // A skill that fails after a write of unknown outcome has an unknown outcome itself.
  if (ofDependencies.some(({ error }) => error.code === 'OUTCOME_UNKNOWN'))
    return outcomeUnknown(failure.message, failure.reason);
  // A handler stops by throwing, with whatever error its libraries give. An error with a class is a service's own.
  const mayHaveStopped = /^(threw|validate_threw|cancelled)$/.test(failure.kind) && !failure.errorClass;
  if (mayHaveStopped && cancellationOf(call)?.hasHappened)
    return cancelled(!skill.definition.read_only && failure.started);
  // A write may have made a change before its dependency was refused, so it cannot say that nothing was run.
  const isPassedOn = (code: string): boolean =>
    needsUser(code) || (code === 'OVERLOADED' && skill.definition.read_only);
  const passedOn = ofDependencies.find(({ error }) => isPassedOn(error.code));
  if (passedOn && failure.kind === 'threw') return passedOn;
  const outcome = withReadOnlyAdvice(toCallFailure(failure, !isRepeatable(skill.definition)), skill.definition);
  // The caller's short deadline is not the skill's fault, and a dependency has had its own retries.
  if (failure.kind === 'timeout' && performance.now() >= deadlineOf(call) - 1)
    return { ...outcome, failureKind: undefined };
  // How much a skill returns depends on what its caller asks for.
  if (isTooLarge(failure)) return { ...outcome, failureKind: undefined };
  const isDependencyFault = ofDependencies.length && failure.kind === 'threw' && outcome.failureKind;
  return isDependencyFault || failure.isBystander ? { ...outcome, failureKind: 'unavailable' } : outcome;
}

/** The runtime of a skill that has a handler: code in a runner, an HTTP endpoint or an MCP tool. `send` reaches it. */
export function handlerRuntime(
  send: (skill: SkillVersion, request: RunRequest) => Promise<RunResult>,
  skillEnv: string[],
): Runtime {
  async function invoke(mode: RunRequest['mode'], call: SkillCall): Promise<[CallResult, RunFailure?]> {
    const { definition } = call.skill;
    const failures: Failure[] = [];
    const live = liveCallFor(call, skillEnv);
    const caller = callerIdOf(call);
    const answer = await send(call.skill, {
      mode,
      input: call.input as JsonObject,
      traceId: call.request.traceId,
      traceparent: definition.remote ? traceparentOf(call.request, call.id) : undefined,
      subject: call.request.subject,
      user: call.request.user,
      sessionOwner: definition.kind === 'mcp' ? sessionOwnerOf(call.request) : undefined,
      forMcpServer: definition.kind === 'mcp' && call.depth === 0 ? call.request.caller.forMcpServer?.() : undefined,
      forwarded: call.forwarded,
      // A write that may be retried needs a key to tell its attempts from separate calls.
      idempotencyKey: call.idempotencyKey ?? (definition.idempotent && !definition.read_only ? call.id : null),
      shared: call.shared,
      deadline: deadlineOf(call),
      live,
      caller,
      holdResult: (bytes) => holdResult(call.id, caller, bytes),
      nested: call.depth > 0,
      call: (...asked) => callDependency(call, asked, live, failures),
    });
    if (isLarge(answer.returned)) await prepareJson(caller, answer.returned);
    const masker = (use: 'result' | 'log') => maskerFor([definition], skillEnv, use);
    const resultOf = (outcome: Outcome, isPastChecks: boolean): CallResult => ({
      outcome: answer.mcp ? combine(outcome, { mcp: answer.mcp }) : outcome,
      ran: mode === 'run' && isPastChecks,
      isLastAttempt: live.timer.pausedMs > 0 || live.timer.hasReachedCap,
      printed: answer.printed,
      startupMs: answer.startupMs,
      returned: answer.returned && masker('result').hide(answer.returned),
      warnings: answer.warnings.length ? masker('log').hide(answer.warnings) : undefined,
    });
    if (answer.ok) return [resultOf({ ok: true, data: mode === 'check' ? null : (answer.data ?? null) }, true)];

    // Errors quote URLs and headers, and a model would read them out.
    const [message = '', hint, reason] = [answer.failure.message, answer.failure.hint, answer.failure.reason].map(
      (text) => text && masker('log').text(text),
    );
    const failure = { ...answer.failure, message, hint, reason };
    const outcome = mode === 'run' ? failureOfRun(call, failure, failures) : toCallFailure(failure, false);
    const isPastChecks = failure.started && !/^(refused|validate_threw|load_failed)$/.test(failure.kind);
    return [resultOf(outcome, isPastChecks), failure];
  }

  return {
    run: async (call) => (await invoke('run', call))[0],
    check: async (call) => (await invoke('check', call))[0],
    async fallback(call) {
      const [result, failure] = await invoke('fallback', call);
      return !failure || (failure.started && failure.kind !== 'no_fallback') ? result : null;
    },
  };
}
