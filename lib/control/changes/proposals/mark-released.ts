import { canReleaseOver } from '@/lib/control/changes/stories';
import type { Change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';

/** `current` is the version that is rolling out, or else the stable one. */
interface VersionToRelease extends Record<'stable' | 'current', Pick<Row.Version, 'id' | 'version'> | null> {
  version: Pick<Row.Version, 'id' | 'version' | 'skillName' | 'stableAt'>;
}

type MarkOptions = { emergency?: boolean; reason?: string; review_id?: string };
type ReviewedProposal = Omit<Row.Proposal, 'outline' | 'source'> & { review: Pick<Row.Review, 'verdict' | 'thread'> };

/** The one of a version's proposals, newest first, that allows its release. Null if the version needs none. */
function chooseProposal(
  { version, current }: VersionToRelease,
  proposals: ReviewedProposal[],
  { emergency, review_id }: MarkOptions,
): ReviewedProposal | null {
  const having = (verdict: string) => proposals.filter(({ review }) => review.verdict === verdict);
  const isUnreviewed = !having('approved').length && proposals.some(({ state }) => state === 'released');
  const usable = [...having('approved'), ...(emergency ? having('open') : [])];
  const chosen = usable.find(
    (one) => (current?.id === version.id && one.state === 'released') || canReleaseOver(one, current?.id),
  );
  if (chosen) return chosen;
  // Going back to a version that has been stable is a choice to undo what came after it.
  if (version.stableAt && !isUnreviewed && !review_id) return null;
  const release = msg('release.version_of', { version: version.version, name: version.skillName });
  if (!usable.length) throw new Refusal('conflict', msg('release.no_approved_review', { release }));
  const serving = current?.version ?? msg('release.no_version');
  throw new Refusal('stable_moved', msg('release.outdated_base', { release, serving }));
}

/**
 * Refuses a version that is not approved, or that would undo a change which its reviewers were not shown. Otherwise
 * marks their proposals released, and returns fields for the audit events, by version id. With `review_id`, only that
 * review counts.
 */
export async function markReleased(
  { tx, at, actor }: Change,
  releases: VersionToRelease[],
  options: MarkOptions,
): Promise<Map<string, JsonObject>> {
  if (!releases.length) return new Map();
  const ids = releases.map(({ version }) => version.id);
  const found = await tx.proposal.findMany({
    where: { versionId: { in: ids }, reviewId: options.review_id, state: { not: 'superseded' } },
    omit: { outline: true, source: true },
    include: { review: { select: { verdict: true, thread: true } } },
    orderBy: { review: { createdAt: 'desc' } },
  });
  const proposalsOf = groupBy(found, ({ versionId }) => versionId);
  const chosen = releases.flatMap((one) => {
    const proposal = chooseProposal(one, proposalsOf.get(one.version.id) ?? [], options);
    if (!proposal) return [];
    // After a rollback to the stable version, this proposal may be released again.
    return { ...proposal, replaces: canReleaseOver(proposal, one.stable?.id) ? [] : [one.stable?.id ?? ''] };
  });
  const rows = chosen.map(({ reviewId, skillName, replaces }) => ({ review_id: reviewId, skill: skillName, replaces }));
  await tx.$executeRaw`
    UPDATE proposals
    SET state = 'released', dismissed_at = NULL, dismissed_by = NULL, replaces = proposals.replaces || given.replaces
    FROM json_to_recordset(${JSON.stringify(rows)}::text::json) AS given (review_id text, skill text, replaces text[])
    WHERE (proposals.review_id, proposals.skill) = (given.review_id, given.skill)`;

  const audits = new Map<string, JsonObject>();
  const emergencies = new Set<string>();
  for (const { versionId, reviewId, review } of chosen) {
    const isApproved = review.verdict === 'approved';
    audits.set(versionId, { review_id: reviewId, ...(!isApproved && { emergency: true }) });
    if (!isApproved) emergencies.add(review.thread);
  }
  for (const thread of emergencies) {
    const comment = { thread, at, author: actor.name, kind: 'emergency', text: options.reason };
    if (!(await tx.comment.count({ where: comment }))) await tx.comment.create({ data: comment });
  }
  const restored = ids.filter((id) => !audits.has(id));
  if (restored.length)
    await tx.proposal.updateMany({
      where: { versionId: { in: restored } },
      data: { dismissedAt: null, dismissedBy: null },
    });
  return audits;
}
