// What a row of `approvals` holds, and what its caller is told.

import type { Actor } from '@/lib/domain/access/actor';
import type { Caller } from '@/lib/domain/call/context';
import type { McpAnswer } from '@/lib/domain/call/mcp-answer';
import { approvalPending, DO_NOT_REPEAT_HINT, type Failure, failed } from '@/lib/domain/call/outcome';
import type { Envelope } from '@/lib/domain/call/schema';
import type { Prisma, Row } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import type { JsonObject } from '@/lib/util/json';
import type { Message } from '@/lib/util/message';
import type { ApprovalStatus } from './schema';

/** An `approved` call waits for a server, which makes it `running` and then `done`. */
export type ApprovalState = ApprovalStatus | 'running' | 'done';

/** The states in which the call has not begun, and can still expire. */
export const NOT_BEGUN = ['pending', 'approved'];

/**
 * Who made the call. Their rights are not stored, because the run uses the rights that they have then.
 * For a key that replaced another, `id` is its own id and the row's `callerId` is the first key's.
 */
export interface StoredCaller
  extends Pick<Caller, 'source' | 'parent' | 'mcpAccess'>,
    Pick<Actor, 'type' | 'id' | 'name' | 'grant'> {
  /** The person who answers for the call. An agent's key has none. */
  personId: string | null;
}

/** The call as it will run, with nothing masked. */
export interface HeldCall {
  input: JsonObject;
  subject: string | null;
  user: string | null;
  idempotencyKey: string | null;
  headers: Record<string, string>;
}

/** The result as its caller gets it, with an MCP server's own answer if there is one. */
export type KeptResult = Envelope & { mcp?: McpAnswer };

export const storedCallerOf = ({ caller }: Pick<Row.Approval, 'caller'>): StoredCaller =>
  caller as unknown as StoredCaller;

export const asJson = (value: object): Prisma.InputJsonObject => JSON.parse(JSON.stringify(value));

export const NOTHING_KEPT = { sealed: null, unsealed: null };

/** The columns for what is never shown: the `HeldCall` until the run, and then a result that has sensitive values. */
export function keep(encryption: Encryption, value: HeldCall | KeptResult, isSensitive: boolean) {
  const text = JSON.stringify(value);
  return isSensitive && encryption.hasKey
    ? { sealed: encryption.encrypt(text), unsealed: null }
    : { sealed: null, unsealed: text };
}

/** Throws if the key is wrong or missing. */
export function keptIn<Kept>(encryption: Encryption, { sealed, unsealed }: Row.Approval): Kept | null {
  return JSON.parse(sealed ? encryption.decrypt(sealed) : (unsealed ?? 'null'));
}

/** Why this server cannot decrypt a held call, or null if it can. */
export const whyUnreadable = (encryption: Encryption, { sealed }: Row.Approval): Message | null =>
  sealed && encryption.tryDecrypt(sealed) === null ? encryption.whyUnreadable() : null;

/** The row may not say yet that its time is up. */
export const stateOf = ({ state, expiresAt }: Row.Approval, now: Date): ApprovalState =>
  NOT_BEGUN.includes(state) && expiresAt <= now ? 'expired' : (state as ApprovalState);

export const statusOfState = (state: ApprovalState): ApprovalStatus =>
  state === 'running' || state === 'done' ? 'approved' : state;

export const lapsed = (message: string): Failure =>
  failed('APPROVAL_EXPIRED', `${message} Nothing was run.`, {
    hint: 'Tell the user that this was not done. Call again only if they still want it, since that asks for approval again.',
  });

/** What to tell the caller of a request that has no result from a run. */
export function failureOfRequest(row: Row.Approval, now: Date): Failure {
  const { id, skill, comment, decidedAt } = row;
  switch (stateOf(row, now)) {
    case 'pending':
      return approvalPending(skill, id);
    case 'denied':
      return failed('APPROVAL_DENIED', `A person denied this call of ${skill}${comment ? `: ${comment}` : '.'}`, {
        hint: 'Nothing was run. Tell the user, with the reason if there is one. Do not look for a way round it.',
      });
    case 'expired':
      return lapsed(
        `This call of ${skill} ${decidedAt ? 'was approved, but expired before it ran' : 'expired before anyone approved it'}.`,
      );
    case 'done':
      return failed('OUTCOME_UNKNOWN', "This call was approved, but its result was erased with its end user's data.", {
        reason: 'ERASED',
        hint: DO_NOT_REPEAT_HINT,
      });
    default:
      return failed('APPROVAL_PENDING', `This call of ${skill} has been approved, and is running (approval ${id}).`, {
        hint: 'Send the same call again in a moment to get its result. It will not run twice.',
      });
  }
}

export const envelopeOfFailure = (row: Row.Approval, { error }: Failure): Envelope => ({
  ok: false,
  skill: row.skill,
  version: row.version,
  trace_id: row.traceId,
  span_id: row.spanId,
  latency_ms: 0,
  data: null,
  fallback: false,
  replayed: false,
  error,
  approval_id: row.id,
});

/** The envelope of the run, or null before its end. Without `encryption`, its sensitive values stay masked. */
export function keptResultOf(row: Row.Approval, encryption?: Encryption): KeptResult | null {
  const masked = row.result as Envelope | null;
  if (!masked || !encryption) return masked;
  try {
    return keptIn<KeptResult>(encryption, row) ?? masked;
  } catch {
    return { ...masked, warnings: ['Sensitive values are masked, because SKILLOPS_SECRET_KEY cannot decrypt them.'] };
  }
}

export function resultOfRun(row: Row.Approval, encryption?: Encryption): Envelope | null {
  const kept = keptResultOf(row, encryption);
  if (!kept) return null;
  const { mcp: _, ...envelope } = kept;
  return envelope;
}
