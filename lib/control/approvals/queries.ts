import { asksForApproval, servingDefinitions } from '@/lib/domain/skill/approval';
import type { Prisma, Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Page, pageById } from '@/lib/util/pagination';
import { approvalCheckFor, isOwnRequest, ownerOfSkill, readableBy } from './access';
import type { ApprovalContext } from './context';
import {
  envelopeOfFailure,
  failureOfRequest,
  NOT_BEGUN,
  resultOfRun,
  stateOf,
  statusOfState,
  storedCallerOf,
  whyUnreadable,
} from './rows';
import type { Approval, ApprovalCount, ApprovalFilter, ApprovalStatus } from './schema';

async function approvalsOf(context: ApprovalContext, rows: Row.Approval[]): Promise<Approval[]> {
  const now = context.now();
  const whyNot = await approvalCheckFor(context);
  return rows.map((row) => {
    const { id, skill, version, rule, covers, query, comment } = row;
    const state = stateOf(row, now);
    const hasEnded = state === 'done' || state === 'denied' || state === 'expired';
    const ofRun = resultOfRun(row, isOwnRequest(context.actor, row) ? context.encryption : undefined);
    return {
      id,
      status: statusOfState(state),
      skill,
      version,
      team: ownerOfSkill(context, skill).team ?? null,
      rule,
      covers,
      input: row.input as JsonObject | null,
      user: row.endUser,
      query,
      caller: storedCallerOf(row).name,
      trace_id: row.traceId,
      span_id: row.spanId,
      created_at: row.createdAt.toISOString(),
      expires_at: row.expiresAt.toISOString(),
      decided_by: row.decidedBy,
      decided_at: row.decidedAt?.toISOString() ?? null,
      comment,
      result: hasEnded ? (ofRun ?? envelopeOfFailure(row, failureOfRequest(row, now))) : null,
      cannot_approve: state === 'pending' ? (whyNot(row) ?? whyUnreadable(context.encryption, row)) : null,
    };
  });
}

function withStatus(status: ApprovalStatus, now: Date): Prisma.ApprovalWhereInput {
  const inTime = { expiresAt: { gt: now } };
  return {
    pending: { state: 'pending', ...inTime },
    approved: { OR: [{ state: { in: ['running', 'done'] } }, { state: 'approved', ...inTime }] },
    denied: { state: 'denied' },
    expired: { OR: [{ state: 'expired' }, { state: { in: NOT_BEGUN }, expiresAt: { lte: now } }] },
  }[status];
}

function matching(
  context: ApprovalContext,
  { status, skill, team }: Partial<ApprovalFilter>,
): Prisma.ApprovalWhereInput {
  const ofTeam = team && [...context.catalogue.skills.values()].filter((one) => one.team === team);
  return {
    skill,
    AND: [
      readableBy(context),
      status ? withStatus(status, context.now()) : {},
      ofTeam ? { skill: { in: ofTeam.map(({ name }) => name) } } : {},
    ],
  };
}

/** The newest first. */
export async function listApprovals(context: ApprovalContext, filter: ApprovalFilter): Promise<Page<Approval>> {
  const where = matching(context, filter);
  const page = await pageById(filter, (window) =>
    context.db.approval.findMany({ where, orderBy: [{ createdAt: 'desc' }, { id: 'desc' }], ...window }),
  );
  return { ...page, items: await approvalsOf(context, page.items) };
}

export async function getApproval(context: ApprovalContext, { id }: { id: string }): Promise<Approval> {
  const rows = await context.db.approval.findMany({ where: { id, ...readableBy(context) } });
  const [approval] = await approvalsOf(context, rows);
  if (!approval) throw new Refusal('not_found', msg('approval.not_found'));
  return approval;
}

export async function countApprovals(context: ApprovalContext, { team }: { team?: string }): Promise<ApprovalCount> {
  const { db, catalogue } = context;
  const pending = await db.approval.count({ where: matching(context, { status: 'pending', team }) });
  const in_use =
    pending > 0 ||
    [...catalogue.skills.values()].flatMap(servingDefinitions).some(asksForApproval) ||
    (await db.approval.findFirst({ where: readableBy(context), select: { id: true } })) !== null;
  return { pending, in_use };
}
