import { z } from 'zod';
import { text, warnings } from '@/lib/util/zod-fields';

export const erasureRequestSchema = z.object({
  /** Spelled exactly as the calls sent it. */
  user: z.union([text(256), z.int().transform(String)]),
  /** Only says what would be erased. */
  dry_run: z.boolean().nullish(),
});

export const erasureSchema = z.object({
  dry_run: z.boolean(),
  /** What the audit log names in place of the user. */
  pseudonym: z.string(),
  traces: z.int(),
  spans: z.int(),
  /** The user's requests for approval. Those that still wait expire. */
  approvals: z.int(),
  /** The accounts that the user connected at MCP servers, which are removed. */
  accounts: z.int(),
  /** The eval cases that are removed: each has one of the user's queries, and was written after the user said it. */
  cases: z.array(z.object({ query: z.string(), expect_skill: z.string().nullable() })),
  /** Not erased, since a version never changes: the skills that have learnt one of the user's queries. */
  learnt_by: z.array(z.string()),
  /** Not erased, since they need their values to end: the user's flow runs that are still open. */
  open_runs: z.array(z.object({ id: z.string(), skill: z.string() })),
  warnings,
});

export type ErasureRequest = z.infer<typeof erasureRequestSchema>;
export type UserErasure = z.infer<typeof erasureSchema>;
