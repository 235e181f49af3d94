import { z } from 'zod';

/** The kinds of harm that the guard watches for. `failed` is feedback, and `errors` is calls that fail. */
export const signalSchema = z.enum(['errors', 'misses', 'slow', 'failed']);

/** A signal in counts: it happened `count` times in the candidate's `total` calls, or conversations for misses. */
export const signalCountsSchema = z.object({
  signal: signalSchema,
  count: z.int(),
  total: z.int(),
  stable_count: z.int(),
  stable_total: z.int(),
});

/** `right` called the skill and was not reported. `wrong` was reported as `wrong_skill`, and chose or expected it. */
const armSelectionSchema = z.object({ right: z.int(), wrong: z.int() });
export const selectionSchema = z.object({ stable: armSelectionSchema, candidate: armSelectionSchema });

export type GuardSignal = z.infer<typeof signalSchema>;
export type SignalCounts = z.infer<typeof signalCountsSchema>;
