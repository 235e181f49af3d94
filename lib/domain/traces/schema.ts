import { z } from 'zod';
import { callErrorSchema, lenient, userSchema } from '@/lib/domain/call/schema';
import { jsonObject } from '@/lib/util/json';
import { localizable, text, timestamp, warnings } from '@/lib/util/zod-fields';

export { MASK } from '@/lib/domain/call/mask';

/** Where a call came from: a key, the console, `POST /executions` or OpenTelemetry, or sample traffic. */
export const sourceSchema = z.enum(['api', 'playground', 'external', 'sample']);
/** A `trial` is a playground call or a dry run. `production` is what health figures count: no trials, and no refusals. */
export const sourceFilterSchema = z.enum([...sourceSchema.options, 'production', 'trial']);
export const outcomeFilterSchema = z.enum(['succeeded', 'failed', 'refused', 'fallback', 'error', 'ok']);
export const armSchema = z.enum(['stable', 'candidate', 'pinned']);
/**
 * The ways to list tools over MCP that do not show a caller the arm that serves it. `fixed_list`: its revision of the
 * protocol forbids a list that varies. `anonymous_list`: it has no session or subject. `unmatched_list`: its list
 * follows its session, but its calls follow trace ids of their own.
 */
export const blindAccessSchema = z.enum(['fixed_list', 'anonymous_list', 'unmatched_list']);
/** How a caller over MCP finds its tools. */
export const mcpAccessSchema = z.enum(['list', 'search', ...blindAccessSchema.options]);
export const feedbackOutcomeSchema = z.enum(['completed', 'failed', 'wrong_skill']);
/** The calls behind a figure of the weekly report, where those are not simply its subject's production calls. */
export const basisSchema = z.enum(['selection', 'completion', 'hints', 'refusals']);

export const spanSummarySchema = z.object({
  id: z.string(),
  trace_id: z.string(),
  parent_id: z.string().nullable(),
  kind: z.enum(['call', 'attempt', 'fallback', 'replay', 'approval', 'cancelled', 'route', 'plan']),
  skill: z.string(),
  version: z.string().nullable(),
  /** Null outside a rollout; `pinned` for a call that was served by the other arm than its subject's. */
  arm: armSchema.nullable(),
  ok: z.boolean(),
  /** Also `SKILL_DISABLED` for a call that a fallback answered because its skill is off. */
  error_code: z.string().nullable(),
  fallback: z.boolean(),
  dry_run: z.boolean(),
  source: sourceSchema,
  subject: z.string().nullable(),
  /** The end user for whom the agent acted. */
  user: z.string().nullable(),
  /** The name of the key or person that made the call. */
  caller: z.string().nullable(),
  started_at: timestamp,
  latency_ms: z.number(),
  /** Its payloads, query, subject and user are left out, because they are for another team. */
  hidden: z.literal(true).optional(),
});

const spanSchema = spanSummarySchema.extend({
  query: z.string().nullable(),
  input: z.unknown(),
  output: z.unknown(),
  error: callErrorSchema.extend({ stack: z.string().optional() }).nullable(),
  printed: z.string().nullable(),
  warnings: z.array(z.string()),
});

/** The `output` of a `plan` span: what became of each step. Its `input` lists the steps' inputs in the same order. */
export const planOutcomeSchema = z.array(
  z.object({
    skill: z.string(),
    status: z.enum(['waiting', 'done', 'failed', 'declined', 'not_run']),
    /** The call that decided the status. */
    span_id: z.string().optional(),
  }),
);

export const traceSchema = z.object({
  trace_id: z.string(),
  spans: z.array(spanSchema),
  /** The trace has more spans than one answer holds; these are the earliest, or those around `span_id`. */
  truncated: z.boolean(),
});

