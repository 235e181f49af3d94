import { z } from 'zod';
import { jsonObject } from '@/lib/util/json';
import { timestamp } from '@/lib/util/zod-fields';

export const auditActionSchema = z.enum([
  'skill.registered',
  'skill.enabled',
  'skill.disabled',
  'skill.staged',
  'skill.moved',
  'skill.shared',
  'skill.explained',
  'skill.released',
  'skill.rolled_back',
  'skill.reset',
  'skill.settled',
  'skill.retried',
  'skill.failing',
  'skill.recovered',
  'review.opened',
  'review.approved',
  'review.rejected',
  'review.superseded',
  'review.withdrawn',
  'review.commented',
  'review.dismissed',
  'review.affects',
  'rollout.started',
  'rollout.moved',
  'rollout.replaced',
  'rollout.rolled_back',
  'rollout.withdrawn',
  'rollout.held',
  'rollout.proven',
  'approval.approved',
  'approval.denied',
  'evals.added',
  'evals.removed',
  'scenarios.added',
  'scenarios.removed',
  'misses.confirmed',
  'misses.dismissed',
  'misses.undone',
  'report.made',
  'webhook.created',
  'webhook.removed',
  'secret.set',
  'secret.replaced',
  'secret.removed',
  'secret.key_changed',
  'upstream.added',
  'upstream.removed',
  'upstream.account_connected',
  'upstream.account_removed',
  'end_user.erased',
  'sample.removed',
  'team.created',
  'team.removed',
  'team.member_set',
  'team.member_removed',
  'team.member_paused',
  'team.member_resumed',
  'team.group_set',
  'team.group_removed',
  'person.joined',
  'person.role_changed',
  'person.password_changed',
  'person.password_removed',
  'person.removed',
  'link.created',
  'link.revoked',
  'grant.created',
  'grant.revoked',
  'key.created',
  'key.replaced',
  'key.expiring',
  'key.revoked',
]);

export const auditEventSchema = z.object({
  id: z.string(),
  at: timestamp,
  actor: z.object({ type: z.enum(['person', 'key', 'token', 'system']), name: z.string() }),
  action: auditActionSchema,
  /** A skill's name, a person's address, a key's name, or a link's address or role. */
  target: z.string(),
  before: jsonObject.nullable(),
  after: jsonObject.nullable(),
  /** Given with the change, or later by a `skill.explained` event. */
  reason: z.string().nullable(),
});

export type AuditAction = z.infer<typeof auditActionSchema>;
export type AuditEvent = z.infer<typeof auditEventSchema>;

/** These actions take one click, so their reason may be added later. */
const EXPLAINABLE: AuditAction[] = ['skill.disabled', 'skill.enabled', 'skill.rolled_back', 'rollout.rolled_back'];

export const lacksReason = ({ action, reason }: AuditEvent): boolean => reason === null && EXPLAINABLE.includes(action);
