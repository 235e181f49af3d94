import { markReleased, supersedeDuplicates } from '@/lib/control/changes/proposals';
import {
  dependenciesIn,
  enableAtFirstRelease,
  type RegistryContext,
  requireServerConsent,
  requireServers,
  SERVING,
  shareDependencies,
} from '@/lib/control/registry';
import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import { sharedSaltOf } from '@/lib/domain/rollout/bucket';
import { emptyTally } from '@/lib/domain/rollout/tally';
import { calleesOf } from '@/lib/domain/skill/definition';
import { affectsRouting } from '@/lib/domain/skill/diff';
import { KINDS } from '@/lib/domain/skill/kinds';
import { findVersion, versionOf } from '@/lib/gateway';
import { type Change, change } from '@/lib/platform/change';
import type { Row, Transaction } from '@/lib/platform/db';
import { requireForSkills } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { cursorAt } from './guard-cursor';
import type { Release, ReleaseOptions } from './schema';
import {
  endRollout,
  findServing,
  makeStable,
  type RolloutWithVersion,
  runningInReview,
  skillsInReview,
} from './stable';

const DEFAULTS = { guard: true, plan: [], stepMinutes: 30, ceiling: 0.2 };

type RolloutSettings = Pick<Row.Rollout, keyof typeof DEFAULTS>;

