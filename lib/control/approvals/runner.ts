import { currentActor, type Keyring } from '@/lib/control/access';
import type { Actor } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import type { Caller } from '@/lib/domain/call/context';
import { type Failure, outcomeUnknown } from '@/lib/domain/call/outcome';
import type { Envelope } from '@/lib/domain/call/schema';
import { isSameJson } from '@/lib/domain/skill/content';
import {
  type CallContext,
  type CallResult,
  envelopeOf,
  findVersion,
  type Gateway,
  resolveCall,
  stoppedForApproval,
  versionOf,
} from '@/lib/gateway';
import { freesKey } from '@/lib/gateway/idempotency';
import { retryForever } from '@/lib/platform/background-task';
import type { Row } from '@/lib/platform/db';
import { withFailureNoted } from '@/lib/platform/failures';
import type { Enqueue, Jobs } from '@/lib/platform/jobs';
import { type Lease, LIVE_SERVERS } from '@/lib/platform/lease';
import { withTimeout } from '@/lib/util/async';
import { databaseUnavailable } from '@/lib/util/reasons';
import { addMs } from '@/lib/util/time';
import { ownerOfSkill } from './access';
import type { ApprovalParts } from './context';
import { maskedResult } from './masking';
import { asJson, envelopeOfFailure, type HeldCall, keep, keptIn, lapsed, NOTHING_KEPT, storedCallerOf } from './rows';

/** A job that fails is not retried, because its call is queued again for as long as it has not begun. */
const NO_RETRIES = { limit: 0, firstDelaySeconds: 1 };
/** After this long, nobody is about to begin an approved call or to save its result. */
const ABANDONED_MS = 5000;
const STOP_WAIT_MS = 5000;

const CUT_OFF = outcomeUnknown('The call was approved, but its server stopped while it ran.');

/** A call that is ready for the pipeline, or that must not run any more. */
interface PreparedCall {
  call: CallContext;
  refusal?: Failure;
}

/** Runs each approved call once. A server may run a call only after it has changed the row from `approved` to `running`. */
export class ApprovalRunner {
  private gateway!: Gateway;
  private enqueue?: Enqueue;
  /** The calls that this server runs, each until its result is saved. */
  private readonly running = new Map<string, Promise<void>>();
  private isStopping = false;

  constructor(private readonly parts: ApprovalParts & { keyring: Keyring; lease: Lease }) {}

  async serve(jobs: Jobs, gateway: Gateway): Promise<void> {
    this.gateway = gateway;
    this.enqueue = await jobs.queue('run-approved-call', NO_RETRIES, (id) => this.begin(id));
  }

  /** Begins the call, unless another server has. It does not wait for the result. */
  begin(id: string): Promise<void> {
    return withFailureNoted(
      'run_approvals',
      async () => {
        const { db, now, lease } = this.parts;
        const row = await db.approval.findFirst({ where: { id, state: 'approved' } });
        if (!row) return;
        // Whatever can fail comes first, so that the call can still be begun later.
        const prepared = await this.prepare(row);
        if (this.isStopping) return;
        const { count } = await db.approval.updateMany({
          where: { id, state: 'approved', expiresAt: { gt: now() } },
          data: { state: 'running', owner: lease.id, updatedAt: now(), ...NOTHING_KEPT },
        });
        if (count)
          this.running.set(
            id,
            this.run(row, prepared).finally(() => this.running.delete(id)),
          );
      },
      id,
    );
  }

  /** Resolves when this server has no more to do for the call. */
  async finished(id: string): Promise<void> {
    await this.running.get(id);
  }

  /** Queues the approved calls that nobody began. A call whose server died while it ran is never run again. */
  async adoptOrphans(): Promise<void> {
    const { db, lease } = this.parts;
    const now = this.parts.now();
    const before = addMs(now, -ABANDONED_MS);
    const waiting = await db.approval.updateManyAndReturn({
      where: { state: 'approved', updatedAt: { lt: before } },
      data: { updatedAt: now },
      select: { id: true },
    });
    for (const { id } of waiting) await this.enqueue?.(id);

    const cutOff = await db.$queryRaw<{ id: string }[]>`
      SELECT id FROM approvals WHERE state = 'running'
        AND (owner NOT IN ${LIVE_SERVERS} OR (owner = ${lease.id} AND updated_at < ${before}))`;
    for (const { id } of cutOff.filter(({ id }) => !this.running.has(id))) {
      const row = await db.approval.findUniqueOrThrow({ where: { id } });
      const data = { state: 'done', result: asJson(envelopeOfFailure(row, CUT_OFF)), updatedAt: now };
      await db.approval.updateMany({ where: { id, state: 'running' }, data });
    }
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await withTimeout(STOP_WAIT_MS, Promise.all(this.running.values()));
  }

