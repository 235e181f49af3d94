import { setTimeout as sleep } from 'node:timers/promises';
import { type Actor, isOrReplaces } from '@/lib/domain/access/actor';
import { type Failure, failed, outcomeUnknown } from '@/lib/domain/call/outcome';
import { type Definition, isRepeatable } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import { handlesSensitive } from '@/lib/domain/skill/sensitive';
import type { SkillSource } from '@/lib/domain/skill/version';
import type { CallContext, CallResult } from '@/lib/gateway/context';
import { decryptRun, outcomeOfRun } from '@/lib/gateway/runtimes/flow';
import { retryForever } from '@/lib/platform/background-task';
import { type Database, Prisma, type Row } from '@/lib/platform/db';
import { ENCRYPTED_COLUMNS, isPlainIn, rewriteColumn } from '@/lib/platform/encrypted-columns';
import type { Encryption } from '@/lib/platform/encryption';
import { noteFailure } from '@/lib/platform/failures';
import { LIVE_SERVERS } from '@/lib/platform/lease';
import type { Revisions } from '@/lib/platform/revisions';
import { succeeds, withTimeout } from '@/lib/util/async';
import { messageOf } from '@/lib/util/errors';
import { uuidOf } from '@/lib/util/ids';
import { bigintReplacer, isObject } from '@/lib/util/json';
import { addMs, HOUR_MS } from '@/lib/util/time';

/** The part of a call's result that is given again for its idempotency key. */
type StoredAnswer = Pick<CallResult, 'outcome' | 'version' | 'fallback'>;
/** `replayOf` is the trace of the call that first gave this answer. */
export type KeyedResult = CallResult & { replayOf?: string };

/** One call's request for a key. */
interface Claim {
  id: string;
  /** A hash of the input, and then `:` and the end user's pseudonym if the call has an end user. */
  fingerprint: string;
  deadline: number;
  call: CallContext;
  definition: Definition | undefined;
}

const POLL_MS = { first: 20, longest: 250 };
const LONGEST_WAIT_MS = 120_000;
const STORE_WAIT_MS = 2000;

const RETRY_LATER = { retryable: true, hint: 'Call again shortly, with the same key.' };
const STILL_RUNNING = failed('OVERLOADED', 'The first call with this idempotency key is still running.', RETRY_LATER);
const NO_DATABASE = failed(
  'OVERLOADED',
  'An idempotency key needs the database, which cannot be reached. Nothing was run.',
  RETRY_LATER,
);
const OTHER_INPUT = failed('IDEMPOTENCY_CONFLICT', 'This idempotency key has been used with other input.', {
  hint: 'Send the same input again, or use a new key for a new request.',
});
const OTHER_CALLER = failed('IDEMPOTENCY_CONFLICT', 'Another caller has used this idempotency key. Nothing was run.', {
  hint: 'Use a new key for a new request. To repeat a request with another API key, send the same subject too.',
});
const OTHER_USER = failed('IDEMPOTENCY_CONFLICT', 'This idempotency key has been used for another end user.', {
  hint: 'Nothing was run. Use a new key for a new request.',
});
const UNKNOWN = outcomeUnknown('The first call with this idempotency key was cut off. An operator must settle it.');

/** A hash of the input that ignores the order of its fields. */
export function fingerprintOf(input: unknown): string {
  const sorted = (key: string, value: unknown): unknown =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : bigintReplacer(key, value);
  return sha256(JSON.stringify(input ?? {}, sorted));
}

/** An answer may depend on its end user, so no other user gets it. One that was stored with no user is for anyone. */
function conflictOf(stored: string, asked: string): Failure | null {
  const [[firstInput, firstUser], [input, user]] = [stored.split(':'), asked.split(':')];
  if (firstInput !== input) return OTHER_INPUT;
  return firstUser && firstUser !== user ? OTHER_USER : null;
}

/** Who holds a key. A subject may be sensitive, so only its pseudonym is stored. */
type KeyHolder = Pick<Row.KeyedCall, 'callerId' | 'subjectHash'>;

/** A row of data format 1 names no caller, and is replayed to anyone. */
const mayReplay = (first: KeyHolder, { subjectHash }: KeyHolder, actor: Actor): boolean =>
  first.callerId === null ||
  isOrReplaces(actor, first.callerId) ||
  (subjectHash !== null && first.subjectHash === subjectHash);

const storedAnswer = ({ outcome, version = null, fallback = false }: StoredAnswer): Prisma.InputJsonObject =>
  JSON.parse(
    JSON.stringify({
      version,
      fallback,
      outcome: outcome.ok ? outcome : { ok: false, error: { ...outcome.error, retryable: false }, mcp: outcome.mcp },
    }),
  );

