import type { Settlement } from '@/lib/gateway/runtimes/flow/schema';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Settings } from '@/lib/platform/settings';
import { requireForSkills } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, HOUR_MS } from '@/lib/util/time';
import type { UnknownCall } from './schema';
import type { IdempotencyStore } from './store';

export async function listUnknownCalls({ db }: ActorContext): Promise<Page<UnknownCall>> {
  const rows = await db.keyedCall.findMany({
    where: { AND: [{ status: { not: 'done' } }, { status: 'unknown' }] },
    orderBy: { createdAt: 'desc' },
    take: 500,
  });
  return singlePage(
    rows.map(({ id, skill, traceId, createdAt }) => ({
      id,
      skill,
      trace_id: traceId,
      started_at: createdAt.toISOString(),
    })),
  );
}

/** If the write happened, its key replays `data` from now on. If not, the key can be used again. */
export function settleCall(
  context: ActorContext & { settings: Settings; idempotencyStore: IdempotencyStore },
  { id, happened, data = null, reason }: Settlement,
): Promise<void> {
  return change(context, async (work) => {
    const { tx, at, record } = work;
    const row = await tx.keyedCall.findFirst({ where: { id, status: 'unknown' } });
    if (!row) throw new Refusal('conflict', msg('call.already_settled'));
    await requireForSkills(work, 'operate', { name: row.skill });
    const answer = context.idempotencyStore.answerToStore(row.skill, { outcome: { ok: true, data } });
    if (happened)
      await tx.keyedCall.update({
        where: { id },
        data: { status: 'done', answer, expiresAt: addMs(at, context.settings.idempotencyHours * HOUR_MS) },
      });
    else await tx.keyedCall.delete({ where: { id } });
    record('skill.settled', row.skill, { after: { trace_id: row.traceId, happened, reason } });
  });
}
