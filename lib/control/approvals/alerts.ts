import { alertOfApprovals } from '@/lib/observe/alerts';
import { ownerOfSkill } from './access';
import type { ApprovalParts } from './context';
import { storedCallerOf } from './rows';

const AT_ONCE = 200;

/** Other alerts follow the audit log. A held call writes no audit event, because that would take the lock of `change()`. */
export async function alertOfNewRequests(context: ApprovalParts & { baseUrl: string }): Promise<void> {
  const { db } = context;
  const rows = await db.approval.findMany({
    where: { state: 'pending', alerted: false },
    select: { id: true, skill: true, version: true, caller: true, createdAt: true, expiresAt: true },
    orderBy: { createdAt: 'asc' },
    take: AT_ONCE,
  });
  if (!rows.length) return;
  const requests = rows.map((row) => ({
    ...row,
    caller: storedCallerOf(row).name,
    team: ownerOfSkill(context, row.skill).team ?? null,
  }));
  await alertOfApprovals(context, requests);
  await db.approval.updateMany({ where: { id: { in: rows.map(({ id }) => id) } }, data: { alerted: true } });
}
