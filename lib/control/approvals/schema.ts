import { z } from 'zod';
import { envelopeSchema } from '@/lib/domain/call/schema';
import { jsonObject } from '@/lib/util/json';
import { localizable, noteSchema, pageQuery, text, timestamp } from '@/lib/util/zod-fields';

export const approvalStatusSchema = z.enum(['pending', 'approved', 'denied', 'expired']);

export const approvalSchema = z.object({
  id: z.string(),
  status: approvalStatusSchema,
  skill: z.string(),
  version: z.string(),
  team: z.string().nullable(),
  /** The rule that held the call. Null if every call waits, or if a flow waits only for its steps. */
  rule: z.string().nullable(),
  /** The other skills that require approval, and that this call may call once it is approved. */
  covers: z.array(z.string()),
  /** With its sensitive values masked. Null once the end user has been erased. */
  input: jsonObject.nullable(),
  user: z.string().nullable(),
  query: z.string().nullable(),
  /** The name of the key or person that made the call. */
  caller: z.string(),
  trace_id: z.string(),
  /** The span of the call that was held. */
  span_id: z.string(),
  created_at: timestamp,
  expires_at: timestamp,
  decided_by: z.string().nullable(),
  decided_at: timestamp.nullable(),
  comment: z.string().nullable(),
  /** Null while the call waits or runs. Only the caller gets its sensitive values. */
  result: envelopeSchema.nullable(),
  /** For a pending request: why the reader may not approve it. Null if they may. */
  cannot_approve: localizable.nullable(),
});

export const approvalFilterSchema = z.object({
  status: approvalStatusSchema.optional(),
  skill: text(256).optional(),
  team: text(60).optional(),
  ...pageQuery(20, 100),
});

export const approvalDecisionSchema = z.object({ id: text(64), comment: noteSchema });

export const approvalCountSchema = z.object({
  pending: z.int(),
  /** Some skill requires approval, or the reader has a request to see. */
  in_use: z.boolean(),
});

export type ApprovalStatus = z.infer<typeof approvalStatusSchema>;
export type Approval = z.infer<typeof approvalSchema>;
export type ApprovalFilter = z.infer<typeof approvalFilterSchema>;
export type ApprovalDecision = z.infer<typeof approvalDecisionSchema>;
export type ApprovalCount = z.infer<typeof approvalCountSchema>;
