import { SOURCE_ORIGINS } from '@/lib/control/registry/schema';
import { type Catalogue, PENDING_PROPOSALS } from '@/lib/gateway';
import type { ActorContext } from '@/lib/platform/context';
import { Prisma, type Transaction } from '@/lib/platform/db';
import { groupBy } from '@/lib/util/collections';
import { type Page, singlePage } from '@/lib/util/pagination';
import { digestsOf } from './digests';
import { byUrgency, type Story } from './schema';
import { editsOutsideStable, type StoryFacts, storyOf } from './story';
import { timelinesOf } from './timeline';

const ID_AND_NUMBER = { select: { id: true, version: true } } as const;

type ProposalKey = { reviewId: string; skillName: string };

/**
 * The released proposals that may have ended badly, and that nobody has dealt with. A person deals with one by
 * dismissing it, archiving its skill, revising it, or proposing a change from the folder that it came from.
 */
function findUnresolved(db: Transaction, skills?: string[]): Promise<ProposalKey[]> {
  const among = (column: Prisma.Sql) => (skills ? Prisma.sql`${column} = ANY(${skills}::text[])` : Prisma.sql`true`);
  // A rollout that was replaced can still end badly, as part of the version that replaced it.
  return db.$queryRaw`
    WITH events AS (
      SELECT target, before, at, max(at) FILTER (WHERE action <> 'rollout.replaced') OVER (PARTITION BY target) AS last_bad
      FROM audit_events WHERE action IN ('skill.rolled_back', 'rollout.rolled_back', 'rollout.withdrawn', 'rollout.replaced')
        AND ${among(Prisma.sql`target`)}),
    ended AS (
      SELECT versions.id, max(at) AS at FROM events JOIN versions ON skill = target AND version = before->>'version'
      WHERE at <= last_bad GROUP BY 1)
    SELECT review_id AS "reviewId", proposals.skill AS "skillName"
    FROM proposals JOIN reviews ON reviews.id = review_id JOIN skills ON skills.name = proposals.skill
      LEFT JOIN ended ON ended.id = version_id
    WHERE state = 'released' AND dismissed_at IS NULL AND stage <> 'archived'
      AND ${among(Prisma.sql`proposals.skill`)}
      AND (verdict = 'rejected' OR ended.id IS NOT NULL AND NOT EXISTS (
        SELECT FROM proposals AS next JOIN reviews AS later ON later.id = next.review_id
        WHERE next.skill = proposals.skill AND later.created_at > reviews.created_at
          AND (later.thread = reviews.thread OR later.origin = reviews.origin AND later.origin = ANY (${[...SOURCE_ORIGINS]}::text[]))
          AND (later.created_at > ended.at
            OR proposals.version_id = ANY(next.replaces)
              AND next.state <> 'superseded' AND later.verdict IN ('open', 'approved'))))`;
}

async function factsOf(db: Transaction, where: Prisma.ProposalWhereInput): Promise<StoryFacts[]> {
  const proposals = await db.proposal.findMany({
    where,
    omit: { outline: true, source: true },
    include: { review: true, version: ID_AND_NUMBER, base: ID_AND_NUMBER },
    orderBy: [{ review: { createdAt: 'desc' } }, { skillName: 'asc' }],
  });
  if (!proposals.length) return [];
  const names = [...new Set(proposals.map(({ skillName }) => skillName))];
  const skills = await db.skill.findMany({ where: { name: { in: names } }, include: { stable: ID_AND_NUMBER } });
  const rollouts = await db.rollout.findMany({
    where: { skillName: { in: names }, OR: [{ status: 'running' }, { version: { proposals: { some: where } } }] },
    select: { id: true, skillName: true, percent: true, status: true, tally: true, version: ID_AND_NUMBER },
    orderBy: { startedAt: 'desc' },
  });
  const threads = [...new Set(proposals.map(({ review }) => review.thread))];
  const rejected = proposals.flatMap(({ review, versionId }) => (review.verdict === 'rejected' ? versionId : []));
  const revisions = await db.proposal.findMany({
    where: { skillName: { in: names }, OR: [{ review: { thread: { in: threads } } }, { versionId: { in: rejected } }] },
    select: { skillName: true, versionId: true, state: true, review: { omit: { note: true, authors: true } } },
    orderBy: { review: { createdAt: 'desc' } },
  });
  const unresolved = proposals.some(({ state }) => state === 'released') ? await findUnresolved(db, names) : [];
  const bySkill = <Row extends { skillName: string }>(rows: Row[]) => groupBy(rows, ({ skillName }) => skillName);
  const [rolloutsOf, revisionsOf, unresolvedOf] = [bySkill(rollouts), bySkill(revisions), bySkill(unresolved)];
  const skillOf = new Map(skills.map((skill) => [skill.name, skill]));

  return proposals.flatMap((proposal) => {
    const { skillName, versionId, review } = proposal;
    const skill = skillOf.get(skillName);
    if (!skill) return [];
    const later = revisionsOf.get(skillName)?.filter((other) => other.review.createdAt > review.createdAt) ?? [];
    return {
      proposal,
      skill,
      running: rolloutsOf.get(skillName)?.find(({ status }) => status === 'running'),
      lastRollout: rolloutsOf.get(skillName)?.find(({ version }) => version.id === versionId),
      revisedBy: later.find((other) => other.review.thread === review.thread)?.review.id,
      approvedSince: later
        .filter((other) => other.state === 'released' && other.review.verdict === 'approved')
        .filter((other) => other.review.thread === review.thread || other.versionId === versionId)
        .map((other) => other.versionId),
      isUnresolved: Boolean(unresolvedOf.get(skillName)?.some(({ reviewId }) => reviewId === review.id)),
      digests: new Map(),
      timeline: [],
    };
  });
}

