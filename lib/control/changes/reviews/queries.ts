import { authorshipOf } from '@/lib/control/changes/proposals';
import { type Origin, outlineSchema, type Requirement } from '@/lib/control/changes/proposals/schema';
import { canReleaseOver, storiesOf } from '@/lib/control/changes/stories';
import { byUrgency, type Story } from '@/lib/control/changes/stories/schema';
import { missingServers, type RegistryContext, untestedVersions } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
import { maskAddress } from '@/lib/domain/skill/credentials';
import type { ActorContext } from '@/lib/platform/context';
import type { Prisma, Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageById } from '@/lib/util/pagination';
import { ownersOf, pendingDefinitions, unsharedIn } from './owners';
import { commentSchema, type Inbox, type Proposal, type Review, type ReviewSummary } from './schema';

export interface ReviewContext extends RegistryContext {
  settings: { reviewRequires: Requirement[] };
}

const ID_AND_NUMBER = { select: { id: true, version: true } } as const;
const WITH_PROPOSALS = {
  proposals: {
    omit: { source: true },
    include: {
      base: ID_AND_NUMBER,
      version: { select: { version: true, skill: { select: { team: true, stable: ID_AND_NUMBER } } } },
    },
    orderBy: { skillName: 'asc' },
  },
} satisfies Prisma.ReviewInclude;
type ReviewRow = Prisma.ReviewGetPayload<{ include: typeof WITH_PROPOSALS }>;

const OPEN = { verdict: 'open', proposals: { some: { state: { not: 'superseded' } } } };
const APPROVED = { verdict: 'approved', proposals: { some: { state: 'pending' } } };
const INBOXES: Record<Inbox, Prisma.ReviewWhereInput> = {
  open: OPEN,
  approved: APPROVED,
  closed: { NOT: [OPEN, APPROVED] },
};

export async function findReview(db: Transaction, id: string): Promise<ReviewRow> {
  const review = await db.review.findUnique({ where: { id }, include: WITH_PROPOSALS });
  if (!review) throw new Refusal('not_found', msg('review.not_found'));
  return review;
}

function statusOf({ verdict, proposals }: ReviewRow): Review['status'] {
  if (verdict === 'rejected' || verdict === 'withdrawn') return verdict;
  if (proposals.every(({ state }) => state === 'superseded')) return 'superseded';
  if (verdict === 'open') return verdict;
  return proposals.some(({ state }) => state === 'pending') ? 'approved' : 'released';
}

async function summariesOf(db: Transaction, rows: ReviewRow[], requires: Requirement[]): Promise<ReviewSummary[]> {
  const covered = requires.includes('evals') ? await db.evalCase.groupBy({ by: ['expectSkill'] }) : [];
  const hasCases = new Set(covered.map(({ expectSkill }) => expectSkill));
  const versionIds = rows.flatMap(({ proposals }) => proposals.map(({ versionId }) => versionId));
  const untested = requires.includes('tests') ? await untestedVersions(db, versionIds) : new Set();
  const found = await storiesOf(db, { reviewId: { in: rows.map(({ id }) => id) } });
  const stories = new Map(found.map((story) => [`${story.review_id} ${story.skill}`, story]));
  const rolling = await db.version.findMany({
    where: { rollouts: { some: { status: 'running' } } },
    select: { ...ID_AND_NUMBER.select, skillName: true },
  });
  const candidates = new Map(rolling.map((version) => [version.skillName, version]));
  const summaries: ReviewSummary[] = [];
  for (const row of rows) {
    const changes = await mapInSlices(row.proposals, (proposal): Proposal => {
      const { skillName, state, base, version, outline } = proposal;
      const { lacks, ...known } = outlineSchema.parse(outline);
      const lacking = [...lacks, !hasCases.has(skillName) && 'evals', untested.has(proposal.versionId) && 'tests'];
      const current = candidates.get(skillName) ?? version.skill.stable;
      return {
        ...known,
        // Format 1 stored a URL here as it was typed.
        risks: known.risks.map(({ kind, value }) => ({
          kind,
          value: kind === 'remote' ? maskAddress({ url: value }).url : value,
        })),
        skill: skillName,
        team: version.skill.team,
        version: version.version,
        base_version: base?.version ?? null,
        stable_version: version.skill.stable?.version ?? null,
        current_version: current?.version ?? null,
        state: state as Proposal['state'],
        story: stories.get(`${row.id} ${skillName}`) as Story,
        stale: state === 'pending' && !canReleaseOver(proposal, current?.id),
        unmet: requires.filter((needed) => lacking.includes(needed)),
      };
    });
    const { skill = '', version = '' } = changes[0] ?? {};
    const { id, note, proposedBy, createdAt } = row;
    summaries.push({
      id,
      status: statusOf(row),
      story: changes.map(({ story }) => story).sort(byUrgency)[0] as Story,
      origin: row.origin as Origin,
      note,
      proposed_by: proposedBy,
      created_at: createdAt.toISOString(),
      skill,
      version,
      changes,
      affected_teams: (row.affectedTeams as string[] | null) ?? [],
    });
  }
  return summaries;
}

