import { reroutes } from '@/lib/core/compare';
import { Refusal } from '@/lib/core/errors';
import { emptyTally } from '@/lib/core/guard';
import { newId } from '@/lib/core/ids';
import type { JsonObject } from '@/lib/core/json';
import { KINDS } from '@/lib/core/kinds';
import { can } from '@/lib/core/roles';
import { type Change, change } from '@/lib/features/audit';
import { findVersion, versionOf } from '@/lib/features/registry';
import type { Context } from '@/lib/platform/context';
import type { Prisma, Row } from '@/lib/platform/db';
import type { Release, ReleaseOptions } from './schema';
import { makeStable, type Running, replaceRollout, runningRollout } from './stable';
import { cursorAt } from './watch-cursor';

const DEFAULTS = { guard: true, plan: [], stepMinutes: 30, ceiling: 0.2 };

function settingsOf({
  guard,
  plan,
  step_minutes,
  failure_ceiling,
}: ReleaseOptions): Partial<Pick<Row.Rollout, keyof typeof DEFAULTS>> {
  const given = { guard, plan: plan?.toSorted((a, b) => a - b), stepMinutes: step_minutes, ceiling: failure_ceiling };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

/** Refuses a version that may not serve more calls. Otherwise marks its proposal released, and gives what to audit. */
async function clear(
  { tx, at, actor }: Change,
  version: Row.Version,
  stable: Row.Version | null,
  { emergency, reason }: ReleaseOptions,
): Promise<JsonObject> {
  const proposals = await tx.proposal.findMany({
    where: { versionId: version.id, state: { not: 'superseded' } },
    include: { review: true },
    orderBy: { review: { createdAt: 'desc' } },
  });
  const having = (verdict: string) => proposals.filter(({ review }) => review.verdict === verdict);
  const isUnreviewed = !having('approved').length && proposals.some(({ state }) => state === 'released');
  const usable = [...having('approved'), ...(emergency ? having('open') : [])];
  const chosen = usable.find(({ baseId }) => baseId === (stable?.id ?? null));
  // Going back to a version that has been stable is a choice to undo what came after it.
  if (!chosen && version.stableAt && !isUnreviewed) return {};
  const label = `Version ${version.version} of ${version.skillName}`;
  if (!usable.length) throw new Refusal('conflict', `${label} has no approved review.`);
  if (!chosen)
    throw new Refusal(
      'stable_moved',
      `${label} was proposed before ${stable?.version} became stable, and would undo it. Rebase its review.`,
    );

  const { reviewId, skillName, review } = chosen;
  await tx.proposal.update({ where: { reviewId_skillName: { reviewId, skillName } }, data: { state: 'released' } });
  if (review.verdict === 'approved') return { review_id: reviewId };
  const comment = { thread: review.thread, at, author: actor.name, kind: 'emergency', text: reason };
  if (!(await tx.comment.count({ where: comment }))) await tx.comment.create({ data: comment });
  return { review_id: reviewId, emergency: true };
}

export async function moveRollout(
  work: Change,
  running: Running,
  options: ReleaseOptions,
  noted: JsonObject,
): Promise<void> {
  const { percent } = options;
  const { id, skillName, versionId } = running;
  if (percent === 100) return makeStable(work, skillName, versionId, { noted: { ...noted, rollout_id: id } });
  const stepAt = percent === running.percent ? undefined : work.at;
  const { guard } = await work.tx.rollout.update({
    where: { id },
    data: { percent, stepAt, ...settingsOf(options), revision: { increment: 1 } },
  });
  work.record('rollout.moved', skillName, {
    before: { percent: running.percent, guard: running.guard },
    after: { version: running.version.version, percent, guard, plan: options.plan, rollout_id: id, ...noted },
  });
}

async function releaseOne(work: Change, { name, version: number, rollout_id, ...options }: Release): Promise<void> {
  const { tx, at, actor, record } = work;
  const { percent, reason, emergency } = options;
  if (emergency && !can(actor.role, 'administer'))
    throw new Refusal('forbidden', 'Only an admin may release without a review.');
  if (emergency && !reason) throw new Refusal('invalid_request', 'An emergency release needs a reason.');
  const version = await findVersion(tx, name, number);
  const { stable, stage } = await tx.skill.findUniqueOrThrow({ where: { name }, include: { stable: true } });
  const running = await runningRollout(tx, name);
  if (rollout_id && rollout_id !== running?.id)
    throw new Refusal('conflict', 'That rollout has ended in the meantime.');
  if (stage === 'archived') throw new Refusal('conflict', `${name} is archived. Restore it first.`);
  if (version.id === stable?.id) {
    if (percent === 100 && !running) return;
    throw new Refusal(
      'conflict',
      `Version ${number} is the stable one.${running ? ' To end the rollout, roll it back.' : ''}`,
    );
  }

  const isRunning = running?.versionId === version.id;
  const lowers = isRunning && percent <= running.percent && options.guard !== false && !options.plan?.length;
  const noted = { reason, ...(!lowers && (await clear(work, version, stable, options))) };
  if (isRunning) return moveRollout(work, running, options, noted);
  if (percent === 100) return makeStable(work, name, version.id, { noted });

  if (running) await replaceRollout(work, running, number);
  else if (!stable) await tx.skill.update({ where: { name }, data: { enabled: true } });
  const id = newId('rol');
  await tx.rollout.create({
    data: {
      ...DEFAULTS,
      ...settingsOf(options),
      id,
      skillName: name,
      versionId: version.id,
      control: stable?.version,
      // A hotfix goes to the subjects that have the fault, and to no others.
      salt: running?.salt ?? id,
      percent,
      reroutes: reroutes(stable ? versionOf(stable).definition : undefined, versionOf(version).definition),
      startedAt: at,
      startedBy: actor.name,
      stepAt: at,
      tally: emptyTally() as unknown as Prisma.InputJsonObject,
      cursor: cursorAt(at),
    },
  });
  record('rollout.started', name, {
    before: { version: stable?.version ?? null },
    after: { version: number, percent, plan: options.plan, rollout_id: id, ...noted },
  });
}

/** Releases versions together, so that one may depend on another. */
async function releaseAll(work: Change, releases: Release[]): Promise<void> {
  const needed = new Map<string, string>();
  for (const one of releases) {
    await releaseOne(work, one);
    const { definition } = versionOf(await findVersion(work.tx, one.name, one.version));
    if (KINDS[definition.kind].acts) for (const dependency of definition.dependencies) needed.set(dependency, one.name);
  }
  for (const [name, user] of needed) {
    const skill = await work.tx.skill.findUnique({ where: { name } });
    if (!skill?.stableId && !(await runningRollout(work.tx, name)))
      throw new Refusal('conflict', `${user} depends on ${name}, which must be released first.`);
  }
}

export function release(context: Context, one: Release): Promise<void> {
  return change(context, (work) => releaseAll(work, [one]));
}

export function releaseReview(context: Context, { id, ...options }: ReleaseOptions & { id: string }): Promise<void> {
  return change(context, async (work) => {
    const review = await work.tx.review.findUnique({
      where: { id },
      include: { proposals: { where: { state: 'pending' }, include: { version: { select: { version: true } } } } },
    });
    if (!review) throw new Refusal('not_found', 'There is no such review.');
    if (review.verdict !== 'approved' && !(review.verdict === 'open' && options.emergency))
      throw new Refusal('conflict', 'This review has not been approved.');
    if (!review.proposals.length) throw new Refusal('conflict', 'This review has nothing left to release.');
    await releaseAll(
      work,
      review.proposals.map(({ skillName, version }) => ({ ...options, ...version, name: skillName })),
    );
  });
}
