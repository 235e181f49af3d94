import { z } from 'zod';
import { querySchema } from '@/lib/domain/call/schema';
import { isObject, jsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { zodMessage } from '@/lib/util/zod-errors';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

export const MAX_SCENARIOS = 2000;
/** How many edge cases a skill should have. */
export const ENOUGH_EDGE_CASES = 5;

const name = text(256);
/** A handler's own code may be a number, such as 404. */
const code = z.union([text(256), z.int()]);

const answerSchema = z
  .strictObject({
    result: z.unknown().optional(),
    error: z.strictObject({ code, message: z.string().optional(), retryable: z.boolean().optional() }).optional(),
  })
  .refine((answer) => 'result' in answer !== 'error' in answer, zodMessage(msg('scenario.result_or_error')));

/** A union would say only that neither branch fits, so the value's own shape chooses the branch. */
const mockSchema = z.unknown().superRefine((mock, context) => {
  const { error } = (Array.isArray(mock) ? z.array(answerSchema).min(1) : answerSchema).safeParse(mock);
  for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
}) as z.ZodType<MockAnswer | MockAnswer[]>;

const expectationSchema = z
  .strictObject({
    ok: z.boolean().optional(),
    /** A code of SkillOps, or the handler's own. */
    error: code.optional(),
    /** A subset of the result. */
    data: z.unknown().optional(),
    calls: z.array(name).optional(),
    fallback: z.boolean().optional(),
    replayed: z.boolean().optional(),
  })
  .refine(({ ok, error }) => !ok || error === undefined, zodMessage(msg('scenario.ok_and_error')));

export const scenarioSchema = z
  .strictObject({
    name: text(200),
    skill: name.optional(),
    /** Routing chooses the skill. If `skill` is given too, routing must choose that one. */
    query: querySchema.optional(),
    input: z.union([jsonObject, z.string()]).optional(),
    user: z.union([name, z.int()]).optional(),
    /** By skill: one answer, or several to give in turn. The last answer is repeated. */
    mocks: z.record(name, mockSchema).optional(),
    /** The skills that write and may really run. */
    real: z.array(name).optional(),
    /** The call runs as if a person had approved it. What requires approval, and every write, must then be mocked. */
    approved: z.boolean().optional(),
    /** How often the request is sent. */
    repeat: z.int().min(1).max(10).optional(),
    idempotency_key: code.optional(),
    edge: z.boolean().optional(),
    expect: expectationSchema,
  })
  .refine(({ skill, query }) => skill ?? query, zodMessage(msg('scenario.skill_or_query')))
  .refine(
    ({ real = [], mocks }) => !real.some((skill) => isObject(mocks) && Object.hasOwn(mocks, skill)),
    zodMessage(msg('scenario.real_and_mocked')),
  );

/** A scenario and where it is written. One that was saved in the console has no file. */
export const placedScenarioSchema = z.object({
  file: text(1024).nullable(),
  line: z.int32().nullable(),
  scenario: scenarioSchema,
});

export const scenarioOriginSchema = z.enum(['folder', 'push', 'import', 'console']);

export const scenarioResultSchema = z.object({
  name: z.string(),
  /** The skill that it names, or else the one that routing chose. */
  skill: z.string().nullable(),
  status: z.enum(['passed', 'failed', 'skipped']),
  /** The call succeeded or failed as expected, whatever its data and calls were. */
  executed: z.boolean(),
  /** Why it failed, or was skipped. */
  reasons: z.array(localizable),
  warnings: z.array(localizable),
  calls: z.array(z.string()),
});

export const storedScenarioSchema = placedScenarioSchema.extend({
  id: z.string(),
  origin: scenarioOriginSchema,
  /** As an item of a `scenarios.yaml`. */
  text: z.string(),
  created_by: z.string(),
  created_at: timestamp,
  warnings: z.array(localizable),
  /** From the latest run. Null if the scenario was added or edited since. */
  result: scenarioResultSchema.nullable(),
});

const scenarioTotalsSchema = z.object({
  passed: z.int(),
  failed: z.int(),
  skipped: z.int(),
  /** Of those that ran: the call succeeded or failed as expected. */
  execution: z.number().nullable(),
  /** Of those that ran: every expectation was met. */
  completion: z.number().nullable(),
});

export const scenarioRunSchema = scenarioTotalsSchema.extend({
  id: z.string(),
  started_at: timestamp,
  started_by: z.string(),
  results: z.array(scenarioResultSchema.extend({ id: z.string() })),
});

export const scenarioListSchema = z.object({
  items: z.array(storedScenarioSchema),
  next_cursor: z.null(),
  last_run: scenarioRunSchema.omit({ results: true }).nullable(),
});

export const scenarioDraftSchema = z.object({ text: z.string(), warnings: z.array(localizable) });

const scenarioShiftSchema = z.object({
  id: z.string(),
  /** `failing` fails either way, and `skipped` was not run with the change. */
  verdict: z.enum(['broken', 'skipped', 'failing', 'fixed', 'passing']),
  before: scenarioResultSchema,
  after: scenarioResultSchema,
  /** Set for a scenario that was removed or edited lately. It is listed only if the change may break it. */
  removed: z.object({ by: z.string(), at: timestamp }).nullable(),
});

export const scenarioImpactSchema = z.object({
  /** The scenarios of a review that is over are not run. */
  status: z.enum(['running', 'done', 'closed']),
  items: z.array(scenarioShiftSchema),
});

export type MockAnswer = z.infer<typeof answerSchema>;
export type Scenario = z.infer<typeof scenarioSchema>;
export type PlacedScenario = z.infer<typeof placedScenarioSchema>;
export type ScenarioOrigin = z.infer<typeof scenarioOriginSchema>;
export type ScenarioResult = z.infer<typeof scenarioResultSchema>;
export type StoredScenario = z.infer<typeof storedScenarioSchema>;
export type ScenarioTotals = z.infer<typeof scenarioTotalsSchema>;
export type ScenarioRun = z.infer<typeof scenarioRunSchema>;
export type ScenarioList = z.infer<typeof scenarioListSchema>;
export type ScenarioDraft = z.infer<typeof scenarioDraftSchema>;
export type ScenarioShift = z.infer<typeof scenarioShiftSchema>;
export type ScenarioImpact = z.infer<typeof scenarioImpactSchema>;

/** Two scenarios with one key are two forms of the same scenario. */
export const scenarioKey = ({ skill, name }: Scenario): string => JSON.stringify([skill, name]);

export function totalsOf(results: Pick<ScenarioResult, 'status' | 'executed'>[]): ScenarioTotals {
  const ran = results.filter(({ status }) => status !== 'skipped');
  const passed = ran.filter(({ status }) => status === 'passed').length;
  const share = (count: number) => (ran.length ? count / ran.length : null);
  return {
    passed,
    failed: ran.length - passed,
    skipped: results.length - ran.length,
    execution: share(ran.filter(({ executed }) => executed).length),
    completion: share(passed),
  };
}
