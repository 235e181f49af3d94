import { z } from 'zod';
import { querySchema, userSchema } from '@/lib/domain/call/schema';
import { TOOL_FORMATS } from '@/lib/domain/skill/providers';
import { jsonObject } from '@/lib/util/json';
import { localizable, text, timestamp } from '@/lib/util/zod-fields';

const filterSchema = z.object({
  /** A skill needs any one of them. */
  tags: z.array(text(256)).max(100).nullish(),
  group: text(256).nullish(),
});

export const toolFormatSchema = z.enum(TOOL_FORMATS);

/** By tool: the skill's own name for each parameter that is listed under an alias. */
export const parameterNamesSchema = z.record(z.string(), z.record(z.string(), z.string())).optional();

export const routeRequestSchema = filterSchema.extend({
  query: querySchema,
  top_k: z.int().min(1).max(100).nullish(),
  subject: text(256).nullish(),
  user: userSchema,
  trace_id: text(128).nullish(),
  /** Adds the candidates as `tools`, in this provider's form. */
  format: toolFormatSchema.nullish(),
});

export const methodSchema = z.object({
  method: z.enum(['lexical', 'hybrid']),
  /** Why embeddings are set up and were not used. */
  degraded: localizable.nullable(),
});

/** Each from 0 to 1. `penalty` is the share of the score that non-triggers and "not for" clauses took. */
const partsSchema = z.object({ lexical: z.number(), meaning: z.number().nullable(), penalty: z.number() });

const candidateSchema = z.object({
  name: z.string(),
  version: z.string(),
  score: z.number(),
  /** The least score at which this skill fits. */
  threshold: z.number(),
  explanation: partsSchema.extend({
    /** The query's words that each field holds. */
    matched: z.partialRecord(z.enum(['name', 'description', 'triggers', 'parameters']), z.array(z.string())),
  }),
});

/** What a trace keeps of a routing. */
export const routingSchema = methodSchema.extend({
  candidates: z.array(candidateSchema),
  /** The first candidate, or null if it falls short of its threshold. */
  decision: z.string().nullable(),
});

export const routedSchema = routingSchema.extend({
  trace_id: z.string(),
  tools: z.array(jsonObject).optional(),
  parameter_names: parameterNamesSchema,
});

/** One text that agents routed lately, and how it went the last time. */
export const recentQuerySchema = filterSchema.extend({
  query: z.string(),
  count: z.int(),
  /** Each of those times, the latest first. */
  routings: z.array(z.object({ trace_id: z.string(), at: timestamp })),
  last_at: timestamp,
  trace_id: z.string(),
  decision: z.string().nullable(),
  nearest: z.string().nullable(),
  /** The shadow skill that would have won. */
  shadow: z.string().nullable(),
});

export const neighbourSchema = z.object({
  name: z.string(),
  score: z.number(),
  takes: z.array(z.string()),
  /** The parameters that the two skills share, if those are nearly all that they have. */
  same_parameters: z.array(z.string()),
});

export type RoutingFilter = z.infer<typeof filterSchema>;
export type RouteRequest = z.infer<typeof routeRequestSchema>;
export type RoutingMethod = z.infer<typeof methodSchema>;
export type ScoreParts = z.infer<typeof partsSchema>;
export type Candidate = z.infer<typeof candidateSchema>;
export type Routing = z.infer<typeof routingSchema>;
export type RouteResponse = z.infer<typeof routedSchema>;
export type RecentQuery = z.infer<typeof recentQuerySchema>;
export type Neighbour = z.infer<typeof neighbourSchema>;
