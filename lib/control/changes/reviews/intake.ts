import { openReview, planVersions, supersede, type VersionPlan } from '@/lib/control/changes/proposals';
import { filterUnseen, markSeen, type SourceOrigin } from '@/lib/control/registry';
import { SYSTEM } from '@/lib/domain/access/actor';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { type Digest, digestOf } from '@/lib/domain/skill/digest';
import type { Change } from '@/lib/platform/change';
import { groupBy } from '@/lib/util/collections';
import { groupPlans } from './grouping';
import type { OpenedReviews } from './schema';

/** Plans a version for each of a source's skills. The merge base is the source's last content that became stable. */
export async function planFromSource(
  work: Change,
  origin: SourceOrigin,
  contents: SkillContent[],
): Promise<VersionPlan[]> {
  const { tx } = work;
  const ofTheseSkills = { skillName: { in: contents.map(({ definition }) => definition.name) } };
  const sources = await tx.source.findMany({ where: ofTheseSkills });
  const bases = new Map(
    sources.map((source) => [`${source.origin} ${source.skillName}`, source.base as Digest | null]),
  );
  const earlier = await tx.proposal.findMany({
    where: { ...ofTheseSkills, review: { origin } },
    select: { skillName: true, state: true, review: true },
    orderBy: { review: { createdAt: 'asc' } },
  });
  const latest = new Map(earlier.map((proposal) => [proposal.skillName, proposal]));
  // The server's own folder speaks for every team, whoever asks for it to be read.
  await supersede(origin === 'folder' ? { ...work, actor: SYSTEM } : work, { ...ofTheseSkills, review: { origin } });

  const incoming = contents.map((content) => {
    const { name } = content.definition;
    const last = latest.get(name);
    const ancestor = bases.get(`${origin} ${name}`) ?? bases.get(`folder ${name}`) ?? null;
    const revises = last?.state === 'pending' ? last.review : undefined;
    return { content, ancestor, source: { origin, digest: digestOf(content), ancestor }, latestOf: origin, revises };
  });
  return planVersions(tx, incoming);
}

/** Opens reviews for a source's new and changed skills. All the tools of an MCP server share one review, but two teams never do. */
export async function proposeFromSource(
  work: Change,
  opening: { origin: SourceOrigin; note?: string },
  contents: SkillContent[],
): Promise<OpenedReviews> {
  const fresh = await filterUnseen(work.tx, opening.origin, contents);
  const plans = await planFromSource(work, opening.origin, fresh);
  const reviews: OpenedReviews['reviews'] = [];
  const groups = [...groupBy(plans, ({ team }) => team).values()].flatMap((ofTeam) =>
    opening.origin === 'upstream' ? [ofTeam] : groupPlans(ofTeam),
  );
  for (const group of groups) {
    const id = await openReview(work, opening, group);
    reviews.push(...group.map(({ name, version }) => ({ id, skill: name, version: version.number })));
  }
  await markSeen(work.tx, opening.origin, fresh, new Set(plans.map(({ name }) => name)));
  return { reviews };
}