export const callFilterSchema = z.object({
  skill: text(256).optional(),
  /** The skills that have this group or owner today. */
  group: text(256).optional(),
  owner: text(256).optional(),
  /** The skills that this team has today. */
  team: text(256).optional(),
  /** `(none)` finds the calls without one, as it does for `error_code`. */
  version: text(64).optional(),
  /** Each call is `succeeded`, `failed` or `refused`. `ok`, `error` and `fallback` say what its caller got. */
  outcome: outcomeFilterSchema.optional(),
  error_code: text(64).optional(),
  source: sourceFilterSchema.optional(),
  trace_id: text(128).optional(),
  subject: text(256).optional(),
  /** The end user, spelled exactly as the calls sent it. */
  user: text(256).optional(),
  /** A trace id, the value of any parameter, or a word with a digit inside one. Letter case is ignored in values. */
  value: text(128).optional(),
  /** The calls that the guard of this rollout is given. */
  rollout: text(64).optional(),
  arm: armSchema.optional(),
  feedback: feedbackOutcomeSchema.optional(),
  /** The calls that `wrong_skill` feedback said should have gone to this skill. */
  meant_for: text(256).optional(),
  /** The failed steps of this skill's failed calls. */
  failed_in: text(256).optional(),
  basis: basisSchema.optional(),
  /** Leaves out the calls that were still running at this time, which an alert could not count. */
  finished_by: timestamp.optional(),
  from: timestamp.optional(),
  /** Now, by default. */
  to: timestamp.optional(),
});

/** After this many milliseconds, a search of single calls is cut off. */
export const searchTimeout = (byDefault: number) =>
  z.coerce.number<number>().int().min(0).max(60_000).default(byDefault);

/** An answer that has this is not whole. */
export const cutOffSchema = z.object({
  /** The answer holds the calls that started at this time or later, and no older ones. */
  searched_to: timestamp,
  advice: localizable,
});

/** The `max_calls` of the console's chart, until someone asks for all. */
export const CHART_CALLS = 5000;

export const volumeQuerySchema = callFilterSchema.extend({
  /**
   * Where single calls must be counted, allows an answer with `cut_off`, after about this many calls or at the timeout.
   * Without it, a count that is not whole by the timeout is refused.
   */
  max_calls: z.coerce.number<number>().int().min(1).optional(),
  timeout_ms: searchTimeout(60_000),
});

export const volumeSchema = z.object({
  /** The range that was counted: by default, the last 24 hours. */
  from: timestamp,
  to: timestamp,
  step_seconds: z.int(),
  /** Every step, the empty ones included. `errors` are what callers got, and `failures` what health figures count. */
  buckets: z.array(z.object({ start: timestamp, calls: z.int(), errors: z.int(), failures: z.int() })),
  /** The part of these calls that health figures count. */
  production: z.object({ calls: z.int(), failures: z.int() }),
  /** Set when the range may hold calls from before this time, whose traces are past the retention period. */
  traces_kept_from: timestamp.nullable(),
  cut_off: cutOffSchema.optional(),
});

/** One skill's last 24 hours. */
export const activitySchema = z.object({
  skill: z.string(),
  from: timestamp,
  to: timestamp,
  calls: z.int(),
  /** Failed, or answered by a fallback. */
  failures: z.int(),
  /** Calls in each of the 24 hours, oldest first. */
  hourly: z.array(z.int()),
  /** Calls that found the skill switched off, which the other figures leave out. */
  refused: z.int(),
  /** Playground calls and dry runs, which the other figures leave out. */
  trials: z.int(),
});

/** Who called a skill in the last 30 days, going by its latest 10,000 calls. */
export const callerSchema = z.object({
  /** The name of a key. */
  caller: z.string(),
  /** The calls came through another skill's `ctx.call`. */
  nested: z.boolean(),
  calls: z.int(),
  last_at: timestamp,
});

