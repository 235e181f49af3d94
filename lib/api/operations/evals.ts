import { z } from 'zod';
import * as evals from '@/lib/domain/evals/schema';
import * as scenarios from '@/lib/domain/scenarios/schema';
import { emptySchema, listOf, pageQuery, text } from '@/lib/util/zod-fields';
import { id, name, type Operations } from './operation';

/** One scenario, as an item of a `scenarios.yaml`. */
const scenarioText = text(2 ** 18);

export const evalOperations = {
  addCases: {
    method: 'POST',
    path: '/evals/cases',
    permission: 'test',
    input: z.object({
      cases: z
        .array(z.union([evals.caseSchema, z.unknown()]))
        .min(1)
        .max(evals.MAX_CASES),
      /** If false, the answer is 409 when a query already has a case that expects something else. */
      replace: z.boolean().default(true),
    }),
    output: evals.addedSchema,
  },
  importCases: {
    method: 'POST',
    path: '/evals/import',
    permission: 'test',
    input: z.object({ text: z.string().optional() }),
    output: evals.addedSchema,
  },
  listCases: {
    method: 'GET',
    path: '/evals/cases',
    permission: 'read',
    input: z.object({ skill: name.optional(), search: text(256).optional(), ...pageQuery(200, 5000) }),
    output: listOf(evals.storedCaseSchema),
  },
  updateCase: {
    method: 'PUT',
    path: '/evals/cases/{id}',
    permission: 'test',
    input: evals.caseSchema.extend({ id, revision: text(64).optional() }),
    output: evals.addedSchema,
  },
  removeCase: {
    method: 'DELETE',
    path: '/evals/cases/{id}',
    permission: 'test',
    input: z.object({ id }),
    output: emptySchema,
  },
  removeCases: {
    method: 'POST',
    path: '/evals/remove',
    permission: 'test',
    input: z.object({ ids: z.array(id).min(1).max(evals.MAX_CASES) }),
    output: emptySchema,
  },
  startRun: {
    method: 'POST',
    path: '/evals/runs',
    permission: 'propose',
    input: z.object({ scored: evals.scoredSchema.default('retrieval') }),
    output: evals.runSchema,
  },
  listRuns: {
    method: 'GET',
    path: '/evals/runs',
    permission: 'read',
    input: z.object(pageQuery(10, 50)),
    output: listOf(evals.runSchema),
  },
  getRun: {
    method: 'GET',
    path: '/evals/runs/{id}',
    permission: 'read',
    input: z.object({ id }),
    output: evals.runSchema,
  },
  listScenarios: {
    method: 'GET',
    path: '/scenarios',
    permission: 'read',
    input: z.object({ skill: name.optional() }),
    output: scenarios.scenarioListSchema,
  },
  saveScenario: {
    method: 'POST',
    path: '/scenarios',
    permission: 'test',
    input: z.object({ text: scenarioText, replaces: id.optional() }),
    output: z.object({ id: z.string() }),
  },
  draftScenario: {
    method: 'POST',
    path: '/scenarios/draft',
    permission: 'test',
    input: z.object({ trace_id: text(128), span_id: z.uuid().optional() }),
    output: scenarios.scenarioDraftSchema,
  },
  tryScenario: {
    method: 'POST',
    path: '/scenarios/try',
    permission: 'test',
    input: z.object({ text: scenarioText }),
    output: scenarios.scenarioResultSchema,
  },
  runScenarios: {
    method: 'POST',
    path: '/scenarios/runs',
    permission: 'test',
    input: emptySchema,
    output: scenarios.scenarioRunSchema,
  },
  removeScenario: {
    method: 'DELETE',
    path: '/scenarios/{id}',
    permission: 'test',
    input: z.object({ id }),
    output: emptySchema,
  },
} as const satisfies Operations;