/** The stories of these proposals, newest first. A skill's history is read only if an edit has stopped serving. */
export async function storiesOf(db: Transaction, where: Prisma.ProposalWhereInput): Promise<Story[]> {
  const all = await factsOf(db, where);
  const released = all.filter(({ proposal }) => proposal.state === 'released');
  if (!released.length) return all.map(storyOf);
  const compared = released.flatMap(({ proposal, skill }) =>
    [proposal.version, proposal.base, skill.stable].flatMap((version) => version?.id ?? []),
  );
  const digests = await digestsOf(db, { id: { in: [...new Set(compared)] } });
  for (const facts of released) facts.digests = digests.get(facts.proposal.skillName) ?? facts.digests;

  const undone = released.filter(
    (facts) => facts.running?.version.id !== facts.proposal.versionId && editsOutsideStable(facts).outside.length,
  );
  if (!undone.length) return all.map(storyOf);
  const names = [...new Set(undone.map(({ proposal }) => proposal.skillName))];
  const timelines = await timelinesOf(db, names);
  const everServed = { OR: [{ stableAt: { not: null } }, { rollouts: { some: {} } }] };
  const history = await digestsOf(db, { skillName: { in: names }, ...everServed });
  for (const facts of undone) {
    const { skillName } = facts.proposal;
    facts.digests = new Map([...facts.digests, ...(history.get(skillName) ?? [])]);
    facts.timeline = timelines.get(skillName) ?? [];
  }
  return all.map(storyOf);
}

/** The changes that ended badly, and that nobody has dealt with. */
async function listNeedingPerson(db: Transaction, skills?: string[]): Promise<Story[]> {
  const keys = await findUnresolved(db, skills);
  const among = (field: keyof ProposalKey) => ({ in: [...new Set(keys.map((key) => key[field]))] });
  const stories = await storiesOf(db, { reviewId: among('reviewId'), skillName: among('skillName') });
  return stories.filter(({ needs_person }) => needs_person).sort(byUrgency);
}

/**
 * The changes that need a person. For one skill, those that are in review or rolling out are listed too, and `all`
 * lists every change.
 */
export async function listStories(
  { db, catalogue }: ActorContext & { catalogue: Catalogue },
  { skill: skillName, team, all }: { skill?: string; team?: string; all?: boolean },
): Promise<Page<Story>> {
  if (skillName === undefined)
    return singlePage(await listNeedingPerson(db, team ? catalogue.namesInTeam(team) : undefined));
  if (all) return singlePage(await storiesOf(db, { skillName }));
  const serving = {
    state: 'released',
    OR: [{ version: { rollouts: { some: { status: 'running' } } } }, { review: { verdict: 'open' } }],
  } satisfies Prisma.ProposalWhereInput;
  const underWay = await storiesOf(db, { skillName, OR: [PENDING_PROPOSALS, serving] });
  return singlePage([
    ...(await listNeedingPerson(db, [skillName])),
    ...underWay.filter(({ needs_person }) => !needs_person),
  ]);
}
