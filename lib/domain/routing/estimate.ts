import { z } from 'zod';

/** The share of cases that the router gets right without and with a change, on cases that the change was not made from. */
export const estimateSchema = z.object({
  cases: z.int(),
  /** From 0 to 1; null if there is no case to measure on. */
  before: z.number().nullable(),
  after: z.number().nullable(),
});
export type Estimate = z.infer<typeof estimateSchema>;
