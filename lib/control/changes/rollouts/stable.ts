import { supersedeDuplicates } from '@/lib/control/changes/proposals';
import type { RolloutStatus } from '@/lib/control/changes/stories/schema';
import { enableAtFirstRelease, setStableVersion } from '@/lib/control/registry';
import { proofFieldsOf } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import { affectsRouting } from '@/lib/domain/skill/diff';
import { versionOf } from '@/lib/gateway';
import { removeLateCalls } from '@/lib/observe/traces';
import type { Change } from '@/lib/platform/change';
import type { Prisma, Row, Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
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

/** What serves a skill. `current` is the version that is rolling out, or else the stable one. */
export async function findServing(tx: Transaction, name: string) {
  const skill = await tx.skill.findUnique({ where: { name }, include: { stable: true } });
  if (!skill) throw new Refusal('not_found', msg('skill.not_found', { name }));
  const running = await tx.rollout.findFirst({ where: { skillName: name, status: 'running' }, include: WITH_VERSION });
  return { skill, stable: skill.stable, running, current: running?.version ?? skill.stable };
}

/** A promotion has no audit event of its own, since `skill.released` records it. Gives the proof for that event. */
export async function endRollout(
  { tx, at, actor, record }: Change,
  { id, skillName, version: { version }, percent }: RolloutWithVersion,
  status: Exclude<RolloutStatus, 'running'>,
  after: JsonObject,
): Promise<JsonObject> {
  // The row comes first, because a guard that is saving locks it first too.
  const ended = await tx.rollout.update({
    where: { id },
    data: { status, endedAt: at, endedBy: actor.name, revision: { increment: 1 } },
  });
  await tx.rolloutSubject.deleteMany({ where: { rolloutId: id } });
  await removeLateCalls(tx, id);
  const proof = ended.control === null ? {} : proofFieldsOf(ended.tally as Tally, ended);
  if (status !== 'promoted')
    record(`rollout.${status}`, skillName, {
      before: { version, percent },
      after: { ...after, ...proof, rollout_id: id },
    });
  return proof;
}

/** Marks a routing change that is released without a rollout, so that the weekly report can list it as unmeasured. */
async function withoutProof(tx: Transaction, stable: Row.Version | null, id: string): Promise<JsonObject> {
  if (!stable) return {};
  const released = await tx.version.findUniqueOrThrow({ where: { id } });
  return affectsRouting(versionOf(stable).definition, versionOf(released).definition) ? { reroutes: true } : {};
}

/** Releases a version to everyone. */
export async function makeStable(
  work: Change,
  name: string,
  { id, version }: RolloutWithVersion['version'],
  { audit }: { audit?: JsonObject } = {},
): Promise<void> {
  const { tx, record } = work;
  const { skill, stable, running, current } = await findServing(tx, name);
  const isPromoted = running?.versionId === id;
  if (running && !isPromoted) await endRollout(work, running, 'replaced', { version });
  const proof = isPromoted ? await endRollout(work, running, 'promoted', {}) : await withoutProof(tx, stable, id);
  await setStableVersion(work, skill, id);
  if (!current) await enableAtFirstRelease(tx, name);
  await supersedeDuplicates(tx, id);
  await updateMergeBases(tx, name, id, 'released');
  record('skill.released', name, {
    before: { version: stable?.version ?? null },
    after: { version, ...audit, ...proof },
  });
}