/** What the latest calls of one key carry. Each count is a part of `calls`. */
export const keyContextSchema = z.object({
  key_id: z.string(),
  name: z.string(),
  /** How its latest call came; null for REST. */
  mcp_access: mcpAccessSchema.nullable(),
  calls: z.int(),
  conversation: z.int(),
  query: z.int(),
  user: z.int(),
  feedback: z.int(),
});

/** A caller that is shown the stable version, whichever arm it is in. */
export const stableOnlyCallerSchema = z.object({
  /** Null for the admin token. */
  key_id: z.string().nullable(),
  caller: z.string(),
  calls: z.int(),
  last_at: timestamp,
  reason: blindAccessSchema,
  /** The reason in words, and what to change. */
  advice: localizable,
});

export const feedbackSchema = z.object({
  trace_id: text(128),
  /** The call that it is about, for a trace with many tasks. By default it is the latest call. */
  span_id: lenient(z.uuid().toLowerCase()),
  outcome: feedbackOutcomeSchema,
  /** For `wrong_skill`: the skill that should have been called. */
  expect_skill: text(256).nullish(),
  /** For `wrong_skill`: the skill that should not have been. By default it is the last one called, `expect_skill` aside. */
  skill: text(256).nullish(),
});

export const MAX_EXECUTIONS = 5000;

/** An external call: one that did not go through SkillOps. */
export const executionSchema = z.object({
  trace_id: text(128),
  skill: text(256),
  started_at: timestamp,
  latency_ms: z.number().min(0).max(86_400_000),
  ok: z.boolean(),
  error_code: text(64).nullish(),
  /** What the model was told about the error. */
  hint: z.string().nullish(),
  fallback: z.boolean().nullish(),
  version: text(64).nullish(),
  /** The rollout that chose `version` for this subject. Its guard then counts the call. */
  rollout_id: text(64).nullish(),
  /** A row with an id that has been seen for its skill is ignored. */
  id: z.union([text(256), z.int()]).nullish(),
  user: userSchema,
  subject: text(256).nullish(),
  query: z.string().nullish(),
  input: z.unknown().optional(),
  output: z.unknown().optional(),
});

export const importedSchema = z.object({
  accepted: z.int(),
  duplicates: z.int(),
  /** `index` counts from 0. */
  rejected: z.array(z.object({ index: z.int(), message: localizable })),
  warnings,
});

/** For each team, and for the keys that have none. */
export const MAX_SEEN_TOOLS = 500;

/** A tool that an agent's OpenTelemetry spans name, and that is not registered. */
export const seenToolSchema = z.object({
  name: z.string(),
  /** The team of the key that reported it. */
  team: z.string().nullable(),
  /** '' if no span described it. */
  description: z.string(),
  parameters: jsonObject.nullable(),
  /** No span held its schema, so `parameters` has only the names and types of one call's arguments. */
  inferred: z.boolean(),
  /** The name of the key that reported it last. */
  caller: z.string(),
  last_at: timestamp,
});

export type SeenTool = z.infer<typeof seenToolSchema>;
export type Execution = z.infer<typeof executionSchema>;
export type ImportedExecutions = z.infer<typeof importedSchema>;
export type CallerSummary = z.infer<typeof callerSchema>;
export type McpAccess = z.infer<typeof mcpAccessSchema>;
export type KeyContext = z.infer<typeof keyContextSchema>;
export type StableOnlyCaller = z.infer<typeof stableOnlyCallerSchema>;
export type Feedback = z.infer<typeof feedbackSchema>;
export type CallSource = z.infer<typeof sourceSchema>;
export type SpanSummary = z.infer<typeof spanSummarySchema>;
export type Span = z.infer<typeof spanSchema>;
export type PlanOutcome = z.infer<typeof planOutcomeSchema>;
export type Trace = z.infer<typeof traceSchema>;
export type CallFilter = z.infer<typeof callFilterSchema>;
export type CutOff = z.infer<typeof cutOffSchema>;
export type Volume = z.infer<typeof volumeSchema>;
export type Activity = z.infer<typeof activitySchema>;
