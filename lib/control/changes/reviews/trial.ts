import { mayVouchFor, type RegistryContext } from '@/lib/control/registry';
import { requirePermission } from '@/lib/domain/access/authorize';
import { compareVersions } from '@/lib/domain/skill/diff';
import { KINDS } from '@/lib/domain/skill/kinds';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { type Catalogue, type ProposedVersions, versionOf } from '@/lib/gateway';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

type TrialInput = { id: string; skill: string };

/** Only an operator may try unapproved code, an unapproved version that can do more than the stable one, or a skill that is off. */
export function needsOperator(catalogue: Catalogue, version: SkillVersion, isApproved: boolean): boolean {
  const { stable = null, enabled } = catalogue.skills.get(version.definition.name) ?? {};
  const { files, fields, risks } = compareVersions(stable, version);
  const isUnapproved = !isApproved && KINDS[version.definition.kind].acts;
  const doesMore =
    files.length > 0 ||
    risks.length > 0 ||
    fields.some(({ field }) => /^(handler|parameters|memory_mb|steps|preconditions|fallback)$/.test(field));
  return (isUnapproved && doesMore) || Boolean(stable && !enabled);
}

/** The proposed versions that a trial call of one of a review's skills can reach. */
export async function trialVersions(context: RegistryContext, { id, skill }: TrialInput): Promise<ProposedVersions> {
  const { db, catalogue, actor } = context;
  const trial = new Map<string, ReturnType<typeof versionOf>>();
  const reached = new Set([skill]);
  for (const name of reached) {
    const proposal = await db.proposal.findUnique({
      where: { reviewId_skillName: { reviewId: id, skillName: name } },
      include: { version: true, review: true },
    });
    if (!proposal && name === skill) throw new Refusal('not_found', msg('review.skill_not_in_review', { skill }));
    if (!proposal) continue;
    const version = versionOf(proposal.version);
    requirePermission(actor, 'test', catalogue.skills.get(name) ?? null);
    if (
      !mayVouchFor(context, version.definition) &&
      needsOperator(catalogue, version, proposal.review.verdict === 'approved')
    )
      throw new Refusal('forbidden', msg('review.trial_needs_operator', { skill: name }));
    trial.set(name, version);
    for (const dependency of version.definition.dependencies) reached.add(dependency);
  }
  return trial;
}

export const checkTrial = (context: RegistryContext, input: TrialInput): Promise<{ allowed: boolean }> =>
  trialVersions(context, input).then(
    () => ({ allowed: true }),
    (error) => (error instanceof Refusal && error.code === 'forbidden' ? { allowed: false } : Promise.reject(error)),
  );