  private async prepare(row: Row.Approval): Promise<PreparedCall> {
    const { revisions, encryption } = this.parts;
    // A switch or a revocation from a moment ago must count, on whichever server it was made.
    if (!(await revisions.catchUp())) throw databaseUnavailable();
    const { input, subject, user, idempotencyKey, headers } = keptIn(encryption, row) as HeldCall;
    const { type, id, name, personId, grant, source, parent, mcpAccess } = storedCallerOf(row);
    const actor = await currentActor(this.parts, { type, id, grant });
    const gone: Actor = { type, id, name, role: 'member', personId };
    const caller: Caller = {
      actor: actor ?? gone,
      source,
      parent,
      mcpAccess,
      header: (header) => (Object.hasOwn(headers, header) ? headers[header] : undefined),
      approval: { covers: row.covers },
    };
    const { skill, version, traceId, query } = row;
    const fields = { skill, input, version, trace_id: traceId, subject, user, query, idempotency_key: idempotencyKey };
    const call = this.gateway.contextOf(fields, caller);
    const isForAnother = actor?.type === 'person' && user !== actor.email;
    if (
      !actor ||
      !authorize(actor, 'execute') ||
      (isForAnother && !authorize(actor, 'operate', ownerOfSkill(this.parts, skill)))
    )
      return { call, refusal: lapsed(`The call was approved, but ${name} is no longer allowed to make it.`) };
    return this.withShownVersion(call, row);
  }

  /** A version that a release has replaced still runs. One that was rolled back or withdrawn does not. */
  private async withShownVersion(call: CallContext, { skill, version }: Row.Approval): Promise<PreparedCall> {
    const now = resolveCall(call);
    if (now.error || now.skill.version === version) return { call: { ...call, pinned: now } };
    const { db } = this.parts;
    const shown = await findVersion(db, skill, version);
    if (await db.skill.count({ where: { name: skill, earlier: { has: shown.id } } }))
      return { call: { ...call, pinned: { skill: versionOf(shown), arm: null } } };
    const why = `The call was approved, but version ${version} of ${skill} has been rolled back or withdrawn.`;
    return { call, refusal: lapsed(why) };
  }

  private async run({ id }: Row.Approval, { call, refusal }: PreparedCall): Promise<void> {
    const { db, now, encryption } = this.parts;
    const result = refusal ? await this.refuse(call, refusal) : await this.gateway.run(call);
    const envelope: Envelope = { ...envelopeOf(call, result), approval_id: id };
    const masked = maskedResult(this.parts, envelope, result.definition);
    const { mcp } = result.outcome;
    const kept = !mcp && isSameJson(masked, envelope) ? NOTHING_KEPT : keep(encryption, { ...envelope, mcp }, true);
    // If another server has taken this one for dead, the real result still replaces its OUTCOME_UNKNOWN.
    await retryForever('run_approvals', async () => {
      const ended = { state: 'done', mayAskAgain: freesKey(result), updatedAt: now() };
      const data = { ...ended, result: asJson(masked), ...kept };
      const { count } = await db.approval.updateMany({ where: { id, erased: false }, data });
      if (!count) await db.approval.updateMany({ where: { id }, data: ended });
    });
  }

  /** Notes in the trace why the call was not run. */
  private async refuse(call: CallContext, refusal: Failure): Promise<CallResult> {
    const { id, name: skill, version, startedAt, request } = call;
    const result = { ...stoppedForApproval(refusal), version };
    const { spans } = this.gateway;
    spans.add(request, {
      ...result,
      id,
      parentId: null,
      kind: 'approval',
      skill,
      startedAt,
      latencyMs: 0,
      input: null,
    });
    await spans.finish(request);
    return result;
  }
}
