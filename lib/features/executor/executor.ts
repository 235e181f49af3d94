import { randomUUID } from 'node:crypto';
import type { ReadBlobs } from '@/lib/core/definition';
import { messageOf } from '@/lib/core/errors';
import { newId } from '@/lib/core/ids';
import type { JsonObject } from '@/lib/core/json';
import { Masker } from '@/lib/core/mask';
import type { ChildResult, RunFailure, RunnerPool, RunRequest, RunResult } from '@/lib/features/runners';
import { secretValues } from '@/lib/platform/secrets';
import { checkInput, checkResult } from './checks';
import { failed, invalidParams, invalidResult, mayRepeat, outcomeUnknown, runFailed } from './errors';
import { readInstructions } from './instructions';
import { type Resolution, resolveSkill } from './resolve';
import type { Envelope, ExecuteRequest } from './schema';
import type { Caller, CallRecorder, FinishedCall, FinishedSpan, Outcome, SkillSource, SkillVersion } from './types';

// One scan has no cycles, but stable versions from different scans can.
const MAX_CALL_DEPTH = 8;
const NOT_RUN = failed('OVERLOADED', 'The call log is full, so no call can be recorded.', {
  retryable: true,
  hint: 'Nothing was run. Wait a moment and call again.',
});

export interface ExecutorOptions {
  skills: SkillSource;
  pool: RunnerPool;
  readBlobs: ReadBlobs;
  recorder: CallRecorder;
  now(): Date;
}

/** What every span under one outside call shares. */
interface Tree extends FinishedCall {
  answered: boolean;
  /** `ctx.shared`. */
  shared: JsonObject;
  /** The version that the outside call named. */
  version?: string | null;
  onTrial?: Trial;
}

/** Proposed versions, by name, that run in place of whatever is released. */
export type Trial = ReadonlyMap<string, SkillVersion>;

interface Step {
  tree: Tree;
  parentId: string | null;
  depth: number;
  deadline: number;
  idempotencyKey: string | null;
}

export class Executor {
  /** Calls that a guard will count, from their start until they are recorded. */
  private readonly unrecorded = new Set<FinishedSpan>();

  constructor(private readonly options: ExecutorOptions) {}

  /** For each rollout, when the earliest call that is not recorded yet began. */
  unrecordedSince(): Record<string, number> {
    const since: Record<string, number> = {};
    for (const { countsFor, startedAt } of this.unrecorded) if (countsFor) since[countsFor.id] ??= startedAt.getTime();
    return since;
  }

  /** Runs a call and records it. It never rejects. */
  async execute(request: ExecuteRequest, caller: Caller, onTrial?: Trial): Promise<Envelope> {
    const { recorder } = this.options;
    const traceId = request.trace_id ?? newId('trc');
    const tree: Tree = {
      traceId,
      subject: request.subject ?? null,
      dryRun: !!request.dry_run,
      caller,
      spans: [],
      answered: false,
      shared: {},
      version: request.version,
      onTrial,
    };
    const deadline = performance.now() + (request.timeout_ms ?? Number.POSITIVE_INFINITY);
    const step = { tree, parentId: null, depth: 0, deadline, idempotencyKey: request.idempotency_key ?? null };
    const hasRoom = recorder.hasRoom();
    const span = await this.span('call', request.skill, request.input, step, async (span) =>
      hasRoom ? this.call(span, step) : NOT_RUN,
    );
    if (request.version && span.version && request.version !== span.version) {
      span.warnings.push(
        `Version ${request.version} is neither stable nor in a rollout, so ${span.version} served the call.`,
      );
    }
    // Spans are recorded together, so that a sensitive value in any of them is masked in all.
    tree.answered = true;
    if (hasRoom) this.record(tree);
    return envelopeOf(span, tree);
  }

  private record(call: FinishedCall): void {
    this.options.recorder.record(call);
    for (const span of call.spans) this.unrecorded.delete(span);
  }

  private async span(
    kind: FinishedSpan['kind'],
    skill: string,
    input: unknown,
    { tree, parentId }: Step,
    work: (span: FinishedSpan) => Promise<Outcome>,
  ): Promise<FinishedSpan> {
    const began = performance.now();
    const span: FinishedSpan = {
      id: randomUUID(),
      parentId,
      kind,
      skill,
      version: null,
      arm: null,
      countsFor: null,
      definition: null,
      startedAt: this.options.now(),
      latencyMs: 0,
      input,
      inputValid: false,
      outcome: NOT_RUN,
      fallback: false,
      printed: '',
      warnings: [],
    };
    try {
      span.outcome = await work(span);
    } catch (error) {
      span.outcome = failed('EXECUTION_FAILED', `SkillOps could not run ${skill}: ${messageOf(error)}`);
    }
    span.latencyMs = Math.round((performance.now() - began) * 100) / 100;
    if (tree.answered) this.record({ ...tree, spans: [span] });
    else tree.spans.push(span);
    return span;
  }

  private resolve(name: string, { tree, depth }: Step): Resolution {
    const proposed = tree.onTrial?.get(name);
    if (proposed) return { skill: proposed, arm: null };
    return resolveSkill(this.options.skills(), name, {
      subject: tree.subject ?? tree.traceId,
      version: depth === 0 ? tree.version : null,
      playground: tree.caller.source === 'playground',
      nested: depth > 0,
    });
  }

