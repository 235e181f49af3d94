import { z } from 'zod';
import { text } from '@/lib/util/zod-fields';

export const errorCodeSchema = z.enum([
  'SKILL_NOT_FOUND',
  'SKILL_DISABLED',
  'INVALID_PARAMS',
  'RULE_DENIED',
  'VALIDATE_FAILED',
  'VALIDATE_EXCEPTION',
  'EXECUTION_FAILED',
  'EXTERNAL_TIMEOUT',
  'NETWORK_UNAVAILABLE',
  'TIMEOUT_FALLBACK_FAILED',
  'INVALID_RESULT',
  'RESOURCE_LIMIT',
  'CIRCUIT_OPEN',
  'OVERLOADED',
  'IDEMPOTENCY_CONFLICT',
  'OUTCOME_UNKNOWN',
  'CANCELLED',
  'INPUT_REQUIRED',
  'ACCOUNT_REQUIRED',
  'RUNS_ELSEWHERE',
  'APPROVAL_PENDING',
  'APPROVAL_DENIED',
  'APPROVAL_EXPIRED',
  'APPROVAL_REQUIRED',
]);

export const MAX_QUERY = 2000;
export const querySchema = z.string().trim().pipe(text(MAX_QUERY));

/** The first release ignored these fields, so a value that does not fit gets a warning, and not a refusal. */
export const LENIENT_FIELDS = ['user', 'query', 'span_id'];
export const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().catch(undefined);
export const userSchema = lenient(z.union([text(256), z.int().transform(String)]));

export const executeRequestSchema = z.object({
  skill: text(256),
  input: z.unknown().optional(),
  trace_id: text(128).nullish(),
  subject: text(256).nullish(),
  user: userSchema,
  query: lenient(querySchema),
  timeout_ms: z.int().min(1).max(3_600_000).nullish(),
  idempotency_key: text(256).nullish(),
  dry_run: z.boolean().nullish(),
  version: text(64).nullish(),
});

export const callErrorSchema = z.object({
  code: errorCodeSchema,
  message: z.string(),
  retryable: z.boolean(),
  hint: z.string().nullable(),
  /** For `OVERLOADED`: how long to wait before calling again. REST also sends it as `Retry-After`. */
  retry_after_seconds: z.int().optional(),
  /** The handler's own code, or what made an outcome unknown. */
  reason: z.string().optional(),
  /** An HTTP service or an MCP server refused this call's arguments, or its end user. The skill itself is not at fault. */
  caller_error: z.literal(true).optional(),
  /** For `INVALID_PARAMS` and `INVALID_RESULT`: every fault, with its path. */
  faults: z.array(z.object({ path: z.string(), message: z.string() })).optional(),
});

export const envelopeSchema = z.object({
  ok: z.boolean(),
  skill: z.string(),
  version: z.string().nullable(),
  trace_id: z.string(),
  /** This call's span in the trace. */
  span_id: z.string(),
  latency_ms: z.number(),
  data: z.unknown(),
  fallback: z.boolean(),
  replayed: z.boolean(),
  error: callErrorSchema.nullable(),
  /** Set if the call waits for a person, or has waited. */
  approval_id: z.string().optional(),
  /** For a dry run: a real call would wait for a person. */
  approval_required: z.literal(true).optional(),
  dry_run: z.literal(true).optional(),
  /** Arguments that were repaired and results that were changed to stay valid JSON. */
  warnings: z.array(z.string()).optional(),
});

export const openBreakerSchema = z.object({ skill: z.string(), version: z.string(), since: z.string() });

export type OpenBreaker = z.infer<typeof openBreakerSchema>;
export type ErrorCode = z.infer<typeof errorCodeSchema>;
export type ExecuteRequest = z.infer<typeof executeRequestSchema>;
export type CallError = z.infer<typeof callErrorSchema>;
export type Envelope = z.infer<typeof envelopeSchema>;
