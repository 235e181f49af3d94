import { z } from 'zod';
import * as evals from '@/lib/features/evals/schema';
import type { Operations } from './operation';

export const evalOperations = {
  addCases: {
    method: 'POST',
    path: '/evals/cases',
    permission: 'propose',
    summary: 'Add eval cases. A query has one, so a later one replaces it.',
    input: z.object({ cases: z.array(evals.caseSchema).min(1).max(10_000) }),
    output: z.object({ added: z.int(), replaced: z.int() }),
  },
} as const satisfies Operations;
