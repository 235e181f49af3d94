import { z } from 'zod';
import { keySchema } from '@/lib/control/access/keys/schema';
import { verdictSchema } from '@/lib/control/changes/rollouts/schema';
import { storySchema } from '@/lib/control/changes/stories/schema';
import { switchRequestSchema } from '@/lib/control/registry/schema';
import { teamNameSchema } from '@/lib/domain/access/team';
import { openBreakerSchema } from '@/lib/domain/call/schema';
import { failingTaskSchema } from '@/lib/domain/tasks';
import { unknownCallSchema } from '@/lib/gateway/idempotency/schema';
import { flowRunSchema } from '@/lib/gateway/runtimes/flow/schema';
import { incidentSchema } from '@/lib/observe/health/schema';

export const ITEMS_PER_GROUP = 20;

/** `count` covers all, and `items` holds the first of them. */
const listed = <Kind extends string, Item extends z.ZodType>(kind: Kind, item: Item) =>
  z.object({ kind: z.literal(kind), count: z.int(), items: z.array(item) });
/** For what has an inbox of its own. */
const counted = <Kind extends string>(kind: Kind) => z.object({ kind: z.literal(kind), count: z.int() });

const rolloutSchema = z.object({
  id: z.string(),
  skill: z.string(),
  version: z.string(),
  percent: z.int(),
  verdict: verdictSchema,
});

/** From the most urgent to the least: what hurts calls now, what soon will, and then what only waits. */
const groupSchema = z.discriminatedUnion('kind', [
  listed('incidents', incidentSchema),
  listed('open_breakers', openBreakerSchema),
  listed('failing_tasks', failingTaskSchema),
  listed('stuck_runs', flowRunSchema),
  listed('unknown_calls', unknownCallSchema),
  counted('held_calls'),
  listed('troubled_rollouts', rolloutSchema),
  listed('failed_changes', storySchema),
  listed('missing_secrets', z.object({ name: z.string(), team: z.string().nullable(), skill_count: z.int() })),
  listed('mcp_servers', z.object({ name: z.string(), cause: z.enum(['no_account', 'account_expired', 'problems']) })),
  listed('expiring_keys', keySchema),
  counted('load_errors'),
  listed('switch_requests', switchRequestSchema),
  listed('ready_rollouts', rolloutSchema),
  counted('approved_reviews'),
  counted('open_reviews'),
  counted('misses'),
  listed('running_rollouts', rolloutSchema),
]);

export const ATTENTION_KINDS = groupSchema.options.map(({ shape }) => shape.kind.value);

export const attentionQuerySchema = z.object({
  /** Without it: the caller's own teams, or everything for an operator of the install and for someone in no team. */
  team: teamNameSchema.optional(),
  /** Reads only these kinds, separated by commas. */
  only: z
    .string()
    .transform((kinds) => kinds.split(','))
    .pipe(z.array(z.enum(ATTENTION_KINDS)))
    .optional(),
});

export const attentionSchema = z.object({
  /** The teams that it covers; null for the whole install. */
  teams: z.array(z.string()).nullable(),
  /** A kind with nothing waiting is left out. */
  groups: z.array(groupSchema),
  /** The misses are still being counted, so their group is missing or old. Ask again in a moment. */
  counting: z.boolean(),
});

export type AttentionGroup = z.infer<typeof groupSchema>;
export type AttentionKind = AttentionGroup['kind'];
export type AttentionQuery = z.infer<typeof attentionQuerySchema>;
export type Attention = z.infer<typeof attentionSchema>;
