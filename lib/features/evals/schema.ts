import { z } from 'zod';
import { text } from '@/lib/core/fields';
import { jsonObject } from '@/lib/core/json';

export const MAX_QUERY = 2000;
export const querySchema = z.string().trim().pipe(text(MAX_QUERY));

export const caseSchema = z.object({
  query: querySchema,
  /** Null says that no skill fits. */
  expect_skill: text(256).nullable(),
  expect_params: jsonObject.nullish(),
});

export type Case = z.infer<typeof caseSchema>;