/** If the stored answer cannot be decrypted, the call must still not run again. */
function orUnreadable(read: () => StoredAnswer): StoredAnswer {
  try {
    return read();
  } catch (error) {
    const message = `A call with this idempotency key has run, but its answer cannot be decrypted. ${messageOf(error)}`;
    return { outcome: outcomeUnknown(message) };
  }
}

/** The key may be used again if nothing ran, or if the call is safe and worth repeating. */
export const freesKey = ({ outcome, ran, definition }: CallResult): boolean =>
  !outcome.ok && (!ran || Boolean(outcome.error.retryable && definition && isRepeatable(definition)));

/** What the pipeline needs of a store. */
export type IdempotencyKeys = Pick<IdempotencyStore, 'once'>;

/** Lets each idempotency key run its skill once, across servers. */
export class IdempotencyStore {
  /** One caller's duplicates on this server wait for the first without asking the database. */
  private readonly running = new Map<string, { traceId: string; result: Promise<KeyedResult> }>();

  constructor(
    private readonly db: Database,
    private readonly revisions: Revisions,
    private readonly owner: string,
    private readonly hours: number,
    private readonly pseudonymOf: (subject: string) => string,
    private readonly encryption: Encryption,
    private readonly skills: SkillSource,
  ) {}

  /** Does `work` unless the call's key has been used. Otherwise gives the answer of the call that used it. */
  async once(
    call: CallContext,
    definition: Definition | undefined,
    work: () => Promise<CallResult>,
  ): Promise<KeyedResult> {
    const { user } = call.request;
    const id = uuidOf(`${call.name}\0${call.idempotencyKey}`);
    const fingerprint = fingerprintOf(call.input) + (user ? `:${this.pseudonymOf(user)}` : '');
    const duplicateId = `${id} ${fingerprint} ${call.request.caller.actor.id}`;
    const deadline = Math.min(call.deadline, performance.now() + LONGEST_WAIT_MS);
    for (let first = this.running.get(duplicateId); first; first = this.running.get(duplicateId)) {
      const result = await withTimeout(deadline - performance.now(), first.result);
      if (!result) return { outcome: STILL_RUNNING };
      if (result.replayOf || result.ran || result.outcome.ok) return { replayOf: first.traceId, ...result };
    }
    const claim = { id, fingerprint, deadline, call, definition };
    const result = this.runOrReplay(claim, work).finally(() => this.running.delete(duplicateId));
    this.running.set(duplicateId, { traceId: call.request.traceId, result });
    return result;
  }

  /** Frees the keys of dead servers, or marks them unknown if a write may have run. A flow's key follows its run. */
  async settleOrphans(): Promise<void> {
    await this.db.$executeRaw`
      WITH orphans AS (
        SELECT id, recovery = 'repeat' OR (recovery = 'flow' AND NOT EXISTS (SELECT FROM flow_runs WHERE flow_runs.id = span_id)) AS is_free
        FROM keyed_calls WHERE status <> 'done' AND status = 'running' AND owner NOT IN ${LIVE_SERVERS} FOR UPDATE SKIP LOCKED
      ), freed AS (DELETE FROM keyed_calls WHERE id IN (SELECT id FROM orphans WHERE is_free))
      UPDATE keyed_calls SET status = CASE recovery WHEN 'flow' THEN 'done' ELSE 'unknown' END WHERE id IN (SELECT id FROM orphans WHERE NOT is_free)`;
  }

  /** The answer as its row holds it: encrypted, if the skill handles sensitive values and there is a key. */
  answerToStore(skill: string, answer: StoredAnswer): Prisma.InputJsonObject {
    const plain = storedAnswer(answer);
    const encrypts = this.encryption.encryptsShared && handlesSensitive(this.skills(), skill);
    return encrypts ? { encrypted: this.encryption.encrypt(JSON.stringify(plain)) } : plain;
  }

  /** Encrypts the answers that these skills gave while there was no key. */
  encryptStoredAnswers(skills: string[]): Promise<number> {
    const { answers } = ENCRYPTED_COLUMNS;
    const where = Prisma.sql`skill = ANY(${skills}::text[]) AND ${isPlainIn(answers)}`;
    return rewriteColumn(this.db, answers, where, (text) =>
      JSON.stringify({ encrypted: this.encryption.encrypt(text) }),
    );
  }

  private async runOrReplay(claim: Claim, work: () => Promise<CallResult>): Promise<KeyedResult> {
    const { id, call } = claim;
    if (this.revisions.isUnresponsive) return { outcome: NO_DATABASE };
    const claiming = this.claimOrReplay(claim);
    try {
      const earlier = await this.revisions.whileResponsive(claiming);
      if (earlier) return earlier;
    } catch (error) {
      noteFailure('save_answer', error, '', call.request.traceId);
      // The claim may still be stored, so it is deleted once the database answers.
      void succeeds(claiming).then(() =>
        retryForever('save_answer', () => this.db.keyedCall.deleteMany({ where: { id, spanId: call.id } })),
      );
      return { outcome: NO_DATABASE };
    }
    const result = await work();
    const saving = retryForever('save_answer', () => this.saveResult(claim, result));
    await withTimeout(STORE_WAIT_MS, saving);
    return result;
  }

