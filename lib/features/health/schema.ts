import { z } from 'zod';
import { timestamp } from '@/lib/core/fields';
import { auditEventSchema } from '@/lib/features/audit/schema';

const figuresSchema = z.object({
  calls: z.int(),
  /** Failed, or answered by a fallback. */
  failures: z.int(),
  p50_ms: z.number().nullable(),
  p95_ms: z.number().nullable(),
  errors: z.record(z.string(), z.int()),
});

const rankedSchema = z.array(z.object({ skill: z.string(), calls: z.int(), failures: z.int(), mean_ms: z.number() }));

export const dashboardSchema = z.object({
  /** The range that was asked for, widened to whole steps. */
  from: timestamp,
  to: timestamp,
  step_seconds: z.int(),
  total: figuresSchema,
  /** Only steps with calls. For one skill there is a point for each version; otherwise `version` is ''. */
  points: z.array(figuresSchema.extend({ start: timestamp, version: z.string() })),
  /** For one skill: its releases and switches. */
  events: z.array(auditEventSchema),
  busiest: rankedSchema,
  slowest: rankedSchema,
  most_failing: rankedSchema,
  has_sample: z.boolean(),
});

export const incidentSchema = z.object({ skill: z.string(), since: timestamp });

export type Figures = z.infer<typeof figuresSchema>;
export type Dashboard = z.infer<typeof dashboardSchema>;
export type Incident = z.infer<typeof incidentSchema>;