  private async call(span: FinishedSpan, step: Step): Promise<Outcome> {
    const skills = this.options.skills();
    const { skill, arm, error } = this.resolve(span.skill, step);
    span.version = skill?.version ?? null;
    span.definition = skill?.definition ?? null;
    if (error) return { ok: false, error };
    span.arm = arm;
    if (arm && arm !== 'pinned' && step.tree.caller.source === 'api' && !step.tree.dryRun) {
      span.countsFor = skills.get(span.skill)?.rollout ?? null;
      this.unrecorded.add(span);
    }

    const { definition } = skill;
    const checked = checkInput(definition, span.input);
    span.input = checked.input;
    if (!checked.valid) return invalidParams(span.skill, checked.faults, skills.values());
    span.inputValid = true;
    span.warnings = checked.warnings;

    // In a dry run, `validate` still needs real answers from the read-only skills that it calls.
    const checksOnly = step.tree.dryRun && !(step.depth > 0 && definition.read_only);
    if (definition.kind === 'instructions') {
      return checksOnly ? { ok: true, data: null } : readInstructions(skill, checked.input, this.options.readBlobs);
    }
    const result = await this.run(checksOnly ? 'check' : 'run', skill, span, step);
    if (result.ok) {
      const faults = checksOnly ? [] : checkResult(definition, result.data);
      return faults.length
        ? { ...invalidResult(definition, faults), data: result.data }
        : { ok: true, data: result.data ?? null };
    }
    const failure = this.withoutSecrets(result.failure, skill);
    const unsure = step.tree.spans.some(
      ({ parentId, outcome }) => parentId === span.id && !outcome.ok && outcome.error.code === 'OUTCOME_UNKNOWN',
    );
    // A skill that fails after a write of unknown outcome has an unknown outcome itself.
    if (unsure) return outcomeUnknown(failure.message, failure.reason);
    const outcome = runFailed(failure, !checksOnly && !mayRepeat(definition));
    const timedOut = result.failure.kind === 'timeout' && result.failure.started && !checksOnly;
    const mayFallBack = timedOut && (mayRepeat(definition) || definition.handler?.falls_back);
    return (mayFallBack && performance.now() < step.deadline && (await this.fallBack(skill, span, step))) || outcome;
  }

  /** Runs the handler's own fallback after a timeout; null if it has none. */
  private async fallBack(skill: SkillVersion, call: FinishedSpan, step: Step): Promise<Outcome | null> {
    let exists = true;
    const span = await this.span('fallback', call.skill, call.input, { ...step, parentId: call.id }, async (span) => {
      Object.assign(span, { version: call.version, definition: call.definition, inputValid: true });
      const result = await this.run('fallback', skill, span, step);
      if (result.ok) return { ok: true, data: result.data ?? null };
      const { kind, message, started, stack } = this.withoutSecrets(result.failure, skill);
      exists = started && kind !== 'no_fallback';
      return {
        ...failed('TIMEOUT_FALLBACK_FAILED', `${call.skill} timed out, and its fallback failed: ${message}`),
        stack,
      };
    });
    if (!exists) step.tree.spans = step.tree.spans.filter((other) => other !== span);
    call.fallback = span.outcome.ok;
    return exists ? span.outcome : null;
  }

  private async run(mode: RunRequest['mode'], skill: SkillVersion, span: FinishedSpan, step: Step): Promise<RunResult> {
    const result = await this.options.pool.run(skill, {
      mode,
      input: span.input as JsonObject,
      traceId: step.tree.traceId,
      idempotencyKey: step.idempotencyKey,
      shared: step.tree.shared,
      deadline: step.deadline,
      nested: step.depth > 0,
      call: (name, input, deadline) =>
        this.callChild(skill, name, input, {
          tree: step.tree,
          parentId: span.id,
          depth: step.depth + 1,
          deadline,
          idempotencyKey: null,
        }),
    });
    span.printed = result.printed;
    span.returned = result.returned;
    span.warnings.push(...result.warnings);
    return result;
  }

  /** Errors quote URLs and headers, and a model would read them out. */
  private withoutSecrets(failure: RunFailure, { definition }: SkillVersion): RunFailure {
    const masker = new Masker(secretValues(definition.secrets, this.options.pool.options.skillEnv));
    return { ...failure, message: masker.text(failure.message), hint: failure.hint && masker.text(failure.hint) };
  }

  private async callChild(
    { definition }: SkillVersion,
    name: string,
    input: unknown,
    step: Step,
  ): Promise<ChildResult> {
    if (!definition.dependencies.includes(name)) {
      return failed('RULE_DENIED', `${definition.name} may call ${name} only if it lists it under dependencies.`);
    }
    if (step.depth > MAX_CALL_DEPTH)
      return failed('RESOURCE_LIMIT', `Skills called each other more than ${MAX_CALL_DEPTH} deep.`);
    const child = await this.span('call', name, input, step, (span) => this.call(span, step));
    if (child.fallback && !child.definition?.read_only)
      return outcomeUnknown(`${name} timed out before it confirmed its change.`);
    const { outcome, returned } = child;
    if (outcome.ok) return { ...outcome, returned };
    // A result that was refused must not reach the caller as the success that it claims to be.
    return { ok: false, error: outcome.error, returned: returned?.status === 'error' ? returned : undefined };
  }
}

function envelopeOf(span: FinishedSpan, { traceId, dryRun }: Tree): Envelope {
  const { outcome } = span;
  return {
    ok: outcome.ok,
    skill: span.skill,
    version: span.version,
    trace_id: traceId,
    span_id: span.id,
    latency_ms: span.latencyMs,
    data: outcome.ok ? outcome.data : null,
    fallback: span.fallback,
    replayed: false,
    error: outcome.ok ? null : outcome.error,
    dry_run: dryRun || undefined,
    warnings: span.warnings.length ? span.warnings : undefined,
  };
}