export async function getReview(context: Omit<ReviewContext, 'db'> & { db: Transaction }, id: string): Promise<Review> {
  const { db, actor, catalogue, settings } = context;
  const row = await findReview(db, id);
  const { thread, createdAt, authors } = row;
  const [summary] = (await summariesOf(db, [row], settings.reviewRequires)) as [ReviewSummary];
  const comments = await db.comment.findMany({ where: { thread }, orderBy: { id: 'asc' } });
  const later = await db.review.findFirst({
    where: { thread, createdAt: { gt: createdAt } },
    orderBy: { createdAt: 'desc' },
  });
  const owners = ownersOf(summary);
  const { own, othersCould } = await authorshipOf(db, actor, authors, owners);
  const pending = catalogue.teams.length ? await pendingDefinitions(db, id) : [];
  return {
    ...summary,
    comments: comments.map((comment) => commentSchema.parse({ ...comment, at: comment.at.toISOString() })),
    missing_servers: await missingServers(db, { proposals: { some: { reviewId: id, state: 'pending' } } }),
    unshared: unsharedIn(catalogue, pending),
    may_decide: owners.every((owner) => authorize(actor, 'operate', owner)),
    revised_by: later?.id ?? null,
    estimate: row.estimate as Review['estimate'],
    own,
    needs_another: own && othersCould,
  };
}

/** A team's reviews are those of its skills, and those that would take its queries. */
const ofTeam = (teams?: string | string[]): Prisma.ReviewWhereInput =>
  teams
    ? {
        OR: [teams]
          .flat()
          .flatMap((team) => [
            { proposals: { some: { version: { skill: { team } } } } },
            { affectedTeams: { array_contains: [team] } },
          ]),
      }
    : {};

export async function listReviews(
  { db, settings }: ReviewContext,
  { inbox, skill, team, ...page }: PageQuery & { inbox?: Inbox; skill?: string; team?: string },
): Promise<Page<ReviewSummary>> {
  const { items: rows, next_cursor } = await pageById(page, (window) =>
    db.review.findMany({
      where: {
        AND: [inbox ? INBOXES[inbox] : {}, skill ? { proposals: { some: { skillName: skill } } } : {}, ofTeam(team)],
      },
      include: WITH_PROPOSALS,
      orderBy: [{ createdAt: 'desc' }, { id: 'asc' }],
      ...window,
    }),
  );
  return { items: await summariesOf(db, rows, settings.reviewRequires), next_cursor };
}

export async function countReviews(
  { db }: ActorContext,
  { team }: { team?: string | string[] },
): Promise<{ open: number; approved: number }> {
  const count = (inbox: Prisma.ReviewWhereInput) => db.review.count({ where: { AND: [inbox, ofTeam(team)] } });
  return { open: await count(OPEN), approved: await count(APPROVED) };
}
