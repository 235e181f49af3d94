import { storeVersions } from '@/lib/control/registry';
import { teamsWhere } from '@/lib/domain/access/authorize';
import type { Estimate } from '@/lib/domain/routing/estimate';
import { PENDING_PROPOSALS } from '@/lib/gateway';
import type { Change } from '@/lib/platform/change';
import type { Prisma } from '@/lib/platform/db';
import { newId } from '@/lib/util/ids';
import { personIdOf, reviewsOpenedBy } from './authors';
import type { VersionPlan } from './plan';
import type { Origin } from './schema';

/** Whoever proposes to another team must not close that team's own reviews. */
async function mayBeClosedBy(
  { tx, actor }: Change,
  where: Prisma.ProposalWhereInput,
): Promise<Prisma.ProposalWhereInput> {
  const teams = teamsWhere(actor, 'test');
  if (!teams) return {};
  const pending = await tx.proposal.findMany({
    where: { AND: [PENDING_PROPOSALS, where] },
    select: { skillName: true },
  });
  const opened = await reviewsOpenedBy(
    tx,
    actor,
    pending.map(({ skillName }) => skillName),
  );
  return { OR: [{ version: { skill: { team: { in: teams } } } }, { reviewId: { in: opened } }] };
}

/** Closes the pending proposals that match `where`, because a newer proposal takes their place. */
export async function supersede(work: Change, where: Prisma.ProposalWhereInput): Promise<void> {
  const { tx, record } = work;
  const superseded = await tx.proposal.updateManyAndReturn({
    where: { AND: [PENDING_PROPOSALS, where, await mayBeClosedBy(work, where)] },
    data: { state: 'superseded' },
    select: { skillName: true, reviewId: true, version: { select: { version: true } } },
  });
  for (const { skillName, reviewId, version } of superseded)
    record('review.superseded', skillName, { after: { ...version, review_id: reviewId } });
}

interface NewReview {
  origin: Origin;
  note?: string | null;
  /** For learnt examples: their gain by cross-validation. */
  estimate?: Estimate | null;
  /** For a rebase: who proposed the change. The actor only brings it up to date, and does not become an author. */
  rebasedFor?: string;
}

/** Opens one review of these versions, and returns its id. */
export async function openReview(
  work: Change,
  { origin, note, estimate, rebasedFor }: NewReview,
  plans: VersionPlan[],
): Promise<string> {
  const { tx, at, actor, record } = work;
  const id = newId('rev');
  const thread = plans.find(({ revises }) => revises)?.revises?.thread ?? id;
  const rebase = rebasedFor !== undefined;
  const authors = new Set(plans.flatMap(({ revises }) => revises?.authors ?? []));
  const person = personIdOf(actor);
  if (person !== null && !rebase) authors.add(person);
  await storeVersions(work, plans);
  await tx.review.create({
    data: {
      id,
      thread,
      origin,
      note,
      estimate: estimate ?? undefined,
      authors: [...authors],
      proposedBy: rebasedFor ?? actor.name,
      createdAt: at,
    },
  });
  const rows = plans.map(({ name, version, base, replaces, outline, source }) => ({
    skill: name,
    version_id: version.id,
    base_id: base?.id,
    replaces,
    outline,
    source,
  }));
  await tx.$executeRaw`
    INSERT INTO proposals (review_id, skill, version_id, base_id, replaces, outline, source)
    SELECT ${id}::text, * FROM json_to_recordset(${JSON.stringify(rows)}::text::json)
      AS given (skill text, version_id text, base_id text, replaces text[], outline jsonb, source jsonb)`;
  await tx.comment.create({
    data: { thread, at, author: actor.name, kind: 'proposed', text: rebase ? null : note, rebase },
  });
  const audit = { review_id: id, origin, reason: note ?? undefined, rebased: rebase || undefined };
  for (const { name, version, base } of plans)
    record('review.opened', name, {
      before: { version: base?.version ?? null },
      after: { version: version.number, ...audit },
    });
  return id;
}
