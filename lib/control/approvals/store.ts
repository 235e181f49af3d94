import { originalIdOf } from '@/lib/domain/access/actor';
import { approvalRequired, failed } from '@/lib/domain/call/outcome';
import {
  type ApprovalNeed,
  type Approvals,
  type CallResult,
  forwardedHeadersOf,
  type SkillCall,
  stoppedForApproval,
} from '@/lib/gateway';
import { fingerprintOf } from '@/lib/gateway/idempotency';
import { retryForever } from '@/lib/platform/background-task';
import type { Row, Transaction } from '@/lib/platform/db';
import { DISCARDED } from '@/lib/platform/encryption';
import { noteFailure } from '@/lib/platform/failures';
import { succeeds, withTimeout } from '@/lib/util/async';
import { getOrCreate } from '@/lib/util/collections';
import { newId } from '@/lib/util/ids';
import type { JsonObject } from '@/lib/util/json';
import { addMs, HOUR_MS, MINUTE_MS } from '@/lib/util/time';
import { personBehind, userHashOf } from './access';
import type { ApprovalParts } from './context';
import { shownPartsOf } from './masking';
import {
  asJson,
  failureOfRequest,
  type HeldCall,
  keep,
  keptResultOf,
  NOT_BEGUN,
  NOTHING_KEPT,
  type StoredCaller,
  stateOf,
} from './rows';

type SkillRule = Pick<Row.Approval, 'skill' | 'rule'>;

const DATABASE_WAIT_MS = 5000;

const overloaded = (message: string, hint: string): CallResult =>
  stoppedForApproval(failed('OVERLOADED', `${message} Nothing was run.`, { retryable: true, hint }));

const NO_DATABASE = overloaded(
  'A call that may need approval needs the database, which cannot be reached.',
  'Call again shortly.',
);
const OTHER_CALL = failed(
  'IDEMPOTENCY_CONFLICT',
  'This idempotency key has been used with other input, or for another end user.',
  {
    hint: 'Send the same call again, or use a new key for a new request.',
  },
);
const NO_SECRET_KEY = approvalRequired(
  'This call must wait for approval, but the headers that it forwards can be stored only encrypted. An admin must set or correct SKILLOPS_SECRET_KEY.',
);

/** Keeps held calls in Postgres, and answers their repeats. */
export class ApprovalStore implements Approvals {
  private rules = new Map<string, Set<string | null>>();
  /** The requests that this server has stored since `refresh` last began, which its query may have missed. */
  private latest: SkillRule[] = [];

  constructor(private readonly parts: ApprovalParts) {}

  /** Whether any request is open, or has ended so lately that a call could repeat it. */
  get hasRequests(): boolean {
    return this.rules.size > 0;
  }

  rulesWithRequests(skill: string): ReadonlySet<string | null> | undefined {
    return this.rules.get(skill);
  }

  find(call: SkillCall): Promise<CallResult | null> {
    return this.ifDatabaseAnswers(call, () => this.answerRepeat(this.parts.db, call));
  }

  async hold(call: SkillCall, need: ApprovalNeed): Promise<CallResult> {
    const { db, encryption, now } = this.parts;
    const headers = forwardedHeadersOf(call);
    if (Object.keys(headers).length && !encryption.hasKey) return stoppedForApproval(NO_SECRET_KEY);
    const id = newId('apr');
    let storing: Promise<CallResult> | undefined;
    const answer = await this.ifDatabaseAnswers(call, () => {
      storing = db.$transaction((tx) => this.store(tx, id, call, need, headers));
      return storing;
    });
    // The row may still be stored, but the caller is told that nothing will run, so nobody may approve it.
    if (answer === NO_DATABASE && storing)
      void succeeds(storing).then(() =>
        retryForever('run_approvals', () =>
          db.approval.updateMany({
            where: { id, state: 'pending' },
            data: { state: 'expired', answersRepeats: false, updatedAt: now(), ...NOTHING_KEPT },
          }),
        ),
      );
    return answer;
  }

  /** Reads which skills have requests, on any server. Ends the requests that are past their time, or whose key is lost. */
  async refresh(): Promise<void> {
    const { db, settings } = this.parts;
    this.latest = [];
    const groups = await db.approval.groupBy({ by: ['skill', 'rule'], where: { answersRepeats: true } });
    this.rules = new Map();
    for (const request of [...groups, ...this.latest]) this.noteRequest(request);
    if (!groups.length) return;

    const now = this.parts.now();
    await db.approval.updateMany({
      where: { state: { in: NOT_BEGUN }, OR: [{ expiresAt: { lte: now } }, { sealed: DISCARDED }] },
      data: { state: 'expired', updatedAt: now, ...NOTHING_KEPT },
    });
    await db.approval.updateMany({
      where: {
        answersRepeats: true,
        state: { in: ['done', 'denied', 'expired'] },
        updatedAt: { lt: addMs(now, -settings.idempotencyHours * HOUR_MS) },
      },
      data: { answersRepeats: false, ...NOTHING_KEPT },
    });
  }

  /** Encrypts the input and results that these skills' requests stored while there was no key. */
  async encryptStored(skills: string[]): Promise<void> {
    const { db, encryption } = this.parts;
    const where = { skill: { in: skills }, unsealed: { not: null } };
    for (const { id, unsealed } of await db.approval.findMany({ where, select: { id: true, unsealed: true } })) {
      const data = { sealed: encryption.encrypt(unsealed as string), unsealed: null };
      await db.approval.updateMany({ where: { id, unsealed }, data });
    }
  }

