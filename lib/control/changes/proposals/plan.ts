import { blobReader, type NumberedContent } from '@/lib/control/registry';
import { changesOtherFrontmatter } from '@/lib/control/sources/folder';
import { deliveredDefinitionFiles } from '@/lib/domain/skill/content';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { compareVersions, type VersionComparison } from '@/lib/domain/skill/diff';
import { type Digest, differingParts, digestOf } from '@/lib/domain/skill/digest';
import { KINDS } from '@/lib/domain/skill/kinds';
import { lint } from '@/lib/domain/skill/lint';
import { takesAnything } from '@/lib/domain/skill/parameters';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { versionOf } from '@/lib/gateway';
import type { Prisma, Row, Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { groupBy } from '@/lib/util/collections';
import { newId } from '@/lib/util/ids';
import { type MergeResult, merge } from './merge';
import { nextVersionNumber } from './numbering';
import type { Origin, Outline, ProposalSource } from './schema';

/** New content for a skill, from any source. */
export interface IncomingContent {
  content: SkillContent;
  ancestor: Digest | null;
  /** The bytes of its files, if they are not stored yet. */
  blobs?: Map<string, Uint8Array>;
  source?: ProposalSource;
  /** Set if this is the source's current content, and not an earlier proposal that is being proposed again. */
  latestOf?: Origin;
  /** The review that this revises. Its authors remain authors. */
  revises?: Pick<Row.Review, 'thread' | 'authors'>;
  /** The conflicts that an earlier merge found in it. */
  conflicts?: string[];
  /** Lets a source settle what its merge with `base` would overwrite. */
  refine?: (merged: MergeResult, base: SkillContent) => MergeResult;
}

/** The version that incoming content would become. */
export interface VersionPlan extends IncomingContent, NumberedContent {
  base: (SkillVersion & { id: string }) | null;
  /** The id of the version that is rolling out, if this one revises it. */
  replaces: string[];
  outline: Outline;
  team: string | null;
}

function missingRequirements({ definition: { owner, kind, parameters } }: SkillContent): Outline['lacks'] {
  return [
    ...(owner ? [] : ['owner' as const]),
    ...(KINDS[kind].acts && takesAnything(parameters) ? ['schema' as const] : []),
  ];
}

const assessed = new WeakMap<SkillContent, { against?: string; comparison: VersionComparison; warnings: number }>();

/** The slow part of planning. An import plans once before it takes the lock of `change()`, so that is then already done. */
function assess(base: SkillContent | null, content: SkillContent) {
  const known = assessed.get(content);
  if (known && known.against === base?.hash) return known;
  const warnings = lint(content.definition, () => true).filter(({ strong }) => strong).length;
  const found = { against: base?.hash, comparison: compareVersions(base, content), warnings };
  assessed.set(content, found);
  return found;
}

const WITH_PROPOSAL = {
  proposals: {
    where: { state: 'released' },
    include: { base: true, review: true },
    orderBy: { review: { createdAt: 'desc' } },
    take: 1,
  },
} satisfies Prisma.VersionInclude;
type CandidateRow = Prisma.VersionGetPayload<{ include: typeof WITH_PROPOSAL }>;

/**
 * A change builds on the version that is rolling out, or else on the stable one. A revision of the change that is rolling
 * out already contains that change. It keeps the same base, so it can still be released if the rollout is withdrawn.
 */
function baseFor(
  { revises, latestOf }: IncomingContent,
  stable: Row.Version | null,
  candidate: CandidateRow | undefined,
): { row: Row.Version | null; replaces: string[] } {
  const rolling = candidate?.stableAt ? undefined : candidate?.proposals[0];
  const isRevision = rolling && (rolling.review.thread === revises?.thread || rolling.review.origin === latestOf);
  return isRevision ? { row: rolling.base, replaces: [rolling.versionId] } : { row: candidate ?? stable, replaces: [] };
}

/** The defining files of the instruction skills that differ in them from a version that they may be compared with. */
async function readChangedPages(db: Transaction, incoming: IncomingContent[], bases: Row.Version[]) {
  const basesOf = groupBy(bases, ({ skillName }) => skillName);
  const pages = new Map<string, Uint8Array>();
  const hashes = incoming.flatMap(({ content, blobs }) => {
    const known = content.definition.kind === 'instructions' ? basesOf.get(content.definition.name) : undefined;
    if (!known?.some(({ hash }) => hash !== content.hash)) return [];
    const files = [content, ...known.map(versionOf)].flatMap((one) => Object.values(deliveredDefinitionFiles(one)));
    for (const { hash } of files) if (blobs?.has(hash)) pages.set(hash, blobs.get(hash) as Uint8Array);
    return files.map(({ hash }) => hash);
  });
  return hashes.length ? new Map([...pages, ...(await blobReader(db)(hashes))]) : pages;
}

/** Merges each content with its skill's current version, and numbers the result. Content that changes nothing is left out. */
export async function planVersions(db: Transaction, incoming: IncomingContent[]): Promise<VersionPlan[]> {
  const names = incoming.map(({ content }) => content.definition.name);
  const rows = await db.skill.findMany({
    where: { name: { in: names } },
    include: { stable: true, versions: { select: { id: true, version: true, hash: true } } },
  });
  const rolling = await db.version.findMany({
    where: { skillName: { in: names }, rollouts: { some: { status: 'running' } } },
    include: WITH_PROPOSAL,
  });
  const skills = new Map(rows.map((row) => [row.name, row]));
  const candidates = new Map(rolling.map((row) => [row.skillName, row]));
  const bases = [...rows.map(({ stable }) => stable), ...rolling.flatMap((row) => [row, row.proposals[0]?.base])];
  const pages = await readChangedPages(
    db,
    incoming,
    bases.flatMap((row) => row ?? []),
  );
  const plans = await mapInSlices(incoming, (one): VersionPlan | [] => {
    const { name, version: declared } = one.content.definition;
    const { stable = null, versions = [], team = null } = skills.get(name) ?? {};
    const candidate = candidates.get(name);
    const chosen = baseFor(one, stable, candidate);
    const mergedWith = chosen.row && versionOf(chosen.row);
    const plain = merge(one.ancestor, mergedWith, one.content);
    const { content, kept, ...merged } = (mergedWith && one.refine?.(plain, mergedWith)) ?? plain;
    // If a source reverts the change that is rolling out, propose the revert. Otherwise it would look like no change.
    const reverts = one.latestOf && chosen.replaces.length > 0 && content.hash === mergedWith?.hash;
    const { row, replaces } = reverts ? { row: candidate, replaces: [] } : chosen;
    const base = row ? { ...versionOf(row), id: row.id } : null;
    const taken = versions.map(({ version }) => version);
    const [had, has] = [base && digestOf(base), digestOf(content)];
    const parts: string[] = had ? differingParts(had, has) : [];
    if (base && has.page && had?.page !== has.page && changesOtherFrontmatter(base, content, pages))
      parts.push('frontmatter');
    if (base && !parts.length && (taken.includes(declared) || content.hash === base.hash)) return [];

    const { comparison, warnings } = assess(base, content);
    const same = versions.find(({ hash }) => hash === content.hash);
    const version = same
      ? { id: same.id, number: same.version, isNew: false }
      : { id: newId('ver'), number: nextVersionNumber(declared, taken, base?.version, comparison), isNew: true };
    const { breaking } = comparison;
    // An older server could not read this kind. The diff shows it, and it always comes with the kind `remote`.
    const risks = comparison.risks.filter(({ kind }) => kind !== 'header');
    const conflicts = parts.filter(
      (part) => merged.conflicts.some((one) => one === part) || one.conflicts?.includes(part),
    );
    const outline = { parts, conflicts, kept, risks, breaking, warnings, lacks: missingRequirements(content) };
    return { ...one, content, name, version, base, replaces, outline, team };
  });
  return plans.flat();
}
