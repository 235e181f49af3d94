import { z } from 'zod';
import { signalCountsSchema } from '@/lib/domain/rollout/schema';
import { timestamp } from '@/lib/util/zod-fields';

/** From the most urgent to the least. A review of several skills shows the first that any of them is in. */
const storyStateSchema = z.enum([
  'rejected_but_serving',
  'withdrawn_by_guard',
  'rolled_back',
  'proposed',
  'approved',
  'rolling_out',
  'live',
  'replaced',
  'rejected',
  'withdrawn',
  'superseded',
]);

export const rolloutStatusSchema = z.enum(['running', 'promoted', 'rolled_back', 'withdrawn', 'replaced']);

const storyActionSchema = z.enum([
  'review',
  'rebase',
  'release',
  'roll_back',
  'revise',
  'release_again',
  'propose_again',
  'dismiss',
]);

/** One thing that a change did: it set a field or the code, or it added or removed one `item` of a list. */
const partEditSchema = z.object({ part: z.string(), item: z.string().optional() });

/** The event that took some of a change's edits out of service. */
const removalSchema = z.object({
  how: storyStateSchema.extract(['withdrawn_by_guard', 'rolled_back', 'replaced']),
  by: z.string(),
  at: timestamp,
  reason: z.string().nullable(),
  /** What the guard had counted of the candidate's calls, if the guard acted. */
  counts: z.object({ calls: z.int(), failures: z.int() }).nullable(),
  /** The signal for which the guard withdrew it, if it had a stable version to compare with. */
  cause: signalCountsSchema.nullable(),
  /** The version that was withdrawn or rolled back, or the one that replaced these edits. */
  version: z.string(),
  review_id: z.string().nullable(),
  rollout_id: z.string().nullable(),
  edits: z.array(partEditSchema),
});

/** What has become of one skill's part in a review. */
export const storySchema = z.object({
  review_id: z.string(),
  skill: z.string(),
  version: z.string(),
  state: storyStateSchema,
  /** The review's verdict. A change that was released in an emergency can serve while that is `open` or `rejected`. */
  verdict: z.enum(['open', 'approved', 'rejected', 'withdrawn']),
  /** The version that serves its edits now. That is a later one if it was built on this one. */
  serving_version: z.string().nullable(),
  /** The rollout that serves its edits now, or else the last rollout of its own version. */
  rollout: z.object({ id: z.string(), percent: z.int(), status: rolloutStatusSchema }).nullable(),
  /** That rollout has proven that agents select the skill better. */
  proven_better: z.boolean(),
  /** Every released edit is either serving or listed here. The latest removal comes first. */
  removals: z.array(removalSchema),
  /** The latest review that revises it. */
  revised_by: z.string().nullable(),
  dismissed: z.object({ by: z.string(), at: timestamp }).nullable(),
  /** It ended badly, and nobody has revised it, released it again or dismissed it. */
  needs_person: z.boolean(),
  /** What can be done next, the most sensible first. */
  actions: z.array(storyActionSchema),
});

export type StoryState = z.infer<typeof storyStateSchema>;
export type RolloutStatus = z.infer<typeof rolloutStatusSchema>;
export type StoryAction = z.infer<typeof storyActionSchema>;
export type PartEdit = z.infer<typeof partEditSchema>;
export type Removal = z.infer<typeof removalSchema>;
export type Story = z.infer<typeof storySchema>;

/** Stories that need a person come first. */
export function byUrgency(a: Story, b: Story): number {
  const rank = ({ state }: Story): number => storyStateSchema.options.indexOf(state);
  return Number(b.needs_person) - Number(a.needs_person) || rank(a) - rank(b);
}