  private noteRequest({ skill, rule }: SkillRule): void {
    getOrCreate(this.rules, skill, () => new Set()).add(rule);
  }

  private async ifDatabaseAnswers<Result>(call: SkillCall, work: () => Promise<Result>): Promise<Result | CallResult> {
    if (!this.parts.revisions.isCurrent) return NO_DATABASE;
    try {
      const result = await withTimeout(DATABASE_WAIT_MS, work());
      return result === undefined ? NO_DATABASE : result;
    } catch (error) {
      noteFailure('run_approvals', error, '', call.request.traceId);
      return NO_DATABASE;
    }
  }

  /** Keyed hashes, because a plain hash of a card number can be reversed by trying every number. */
  private hashesOf(call: SkillCall) {
    const { input, request, idempotencyKey } = call;
    const { pseudonymOf } = this.parts.callLog.rows;
    // In a call that names no end user, only a forwarded token tells one user from another.
    const forWhom = request.user ?? forwardedHeadersOf(call);
    return {
      fingerprint: pseudonymOf(fingerprintOf([forWhom, input])),
      keyHash: idempotencyKey ? pseudonymOf(idempotencyKey) : null,
    };
  }

  /** A call with an idempotency key repeats the request with that key. Any other repeats the latest with its input. */
  private async answerRepeat(tx: Transaction, call: SkillCall): Promise<CallResult | null> {
    const { fingerprint, keyHash } = this.hashesOf(call);
    const row = await tx.approval.findFirst({
      where: {
        answersRepeats: true,
        callerId: originalIdOf(call.request.caller.actor),
        skill: call.name,
        ...(keyHash ? { keyHash } : { fingerprint }),
      },
      orderBy: { createdAt: 'desc' },
    });
    if (!row) return null;
    if (row.fingerprint !== fingerprint) return stoppedForApproval(OTHER_CALL);
    // Nothing has changed, so once the caller knows that, it may ask again.
    if (row.mayAskAgain || stateOf(row, this.parts.now()) === 'expired')
      await tx.approval.updateMany({
        where: { id: row.id, state: row.state },
        data: { answersRepeats: false, state: row.mayAskAgain ? row.state : 'expired', ...NOTHING_KEPT },
      });
    return this.answerOf(row);
  }

  private answerOf(row: Row.Approval): CallResult {
    const { id, version, decidedAt } = row;
    const result = keptResultOf(row, this.parts.encryption);
    if (!result) return { ...stoppedForApproval(failureOfRequest(row, this.parts.now()), id), version };
    const { error, data, mcp, warnings = [] } = result;
    return {
      kind: 'replay',
      approvalId: id,
      version,
      outcome: error
        ? { ok: false, error: { ...error, retryable: error.retryable && row.mayAskAgain }, mcp }
        : { ok: true, data, mcp },
      warnings: [
        ...warnings,
        `This is the answer of the call that was approved at ${decidedAt?.toISOString()}. It was not run again.`,
      ],
    };
  }

  private async store(
    tx: Transaction,
    id: string,
    call: SkillCall,
    { rule, covers }: ApprovalNeed,
    headers: HeldCall['headers'],
  ): Promise<CallResult> {
    const { parts } = this;
    const { approvalMinutes, approvalsPerKey } = parts.settings;
    const { caller, traceId, subject, user } = call.request;
    const { actor, source, parent, mcpAccess } = caller;
    const callerId = originalIdOf(actor);
    // One caller's requests are stored one at a time, on all servers. Other callers do not wait.
    await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtextextended(${`approvals ${callerId}`}, 0))`;
    const repeated = await this.answerRepeat(tx, call);
    if (repeated) return repeated;

    const now = parts.now();
    const where = { answersRepeats: true, callerId, state: 'pending', expiresAt: { gt: now } };
    if ((await tx.approval.count({ where })) >= approvalsPerKey)
      return overloaded(
        `This caller already has ${approvalsPerKey} calls that wait for approval.`,
        'Tell the user that this cannot be asked for now, or hand off to a person.',
      );

    const shown = shownPartsOf(parts, call, headers);
    const held = {
      input: call.input as JsonObject,
      subject,
      user,
      idempotencyKey: call.idempotencyKey ?? null,
      headers,
    };
    const by: StoredCaller = {
      type: actor.type,
      id: actor.id,
      name: actor.name,
      personId: personBehind(actor),
      grant: actor.grant,
      source,
      parent,
      mcpAccess,
    };
    const row = await tx.approval.create({
      data: {
        id,
        skill: call.name,
        version: call.skill.version,
        state: 'pending',
        rule,
        covers,
        input: asJson(shown.input),
        query: shown.query,
        endUser: shown.user,
        ...keep(parts.encryption, held, shown.isSensitive || Object.keys(headers).length > 0),
        caller: asJson(by),
        callerId,
        userHash: user && userHashOf(parts, user),
        ...this.hashesOf(call),
        traceId,
        spanId: call.id,
        createdAt: now,
        updatedAt: now,
        expiresAt: addMs(now, approvalMinutes * MINUTE_MS),
      },
    });
    this.latest.push({ skill: row.skill, rule });
    this.noteRequest(row);
    return this.answerOf(row);
  }
}
