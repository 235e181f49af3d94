import { isProvenBetter } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import type { Digest } from '@/lib/domain/skill/digest';
import type { Row } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { editsOf, type TrackedEdit } from './edits';
import type { Removal, RolloutStatus, Story, StoryAction, StoryState } from './schema';
import type { ServingEvent } from './timeline';

type VersionRef = Pick<Row.Version, 'id' | 'version'>;
type RolloutRow = Pick<Row.Rollout, 'id' | 'percent' | 'status' | 'tally'> & { version: VersionRef };

/** Everything that one story is made from. */
export interface StoryFacts {
  proposal: Omit<Row.Proposal, 'outline' | 'source'> & {
    review: Pick<Row.Review, 'verdict'>;
    version: VersionRef;
    base: VersionRef | null;
  };
  skill: Pick<Row.Skill, 'earlier' | 'stage'> & { stable: VersionRef | null };
  running: RolloutRow | undefined;
  /** The last rollout of the proposal's own version. */
  lastRollout: RolloutRow | undefined;
  revisedBy: string | undefined;
  /** The ids of the versions that were approved and released later, as its revisions or as this very version. */
  approvedSince: string[];
  /** True if the change may have ended badly and nobody has dealt with it. */
  isUnresolved: boolean;
  /** The digests of the skill's versions, by number. */
  digests: ReadonlyMap<string, Digest>;
  timeline: ServingEvent[];
}

const ENDED_BADLY: StoryState[] = ['rejected_but_serving', 'withdrawn_by_guard', 'rolled_back'];

/**
 * Whether releasing a proposal over `current` would undo nothing that its reviewers were not shown. `current` is the id
 * of the version that is rolling out, or else of the stable one.
 */
export function canReleaseOver(
  { baseId, replaces }: Pick<Row.Proposal, 'baseId' | 'replaces'>,
  current: string | null | undefined,
): boolean {
  return [baseId ?? '', ...replaces].includes(current ?? '');
}

/** A released change's edits that are not in the stable version, and whether any others are. */
export function editsOutsideStable({ proposal, skill, digests }: StoryFacts): {
  outside: TrackedEdit[];
  isLive: boolean;
} {
  const [base = {}, own = {}, stable] = [proposal.base, proposal.version, skill.stable].map((of) =>
    digests.get(of?.version ?? ''),
  );
  const edits = editsOf(base, own);
  const outside = edits.filter(({ isIn }) => !(stable && isIn(stable)));
  return { outside, isLive: outside.length < edits.length };
}

/**
 * The event at which an edit stopped serving, if it has. Once an edit has been replaced, only a rollback brings it
 * back: a later release that sets the same value is another change, with a story of its own.
 */
function removedAt({ proposal, timeline, digests }: StoryFacts, { isIn }: TrackedEdit): ServingEvent | undefined {
  const isRelease = ({ removal }: ServingEvent): boolean => removal.how === 'replaced';
  const start = timeline.findLastIndex(
    (event) => isRelease(event) && event.removal.version === proposal.version.version,
  );
  let removed: ServingEvent | undefined;
  for (const event of timeline.slice(start + 1)) {
    if (!event.serving.flatMap((version) => digests.get(version) ?? []).some(isIn)) removed ??= event;
    else if (removed && isRelease(removed) && isRelease(event)) break;
    else removed = undefined;
  }
  return removed;
}

type StoryOutcome = Pick<Story, 'state' | 'serving_version' | 'removals'>;

function outcomeOf(facts: StoryFacts): StoryOutcome {
  const { proposal, skill, running } = facts;
  const { verdict } = proposal.review;
  const unreleased = (state: StoryState): StoryOutcome => ({ state, serving_version: null, removals: [] });
  if (proposal.state === 'superseded') return unreleased('superseded');
  if (proposal.state === 'pending') return unreleased(verdict === 'open' ? 'proposed' : (verdict as StoryState));

  const { outside, isLive } = editsOutsideStable(facts);
  const byEvent = groupBy(outside, (edit) => removedAt(facts, edit));
  const removals = facts.timeline.toReversed().flatMap((event): Removal | [] => {
    const edits = byEvent.get(event)?.map(({ edit }) => edit);
    return edits ? { ...event.removal, edits } : [];
  });
  const isRollingOut = running && (byEvent.has(undefined) || running.version.id === proposal.versionId);
  const serving = isRollingOut ? running.version : isLive ? skill.stable : null;
  const undone = removals.find(({ how }) => how !== 'replaced')?.how;
  const isApproved = facts.approvedSince.some((id) => id === proposal.versionId || serving?.id !== proposal.versionId);
  const inService =
    verdict === 'rejected' && !isApproved ? 'rejected_but_serving' : isRollingOut ? 'rolling_out' : 'live';
  return { state: undone ?? (serving ? inService : 'replaced'), serving_version: serving?.version ?? null, removals };
}

function actionsOf(
  { proposal, skill, running, revisedBy }: StoryFacts,
  { state, removals }: StoryOutcome,
): StoryAction[] {
  const current = (running?.version ?? skill.stable)?.id;
  const fits = canReleaseOver(proposal, current);
  const { verdict } = proposal.review;
  const again: StoryAction = fits && verdict === 'approved' ? 'release_again' : 'propose_again';
  const mayRollBack = current === proposal.versionId && (running || skill.earlier.length);
  const actions: Record<StoryState, StoryAction[]> = {
    proposed: [fits ? 'review' : 'rebase', 'revise'],
    approved: [fits ? 'release' : 'rebase', 'revise'],
    rolling_out: running?.version.id === proposal.versionId ? ['revise'] : [],
    live: removals.length ? ['propose_again'] : [],
    rejected_but_serving: mayRollBack ? ['roll_back', 'revise'] : ['revise'],
    withdrawn_by_guard: ['revise', again],
    rolled_back: ['revise', again],
    replaced: ['propose_again'],
    rejected: ['revise'],
    withdrawn: ['revise'],
    superseded: [],
  };
  const isWaiting = state === 'proposed' || state === 'approved';
  const isAlreadyDone = (action: StoryAction): boolean =>
    Boolean(revisedBy) && !isWaiting && (action === 'revise' || action === 'propose_again');
  return skill.stage === 'archived' ? [] : actions[state].filter((action) => !isAlreadyDone(action));
}

/** The one place that decides what has become of a change. */
export function storyOf(facts: StoryFacts): Story {
  const { proposal, running, lastRollout } = facts;
  const { dismissedAt, dismissedBy, review } = proposal;
  const outcome = outcomeOf(facts);
  const latest = running?.version.version === outcome.serving_version ? running : lastRollout;
  const rollout = proposal.state === 'released' ? latest : undefined;
  // Rolling a rejected change back is how a person deals with it.
  const isFixed = review.verdict === 'rejected' && outcome.state !== 'rejected_but_serving';
  const needs_person = ENDED_BADLY.includes(outcome.state) && facts.isUnresolved && !isFixed;
  return {
    review_id: proposal.reviewId,
    skill: proposal.skillName,
    version: proposal.version.version,
    ...outcome,
    verdict: review.verdict as Story['verdict'],
    rollout: rollout ? { id: rollout.id, percent: rollout.percent, status: rollout.status as RolloutStatus } : null,
    proven_better: rollout ? isProvenBetter(rollout.tally as Tally, rollout.status) : false,
    revised_by: facts.revisedBy ?? null,
    dismissed: dismissedAt && { at: dismissedAt.toISOString(), by: dismissedBy ?? '' },
    needs_person,
    actions: [...actionsOf(facts, outcome), ...(needs_person ? ['dismiss' as const] : [])],
  };
}
