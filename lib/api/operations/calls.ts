import { z } from 'zod';
import { importResultSchema } from '@/lib/control/sources/import-export/schema';
import { teamNameSchema } from '@/lib/domain/access/team';
import { envelopeSchema, executeRequestSchema } from '@/lib/domain/call/schema';
import * as traces from '@/lib/domain/traces/schema';
import { emptySchema, listOf, pageQuery, text, warnings } from '@/lib/util/zod-fields';
import type { Operations } from './operation';

export const callOperations = {
  execute: {
    method: 'POST',
    path: '/execute',
    permission: 'execute',
    input: executeRequestSchema,
    output: envelopeSchema,
  },
  giveFeedback: {
    method: 'POST',
    path: '/feedback',
    permission: 'execute',
    input: traces.feedbackSchema,
    output: z.object({ warnings }),
  },
  importExecutions: {
    method: 'POST',
    path: '/executions',
    permission: 'execute',
    input: z.object({ executions: z.array(z.union([traces.executionSchema, z.unknown()])).max(traces.MAX_EXECUTIONS) }),
    output: traces.importedSchema,
    maxBytes: 16 * 2 ** 20,
  },
  listSeenTools: {
    method: 'GET',
    path: '/seen-tools',
    permission: 'read',
    input: emptySchema,
    output: listOf(traces.seenToolSchema),
  },
  registerSeenTools: {
    method: 'POST',
    path: '/seen-tools/register',
    permission: 'propose',
    input: z.object({
      /** By default, all the tools in the team's list. */
      names: z.array(text(256)).min(1).max(traces.MAX_SEEN_TOOLS).optional(),
      /** The `team` that the list gives for these tools. The skills get that team. */
      team: teamNameSchema.nullish(),
    }),
    output: importResultSchema,
  },
  listCalls: {
    method: 'GET',
    path: '/traces',
    permission: 'read',
    input: traces.callFilterSchema.extend({ ...pageQuery(50, 500), timeout_ms: traces.searchTimeout(5000) }),
    output: listOf(traces.spanSummarySchema.extend({ input_preview: z.string() })).extend({
      /** The time ran out before the page was full. `next_cursor` goes on from there. */
      cut_off: traces.cutOffSchema.optional(),
    }),
  },
  getTrace: {
    method: 'GET',
    path: '/traces/{trace_id}',
    permission: 'read',
    input: z.object({ trace_id: text(128), span_id: text(64).optional() }),
    output: traces.traceSchema,
  },
  getVolume: {
    method: 'GET',
    path: '/stats/volume',
    permission: 'read',
    input: traces.volumeQuerySchema,
    output: traces.volumeSchema,
  },
  listActivity: {
    method: 'GET',
    path: '/stats/skills',
    permission: 'read',
    input: emptySchema,
    output: listOf(traces.activitySchema),
  },
  listKeyContexts: {
    method: 'GET',
    path: '/stats/context',
    permission: 'read',
    input: emptySchema,
    output: listOf(traces.keyContextSchema),
  },
} as const satisfies Operations;
