import { type AuditEvent, lacksReason } from '@/lib/domain/audit';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { getAuditEvent } from './queries';

/** The log is append-only, so the reason is an event of its own that points to the earlier one. */
export function addReason(context: ActorContext, { id, reason }: { id: string; reason: string }): Promise<AuditEvent> {
  return change(context, async ({ tx, actor, record }) => {
    const event = await getAuditEvent({ db: tx, actor }, { id });
    if (event.reason) throw new Refusal('conflict', msg('audit.has_reason', { reason: event.reason }));
    if (!lacksReason(event)) throw new Refusal('conflict', msg('audit.takes_no_reason'));
    record('skill.explained', event.target, { after: { event_id: event.id, reason } });
    return { ...event, reason };
  });
}
