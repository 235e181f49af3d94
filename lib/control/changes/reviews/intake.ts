import {
  type IncomingContent,
  openReview,
  planVersions,
  supersede,
  type VersionPlan,
} from '@/lib/control/changes/proposals';
import { filterUnseen, markSeen, type SourceOrigin } from '@/lib/control/registry';
import { SYSTEM } from '@/lib/domain/access/actor';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { type Digest, differingParts, digestOf } from '@/lib/domain/skill/digest';
import { withoutLearnt } from '@/lib/domain/skill/learnt';
import { versionOf } from '@/lib/gateway';
import type { Change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { authorizeStored } from '@/lib/platform/teams';
import { groupBy } from '@/lib/util/collections';
import { groupPlans } from './grouping';
import type { OpenedReviews } from './schema';

const ofSkillsIn = (contents: SkillContent[]) => ({
  skillName: { in: contents.map(({ definition }) => definition.name) },
});

/** Finds a skill's merge base: the source's last content that became stable. */
async function mergeBasesOf(
  tx: Transaction,
  origin: SourceOrigin,
  contents: SkillContent[],
): Promise<(name: string) => Digest | null> {
  const sources = await tx.source.findMany({ where: ofSkillsIn(contents) });
  const bases = new Map(
    sources.map((source) => [`${source.origin} ${source.skillName}`, source.base as Digest | null]),
  );
  return (name) => bases.get(`${origin} ${name}`) ?? bases.get(`folder ${name}`) ?? null;
}

/** Plans a version for each of a source's skills. */
export async function planFromSource(
  work: Change,
  origin: SourceOrigin,
  contents: SkillContent[],
  refine?: IncomingContent['refine'],
): Promise<VersionPlan[]> {
  const { tx } = work;
  const ofTheseSkills = ofSkillsIn(contents);
  const baseOf = await mergeBasesOf(tx, origin, contents);
  const earlier = await tx.proposal.findMany({
    where: { ...ofTheseSkills, review: { origin } },
    select: { skillName: true, state: true, review: true },
    orderBy: { review: { createdAt: 'asc' } },
  });
  const latest = new Map(earlier.map((proposal) => [proposal.skillName, proposal]));
  // The server's own folder speaks for every team, whoever asks for it to be read.
  // A function's newer code replaces its older code, whichever key reported that.
  const closer = origin === 'folder' || origin === 'function' ? { ...work, actor: SYSTEM } : work;
  await supersede(closer, { ...ofTheseSkills, review: { origin } });

  const incoming = await mapInSlices(contents, (content) => {
    const { name } = content.definition;
    const last = latest.get(name);
    const ancestor = baseOf(name);
    const revises = last?.state === 'pending' ? last.review : undefined;
    const source = { origin, digest: digestOf(content), ancestor };
    return { content, ancestor, source, latestOf: origin, revises, refine };
  });
  return planVersions(tx, incoming);
}

/**
 * Plans a push of another team's skills. The folder does not become their source, so nothing is saved of it. A folder must
 * hold copies of its dependencies, so an old copy proposes nothing. Neither does the same push again.
 */
async function planForOtherTeams(work: Change, contents: SkillContent[]): Promise<VersionPlan[]> {
  if (!contents.length) return [];
  const { tx } = work;
  const released = await tx.version.findMany({ where: { ...ofSkillsIn(contents), stableAt: { not: null } } });
  const copies = groupBy(released.map(versionOf), ({ definition }) => definition.name);
  const isCopy = (content: SkillContent): boolean =>
    (copies.get(content.definition.name) ?? []).some(
      ({ definition, files }) =>
        !differingParts(digestOf({ definition: withoutLearnt(definition), files }), digestOf(content)).length,
    );
  const baseOf = await mergeBasesOf(tx, 'push', contents);
  const plans = await planVersions(
    tx,
    contents
      .filter((content) => !isCopy(content))
      .map((content) => ({ content, ancestor: baseOf(content.definition.name) })),
  );
  const proposed = await tx.proposal.findMany({
    where: { versionId: { in: plans.map(({ version }) => version.id) }, state: { not: 'superseded' } },
    select: { versionId: true },
  });
  const fresh = plans.filter(({ version }) => !proposed.some(({ versionId }) => versionId === version.id));
  await supersede(work, { ...ofSkillsIn(fresh.map(({ content }) => content)), review: { origin: 'push' } });
  return fresh;
}

/** Opens reviews for a source's new and changed skills. All the tools of an MCP server share one review, but two teams never do. */
export async function proposeFromSource(
  work: Change,
  opening: { origin: SourceOrigin; note?: string },
  contents: SkillContent[],
  refine?: IncomingContent['refine'],
): Promise<OpenedReviews> {
  const unseen = await filterUnseen(work.tx, opening.origin, contents);
  const isOwn = opening.origin === 'push' ? await authorizeStored(work, 'test') : () => true;
  const fresh = unseen.filter(({ definition }) => isOwn(definition.name));
  const ofOthers = unseen.filter(({ definition }) => !isOwn(definition.name));
  const own = await planFromSource(work, opening.origin, fresh, refine);
  const plans = [...own, ...(await planForOtherTeams(work, ofOthers))];
  const reviews: OpenedReviews['reviews'] = [];
  const groups = [...groupBy(plans, ({ team }) => team).values()].flatMap((ofTeam) =>
    ['upstream', 'openapi'].includes(opening.origin) ? [ofTeam] : groupPlans(ofTeam),
  );
  for (const group of groups) {
    const id = await openReview(work, opening, group);
    reviews.push(...group.map(({ name, version }) => ({ id, skill: name, version: version.number })));
  }
  await markSeen(work.tx, opening.origin, fresh, new Set(plans.map(({ name }) => name)));
  return { reviews };
}
