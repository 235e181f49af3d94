import { z } from 'zod';
import { teamNameSchema } from '@/lib/domain/access/team';
import { routes } from '@/lib/domain/console-routes';
import { formatRate } from '@/lib/domain/metrics/counting';
import { selectionSchema } from '@/lib/domain/rollout/schema';
import type { Translator } from '@/lib/util/translator';
import { text, timestamp } from '@/lib/util/zod-fields';
import { DIMENSIONS, type Dimension } from './dimensions';

export const localeSchema = z.enum(['en', 'zh-CN']);

export const dimensionSchema = z.enum(Object.keys(DIMENSIONS) as Dimension[]);
export const verdictSchema = z.enum(['worse', 'better', 'steady', 'too_few']);

export const reportQuerySchema = z.object({
  /** As `2026-W51`, or `current`, or `last`. */
  week: text(16),
  /** What the rows between `all` and single skills are. */
  by: z.enum(['group', 'owner']).default('group'),
  locale: localeSchema.default('en'),
  /** Counts only the skills that this team has today. */
  team: teamNameSchema.optional(),
});

/** Rates run from 0 to 1, and latencies are milliseconds. */
const value = z.number().nullable();
/** `href` is a page of the console. */
const evidenceSchema = z.object({ text: z.string(), href: z.string().nullable() });

const rowSchema = z.object({
  dimension: dimensionSchema,
  subject: z.string(),
  level: z.enum(['all', 'group', 'owner', 'skill']),
  last_week: value,
  this_week: value,
  change: value,
  /** What this week's figure rests on: calls, or for some dimensions cases, outcomes or hints. */
  calls: z.int(),
  verdict: verdictSchema,
  /** The evidence as one text. */
  note: z.string(),
  evidence: z.array(evidenceSchema),
  /** Recent weeks, ending with this one. */
  trend: z.array(value),
  four_weeks: z.object({ value, calls: z.int() }),
  /** The page of the console that lists what `calls` counts. */
  href: z.string(),
});

/** A change of what decides which queries reach a skill. */
const fixSchema = z.object({
  skill: z.string(),
  version: z.string(),
  /** When it was first proven or became stable in this week. */
  at: timestamp,
  /** What has become of it by now. */
  state: z.enum(['rolling_out', 'released', 'withdrawn', 'rolled_back', 'replaced']),
  proven_better: z.boolean(),
  /** Its rollout's counts; null if it went to everyone at once. */
  selection: selectionSchema.nullable(),
  /** Stable's share of misses minus the candidate's; null if nothing was measured. */
  gain: value,
  note: z.string(),
  sample: z.boolean(),
  /** Null for a fix of the sample traffic, which has no page. */
  href: z.string().nullable(),
});

/** Each figure that is measured offline, and the dimension that measures the same thing in production. */
export const LIVE_DIMENSIONS = {
  selection: 'selection_accuracy',
  model_selection: null,
  model_parameters: null,
  execution: 'execution_success',
  completion: 'business_completion',
} as const satisfies Record<string, Dimension | null>;

/** `count` is what this week's figure rests on: cases, scenarios, calls or outcomes. */
const twoWeeksSchema = z.object({ last_week: value, this_week: value, count: z.int() });

const offlineFigureSchema = z.object({
  figure: z.enum(Object.keys(LIVE_DIMENSIONS) as (keyof typeof LIVE_DIMENSIONS)[]),
  offline: twoWeeksSchema,
  live: twoWeeksSchema,
});

export const reportSchema = z.object({
  week: z.string(),
  team: z.string().nullable(),
  from: timestamp,
  to: timestamp,
  timezone: z.string(),
  /** The end of what was counted: `to`, or now for a week that has not ended. */
  counted_to: timestamp,
  previous_week: z.string(),
  previous_from: timestamp,
  next_week: z.string().nullable(),
  /** The week has begun, and has not ended. */
  so_far: z.boolean(),
  /** When it was last sent to the webhooks. */
  issued_at: timestamp.nullable(),
  has_sample: z.boolean(),
  summary: z.string(),
  rows: z.array(rowSchema),
  offline: z.array(offlineFigureSchema),
  /** Proven fixes first, then by gain. */
  fixes: z.array(fixSchema),
  unused: z.array(z.string()),
  offered_never_called: z.array(z.object({ skill: z.string(), offers: z.int() })),
  without_cases: z.array(z.string()),
  sequences: z.array(z.object({ skills: z.array(z.string()), count: z.int() })),
});

export type { Dimension };
export type TrendVerdict = z.infer<typeof verdictSchema>;
export type ReportQuery = z.infer<typeof reportQuerySchema>;
export type Evidence = z.infer<typeof evidenceSchema>;
export type ReportRow = z.infer<typeof rowSchema>;
export type OfflineFigure = z.infer<typeof offlineFigureSchema>;
export type RoutingFix = z.infer<typeof fixSchema>;
export type WeeklyReport = z.infer<typeof reportSchema>;

/** Whether any eval or scenario was run in the report's two weeks. */
export const hasOfflineRuns = ({ offline }: WeeklyReport): boolean =>
  offline.some(({ offline: { last_week, this_week } }) => last_week !== null || this_week !== null);

export function reportTitle(t: Translator, { week, so_far, team }: WeeklyReport): string {
  const title = t(so_far ? 'report.titleSoFar' : 'report.title', { week });
  return team ? `${title} · ${team}` : title;
}

export const isLatency = (dimension: Dimension): boolean => 'latency' in DIMENSIONS[dimension];

export const isPerfect = (dimension: Dimension, figure: number): boolean =>
  figure === (DIMENSIONS[dimension].showsBad ? 0 : 1);

/** The page that lists the calls behind a row in some range: all of them, or those that went badly. */
export function callsLinkOf(
  { dimension, level, subject }: Pick<ReportRow, 'dimension' | 'level' | 'subject'>,
  { team, ...range }: Parameters<typeof routes.callsInRange>[0] & { team?: string | null },
  which: 'all' | 'bad' = 'all',
): string {
  const { calls } = DIMENSIONS[dimension];
  if (!calls) return routes.routing('evals');
  return routes.callsInRange(range, {
    ...(team && level !== 'skill' && { team }),
    ...(level !== 'all' && { [level]: subject }),
    ...calls.all,
    ...(which === 'bad' && calls.bad),
  });
}

/** A value, or with `signed` a change, as the console and the exports show it. */
export function formatValue(dimension: Dimension, figure: number | null, signed = false): string {
  if (figure === null) return '–';
  if (!isLatency(dimension) && !signed) return formatRate(figure);
  const shown = Number(
    isLatency(dimension) ? figure.toFixed(Math.abs(figure) < 10 ? 1 : 0) : (100 * figure).toFixed(1),
  );
  return `${signed && shown > 0 ? '+' : ''}${shown}${isLatency(dimension) ? ' ms' : ' pt'}`;
}

export const OFFLINE_COLUMNS = ['figure', 'offlineLast', 'offlineThis', 'liveLast', 'liveThis'] as const;

/** The figures of one row of the offline table, such as "92% (n=50)". */
export const offlineCells = ({ offline, live }: OfflineFigure): string[] =>
  [offline, live].flatMap(({ last_week, this_week, count }) => [
    last_week === null ? '–' : formatRate(last_week),
    this_week === null ? '–' : `${formatRate(this_week)} (n=${count})`,
  ]);
