import { supersedeDuplicates } from '@/lib/control/changes/proposals';
import type { RolloutStatus } from '@/lib/control/changes/stories/schema';
import { enableAtFirstRelease, readVersions, setStableVersions } from '@/lib/control/registry';
import { proofFieldsOf } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import { affectsRouting } from '@/lib/domain/skill/diff';
import { removeLateCalls } from '@/lib/observe/traces';
import type { Change } from '@/lib/platform/change';
import type { Prisma, Row, Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { removeSomeSubjects } from './erase';
import { updateMergeBases } from './merge-bases';

export const WITH_VERSION = { version: { select: { id: true, version: true } } } as const;
export type RolloutWithVersion = Prisma.RolloutGetPayload<{ include: typeof WITH_VERSION }>;

export const runningInReview = (reviewId: string): Prisma.RolloutWhereInput => ({
  status: 'running',
  version: { proposals: { some: { reviewId, state: 'released' } } },
});

export const skillsInReview = (reviewId: string): Prisma.SkillWhereInput => ({
  versions: { some: { proposals: { some: { reviewId } } } },
});

type VersionName = RolloutWithVersion['version'];

/** What serves a skill. `current` is the version that is rolling out, or else the stable one. */
export interface Serving {
  skill: Row.Skill;
  stable: VersionName | null;
  running: RolloutWithVersion | undefined;
  current: VersionName | null;
}

/** Reads what serves these skills. The function that it returns refuses a name that is no skill. */
export async function findServing(tx: Transaction, names: string[]): Promise<(name: string) => Serving> {
  const skills = await tx.skill.findMany({ where: { name: { in: names } }, include: { stable: WITH_VERSION.version } });
  const rollouts = await tx.rollout.findMany({
    where: { skillName: { in: names }, status: 'running' },
    include: WITH_VERSION,
  });
  const skillOf = new Map(skills.map((skill) => [skill.name, skill]));
  const rolloutOf = new Map(rollouts.map((rollout) => [rollout.skillName, rollout]));
  return (name) => {
    const [skill, running] = [skillOf.get(name), rolloutOf.get(name)];
    if (!skill) throw new Refusal('not_found', msg('skill.not_found', { name }));
    return { skill, stable: skill.stable, running, current: running?.version ?? skill.stable };
  };
}

/** A rollout, with fields for the audit event of what is done to it. */
export type AuditedRollout = { rollout: RolloutWithVersion; audit: JsonObject };

/** A promotion has no audit event of its own, since `skill.released` records it. Gives the proof for that event, by rollout id. */
export async function endRollouts(
  { tx, at, actor, record }: Change,
  endings: AuditedRollout[],
  status: Exclude<RolloutStatus, 'running'>,
): Promise<Map<string, JsonObject>> {
  if (!endings.length) return new Map();
  const ids = endings.map(({ rollout }) => rollout.id);
  // The rows come first, because a guard that is saving locks them first too.
  const ended = await tx.rollout.updateManyAndReturn({
    where: { id: { in: ids } },
    data: { status, endedAt: at, endedBy: actor.name, revision: { increment: 1 } },
  });
  await removeSomeSubjects(tx, ids);
  await removeLateCalls(tx, ids);
  const proofs = new Map(
    ended.map((row) => [row.id, row.control === null ? {} : proofFieldsOf(row.tally as Tally, row)]),
  );
  if (status !== 'promoted')
    for (const { rollout, audit } of endings)
      record(`rollout.${status}`, rollout.skillName, {
        before: { version: rollout.version.version, percent: rollout.percent },
        after: { ...audit, ...proofs.get(rollout.id), rollout_id: rollout.id },
      });
  return proofs;
}

/** A version to release, with fields for its audit event. */
export type AuditedVersion = { name: string; version: VersionName; audit?: JsonObject };

/** Ends the rollouts of other versions, switches new skills on, and closes the same proposals in other reviews. */
export async function makeWayFor(work: Change, releases: (AuditedVersion & Serving)[]): Promise<void> {
  const replaced = releases.flatMap(({ running, version: { id, version } }) =>
    running && running.versionId !== id ? { rollout: running, audit: { version } } : [],
  );
  await endRollouts(work, replaced, 'replaced');
  await enableAtFirstRelease(
    work.tx,
    releases.flatMap(({ name, current }) => (current ? [] : name)),
  );
  await supersedeDuplicates(
    work.tx,
    releases.map(({ version }) => version.id),
  );
}

/** Releases versions to everyone. */
export async function makeStable(work: Change, versions: AuditedVersion[]): Promise<void> {
  if (!versions.length) return;
  const { tx, record } = work;
  const servingOf = await findServing(
    tx,
    versions.map(({ name }) => name),
  );
  const releases = versions.map((one) => {
    const serving = servingOf(one.name);
    return { ...one, ...serving, promoted: serving.running?.versionId === one.version.id ? serving.running : null };
  });
  await makeWayFor(work, releases);
  const promotions = releases.flatMap(({ promoted }) => (promoted ? { rollout: promoted, audit: {} } : []));
  const proofs = await endRollouts(work, promotions, 'promoted');
  const ids = versions.map(({ version }) => version.id);
  await setStableVersions(work, ids);
  await updateMergeBases(tx, ids, 'released');

  const contentOf = await readVersions(
    tx,
    releases.flatMap(({ promoted, stable, version }) => (stable && !promoted ? [stable.id, version.id] : [])),
  );
  for (const { name, version, stable, promoted, audit } of releases) {
    // A routing change that had no rollout is marked, so that the weekly report can list it as unmeasured.
    const reroutes =
      stable && !promoted && affectsRouting(contentOf(stable.id).definition, contentOf(version.id).definition);
    const proof = promoted ? proofs.get(promoted.id) : reroutes && { reroutes };
    record('skill.released', name, {
      before: { version: stable?.version ?? null },
      after: { version: version.version, ...audit, ...proof },
    });
  }
}
