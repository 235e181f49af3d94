import { markReleased } from '@/lib/control/changes/proposals';
import {
  dependenciesIn,
  type RegistryContext,
  readVersions,
  requireServerConsent,
  requireServers,
  SERVING,
  shareDependencies,
} from '@/lib/control/registry';
import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import { sharedSaltOf } from '@/lib/domain/rollout/bucket';
import { calleesOf, type Definition } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { type Change, change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { requireForSkills } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { moveRollouts, startRollouts } from './gray';
import type { Release, ReleaseOptions } from './schema';
import { findServing, makeStable, skillsInReview } from './stable';

type ReleaseTarget = { name: string; version: string; salt?: string };
type OptionsForAll = Omit<Release, 'name' | 'version'> & { review_id?: string };

/** Reads each version and what serves its skill, and refuses a release that the skill's state does not allow. */
async function checkReleases({ tx, actor }: Change, targets: ReleaseTarget[], options: OptionsForAll) {
  const { percent, reason, emergency, rollout_id, replaces } = options;
  const names = targets.map(({ name }) => name);
  const servingOf = await findServing(tx, names);
  const rows = await tx.version.findMany({
    where: { skillName: { in: names }, version: { in: [...new Set(targets.map(({ version }) => version))] } },
    select: { id: true, skillName: true, version: true, stableAt: true },
  });
  const versions = new Map(rows.map((row) => [`${row.skillName}\n${row.version}`, row]));
  return targets.map(({ name, version: number, salt }) => {
    const serving = servingOf(name);
    const { skill, stable, running, current } = serving;
    requirePermission(actor, 'operate', skill);
    if (emergency && !authorize(actor, 'administer', skill))
      throw new Refusal('forbidden', msg('release.emergency_needs_admin'));
    if (emergency && !reason) throw new Refusal('invalid_request', msg('release.emergency_needs_reason'));
    const version = versions.get(`${name}\n${number}`);
    if (!version) throw new Refusal('not_found', msg('skill.no_such_version', { name, version: number }));
    if (rollout_id && rollout_id !== running?.id) throw new Refusal('conflict', msg('release.rollout_ended'));
    if (replaces !== undefined && replaces !== (current?.version ?? null))
      throw new Refusal(
        'conflict',
        msg('release.moved', { name, version: current?.version ?? msg('release.no_version') }),
      );
    if (skill.stage === 'archived') throw new Refusal('conflict', msg('skill.archived', { name }));
    if (version.id === stable?.id && (percent !== 100 || running))
      throw new Refusal(
        'conflict',
        msg(running ? 'release.stable_during_rollout' : 'release.already_stable', { version: number }),
      );
    return { ...serving, name, version, salt, own: running?.versionId === version.id ? running : undefined };
  });
}

/** Lets released versions call what they depend on, and refuses if one of those does not serve. */
async function connectDependencies(
  { catalogue }: RegistryContext,
  work: Change,
  released: Definition[],
): Promise<void> {
  const added = released.flatMap((definition) => {
    const { stable, rollout } = catalogue.skills.get(definition.name) ?? {};
    // What already serves is not checked again, so that a team which stops sharing cannot block another's fixes.
    const known = [stable, rollout?.candidate].flatMap((version) => (version ? calleesOf(version.definition) : []));
    return dependenciesIn(definition).filter(({ dependency }) => !known.includes(dependency));
  });
  await shareDependencies(work, added);
  const needed = new Map<string, string>();
  for (const { name, kind, dependencies } of released)
    if (KINDS[kind].acts) for (const dependency of dependencies) needed.set(dependency, name);
  if (!needed.size) return;
  const where = { ...SERVING, skillName: { in: [...needed.keys()] } };
  for (const { skillName } of await work.tx.version.findMany({ where, select: { skillName: true } }))
    needed.delete(skillName);
  for (const [dependency, name] of needed)
    throw new Refusal('conflict', msg('release.dependency_unreleased', { name, dependency }));
}

/** Releases versions of different skills together, so that one may depend on another. No step queries skill by skill. */
export async function releaseAll(
  context: RegistryContext,
  work: Change,
  targets: ReleaseTarget[],
  options: OptionsForAll,
): Promise<void> {
  const { percent, reason, emergency, guard, plan } = options;
  const all = await checkReleases(work, targets, options);
  const changing = all.filter(({ version, stable }) => version.id !== stable?.id);
  // Only lowering a rollout needs no approval.
  const raising = changing.filter(({ own }) => !own || percent > own.percent || guard === false || plan?.length);
  await requireServers(work.tx, { id: { in: raising.map(({ version }) => version.id) } });
  const audits = await markReleased(work, raising, options);
  const releases = changing.map((one) => ({ ...one, audit: { reason, ...audits.get(one.version.id) } }));
  const moves = releases.flatMap(({ own, audit }) => (own ? { rollout: own, audit } : []));
  await moveRollouts(work, moves, options);
  const fresh = releases.filter(({ own }) => !own);
  await (percent === 100 ? makeStable(work, fresh) : startRollouts(work, fresh, options));

  const ids = all.map(({ version }) => version.id);
  const contentOf = await readVersions(work.tx, ids);
  const definitions = ids.map((id) => contentOf(id).definition);
  if (emergency) for (const definition of definitions) requireServerConsent(context, definition);
  await connectDependencies(context, work, definitions);
}

export function release(context: RegistryContext, { name, version, ...options }: Release): Promise<void> {
  return change(context, (work) => releaseAll(context, work, [{ name, version }], options));
}

/**
 * The salt of each skill in a review of several, which gives them all the same subjects. A skill that is rolling out
 * keeps the subjects that it has, and the others join the earliest such rollout.
 */
async function sharedSalts(tx: Transaction, names: string[]): Promise<Map<string, string>> {
  if (names.length < 2) return new Map();
  const running = await tx.rollout.findMany({
    where: { status: 'running', skillName: { in: names } },
    select: { skillName: true, salt: true },
    orderBy: { startedAt: 'asc' },
  });
  const kept = new Map(running.map(({ skillName, salt }) => [skillName, sharedSaltOf(skillName, salt)]));
  const [common = sharedSaltOf('', newId('rol'))] = kept.values();
  return new Map(names.map((name) => [name, kept.get(name) ?? common]));
}

export function releaseReview(
  context: RegistryContext,
  { id, ...options }: ReleaseOptions & { id: string },
): Promise<void> {
  return change(context, async (work) => {
    const review = await work.tx.review.findUnique({
      where: { id },
      include: {
        proposals: { where: { state: 'pending' }, select: { skillName: true, version: { select: { version: true } } } },
      },
    });
    if (!review) throw new Refusal('not_found', msg('review.not_found'));
    await requireForSkills(work, 'operate', skillsInReview(id));
    if (review.verdict !== 'approved' && !(review.verdict === 'open' && options.emergency))
      throw new Refusal('conflict', msg('review.not_approved'));
    if (!review.proposals.length) throw new Refusal('conflict', msg('review.nothing_to_release'));
    const names = review.proposals.map(({ skillName }) => skillName);
    const salts = await sharedSalts(work.tx, names);
    const targets = review.proposals.map(({ skillName: name, version }) => ({
      ...version,
      name,
      salt: salts.get(name),
    }));
    await releaseAll(context, work, targets, { ...options, review_id: id });
  });
}
