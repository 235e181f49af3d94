import { z } from 'zod';
import { auditActionSchema, auditEventSchema } from '@/lib/domain/audit';
import { listOf, pageQuery, text } from '@/lib/util/zod-fields';
import { id, type Operations } from './operation';

export const auditOperations = {
  listAudit: {
    method: 'GET',
    path: '/audit',
    permission: 'operate',
    byTeam: true,
    input: z.object({ action: auditActionSchema.optional(), search: text(256).optional(), ...pageQuery(50, 500) }),
    output: listOf(auditEventSchema),
  },
  getAuditEvent: {
    method: 'GET',
    path: '/audit/{id}',
    permission: 'operate',
    byTeam: true,
    input: z.object({ id }),
    output: auditEventSchema,
  },
  addReason: {
    method: 'POST',
    path: '/audit/{id}/reason',
    permission: 'operate',
    byTeam: true,
    input: z.object({ id, reason: z.string().trim().pipe(text(4000)) }),
    output: auditEventSchema,
  },
} as const satisfies Operations;