function settingsOf({ guard, plan, step_minutes, failure_ceiling }: ReleaseOptions): Partial<RolloutSettings> {
  const given = { guard, plan: plan?.toSorted((a, b) => a - b), stepMinutes: step_minutes, ceiling: failure_ceiling };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

export async function updateRollout(
  work: Change,
  running: RolloutWithVersion,
  options: ReleaseOptions,
  audit: JsonObject,
): Promise<void> {
  const { percent } = options;
  const { id, skillName, version } = running;
  if (percent === 100) return makeStable(work, skillName, version, { audit: { ...audit, rollout_id: id } });
  const stepAt = percent === running.percent ? undefined : work.at;
  const { guard } = await work.tx.rollout.update({
    where: { id },
    data: { percent, stepAt, ...settingsOf(options), revision: { increment: 1 } },
  });
  work.record('rollout.moved', skillName, {
    before: { percent: running.percent, guard: running.guard },
    after: { version: version.version, percent, guard, plan: options.plan, rollout_id: id, ...audit },
  });
}

/** Stops the rollouts of a review from advancing by themselves, for when an emergency release is rejected. */
export async function stopAutoAdvance(tx: Transaction, reviewId: string): Promise<void> {
  await tx.rollout.updateMany({
    where: runningInReview(reviewId),
    data: { plan: [], revision: { increment: 1 } },
  });
}

/** The settings of the ended rollout that a release resumes, and its salt, which selects the same subjects. */
async function settingsToResume(
  tx: Transaction,
  id: string,
  versionId: string,
): Promise<RolloutSettings & { salt: string }> {
  const select = { salt: true, guard: true, plan: true, stepMinutes: true, ceiling: true } as const;
  const ended = await tx.rollout.findUnique({ where: { id, versionId }, select });
  if (!ended) throw new Refusal('not_found', msg('release.version_has_no_rollout'));
  return ended;
}

type VersionRelease = Release & { review_id?: string; salt?: string };

async function releaseVersion(work: Change, release: VersionRelease): Promise<void> {
  const { name, version: number, rollout_id, resumes, replaces, salt, ...options } = release;
  const { tx, at, actor, record } = work;
  const { percent, reason, emergency } = options;
  const { skill, stable, running, current } = await findServing(tx, name);
  requirePermission(actor, 'operate', skill);
  if (emergency && !authorize(actor, 'administer', skill))
    throw new Refusal('forbidden', msg('release.emergency_needs_admin'));
  if (emergency && !reason) throw new Refusal('invalid_request', msg('release.emergency_needs_reason'));
  const version = await findVersion(tx, name, number);
  if (rollout_id && rollout_id !== running?.id) throw new Refusal('conflict', msg('release.rollout_ended'));
  if (replaces !== undefined && replaces !== (current?.version ?? null))
    throw new Refusal(
      'conflict',
      msg('release.moved', { name, version: current?.version ?? msg('release.no_version') }),
    );
  if (skill.stage === 'archived') throw new Refusal('conflict', msg('skill.archived', { name }));
  if (version.id === stable?.id) {
    if (percent === 100 && !running) return;
    throw new Refusal(
      'conflict',
      msg(running ? 'release.stable_during_rollout' : 'release.already_stable', { version: number }),
    );
  }

  const isRunning = running?.versionId === version.id;
  const onlyLowers = isRunning && percent <= running.percent && options.guard !== false && !options.plan?.length;
  if (!onlyLowers) await requireServers(tx, { id: version.id });
  const audit = { reason, ...(!onlyLowers && (await markReleased(work, version, { stable, current }, options))) };
  if (isRunning) return updateRollout(work, running, options, audit);
  if (percent === 100) return makeStable(work, name, version, { audit });

  if (running) await endRollout(work, running, 'replaced', { version: number });
  else if (!stable) await enableAtFirstRelease(tx, name);
  await supersedeDuplicates(tx, version.id);
  const id = newId('rol');
  const { plan } = await tx.rollout.create({
    data: {
      // A hotfix goes to the subjects that have the fault, and to no others.
      ...(resumes
        ? await settingsToResume(tx, resumes, version.id)
        : { ...DEFAULTS, salt: salt ?? running?.salt ?? id }),
      ...settingsOf(options),
      id,
      skillName: name,
      versionId: version.id,
      control: stable?.version,
      percent,
      reroutes: affectsRouting(stable ? versionOf(stable).definition : undefined, versionOf(version).definition),
      startedAt: at,
      startedBy: actor.name,
      stepAt: at,
      tally: emptyTally(),
      cursor: cursorAt(at),
    },
  });
  record('rollout.started', name, {
    before: { version: stable?.version ?? null },
    after: { version: number, percent, plan: plan.length ? plan : options.plan, rollout_id: id, ...audit },
  });
}

/** Releases versions together, so that one may depend on another. */
export async function releaseAll(context: RegistryContext, work: Change, releases: VersionRelease[]): Promise<void> {
  const needed = new Map<string, string>();
  for (const one of releases) {
    await releaseVersion(work, one);
    const { definition } = versionOf(await findVersion(work.tx, one.name, one.version));
    if (one.emergency) requireServerConsent(context, definition);
    const { stable, rollout } = context.catalogue.skills.get(one.name) ?? {};
    // What already serves is not checked again, so that a team which stops sharing cannot block another's fixes.
    const known = [stable, rollout?.candidate].flatMap((version) => (version ? calleesOf(version.definition) : []));
    await shareDependencies(
      work,
      dependenciesIn(definition).filter(({ dependency }) => !known.includes(dependency)),
    );
    if (KINDS[definition.kind].acts) for (const dependency of definition.dependencies) needed.set(dependency, one.name);
  }
  for (const [name, dependent] of needed)
    if (!(await work.tx.version.count({ where: { ...SERVING, skillName: name } })))
      throw new Refusal('conflict', msg('release.dependency_unreleased', { name: dependent, dependency: name }));
}

export function release(context: RegistryContext, one: Release): Promise<void> {
  return change(context, (work) => releaseAll(context, work, [one]));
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
      include: { proposals: { where: { state: 'pending' }, include: { version: { select: { version: true } } } } },
    });
    if (!review) throw new Refusal('not_found', msg('review.not_found'));
    await requireForSkills(work, 'operate', skillsInReview(id));
    if (review.verdict !== 'approved' && !(review.verdict === 'open' && options.emergency))
      throw new Refusal('conflict', msg('review.not_approved'));
    if (!review.proposals.length) throw new Refusal('conflict', msg('review.nothing_to_release'));
    const names = review.proposals.map(({ skillName }) => skillName);
    const salts = await sharedSalts(work.tx, names);
    await releaseAll(
      context,
      work,
      review.proposals.map(({ skillName: name, version }) => ({
        ...options,
        ...version,
        name,
        review_id: id,
        salt: salts.get(name),
      })),
    );
  });
}