  /** Null once the key is this call's. Otherwise the answer to give, after waiting for a call that still runs. */
  private async claimOrReplay(claim: Claim): Promise<KeyedResult | null> {
    const { id, fingerprint, deadline, call } = claim;
    const { caller, subject } = call.request;
    const holder = { callerId: caller.actor.id, subjectHash: subject && this.pseudonymOf(subject) };
    for (let pause = POLL_MS.first; ; pause = Math.min(2 * pause, POLL_MS.longest)) {
      if (await this.tryClaim(claim, holder)) return null;
      const row = await this.db.keyedCall.findUnique({ where: { id } });
      if (row && !mayReplay(row, holder, caller.actor)) return { outcome: OTHER_CALLER };
      const conflict = row && conflictOf(row.fingerprint, fingerprint);
      if (conflict) return { outcome: conflict };
      const earlier = row && (await this.readAnswer(row));
      if (earlier) return { ...earlier, replayOf: row.traceId };
      if (performance.now() + pause > deadline) return { outcome: STILL_RUNNING };
      await sleep(pause);
    }
  }

  private async tryClaim({ id, fingerprint, call, definition }: Claim, holder: KeyHolder): Promise<boolean> {
    const recovery = definition?.kind === 'flow' ? 'flow' : !definition || isRepeatable(definition) ? 'repeat' : 'ask';
    const now = new Date();
    const claimed = await this.db.$executeRaw`
      INSERT INTO keyed_calls AS old (id, skill, fingerprint, status, recovery, owner, caller_id, subject_hash, trace_id, span_id, created_at, expires_at)
      VALUES (${id}::uuid, ${call.name}, ${fingerprint}, 'running', ${recovery}, ${this.owner}, ${holder.callerId}, ${holder.subjectHash},
        ${call.request.traceId}, ${call.id}::uuid, ${now}, ${addMs(now, this.hours * HOUR_MS)})
      ON CONFLICT (id) DO UPDATE SET (fingerprint, status, recovery, owner, caller_id, subject_hash, trace_id, span_id, answer, created_at, expires_at) =
        (excluded.fingerprint, 'running', excluded.recovery, excluded.owner, excluded.caller_id, excluded.subject_hash,
          excluded.trace_id, excluded.span_id, NULL, excluded.created_at, excluded.expires_at)
      WHERE old.status = 'done' AND old.expires_at < ${now}
        AND NOT EXISTS (SELECT FROM flow_runs WHERE flow_runs.id = old.span_id AND flow_runs.status = 'attention')`;
    return claimed > 0;
  }

  /** Null while the first call is still running. A flow's answer is read from its run, which can outlive its caller. */
  private async readAnswer({ status, answer, spanId }: Row.KeyedCall): Promise<StoredAnswer | null> {
    if (status !== 'done') return status === 'unknown' ? { outcome: UNKNOWN } : null;
    const { encrypted } = Object(answer);
    if (encrypted) return orUnreadable(() => JSON.parse(this.encryption.decrypt(encrypted)));
    if (answer) return answer as unknown as StoredAnswer;
    const row = await this.db.flowRun.findUnique({ where: { id: spanId } });
    if (!row) return { outcome: UNKNOWN };
    if (row.status === 'running') return null;
    return orUnreadable(() => ({
      outcome: outcomeOfRun(decryptRun(row, this.encryption).state),
      version: row.version,
    }));
  }

  private saveResult({ id, call }: Claim, result: CallResult): Promise<unknown> {
    const where = { id, spanId: call.id, status: { not: 'done' } };
    const { outcome, definition, fallback, ran } = result;
    const isFlowRun = definition?.kind === 'flow' && !fallback && ran;
    // A held call frees its key, because its request for approval answers the repeats.
    if (freesKey(result) || result.approvalId) return this.db.keyedCall.deleteMany({ where });
    // A failed flow stores no answer here, because its run goes on changing while it is undone.
    if (isFlowRun && !outcome.ok) return this.db.keyedCall.updateMany({ where, data: { status: 'done' } });
    const isUnknown = !outcome.ok && outcome.error.code === 'OUTCOME_UNKNOWN';
    const data = isUnknown ? { status: 'unknown' } : { status: 'done', answer: this.answerToStore(call.name, result) };
    return this.db.keyedCall.updateMany({ where, data });
  }
}
