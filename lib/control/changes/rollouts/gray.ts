// Starts rollouts, and moves them.

import { readVersions } from '@/lib/control/registry';
import { emptyTally } from '@/lib/domain/rollout/tally';
import { affectsRouting } from '@/lib/domain/skill/diff';
import type { Change } from '@/lib/platform/change';
import type { Row, Transaction } from '@/lib/platform/db';
import { chunksOf, groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { cursorAt } from './guard-cursor';
import type { ReleaseOptions } from './schema';
import {
  type AuditedRollout,
  type AuditedVersion,
  makeStable,
  makeWayFor,
  runningInReview,
  type Serving,
} from './stable';

const ROWS_PER_INSERT = 250;
const DEFAULTS = { guard: true, plan: [], stepMinutes: 30, ceiling: 0.2 };

type RolloutSettings = Pick<Row.Rollout, keyof typeof DEFAULTS>;

function settingsOf({ guard, plan, step_minutes, failure_ceiling }: ReleaseOptions): Partial<RolloutSettings> {
  const given = { guard, plan: plan?.toSorted((a, b) => a - b), stepMinutes: step_minutes, ceiling: failure_ceiling };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

export async function moveRollouts(work: Change, moves: AuditedRollout[], options: ReleaseOptions): Promise<void> {
  const { percent, guard, plan } = options;
  if (percent === 100)
    return makeStable(
      work,
      moves.map(({ rollout: { id, skillName, version }, audit }) => ({
        name: skillName,
        version,
        audit: { ...audit, rollout_id: id },
      })),
    );
  for (const [isStep, some] of groupBy(moves, ({ rollout }) => rollout.percent !== percent))
    await work.tx.rollout.updateMany({
      where: { id: { in: some.map(({ rollout }) => rollout.id) } },
      data: { percent, stepAt: isStep ? work.at : undefined, ...settingsOf(options), revision: { increment: 1 } },
    });
  for (const { rollout, audit } of moves) {
    const { id, version } = rollout;
    work.record('rollout.moved', rollout.skillName, {
      before: { percent: rollout.percent, guard: rollout.guard },
      after: { version: version.version, percent, guard: guard ?? rollout.guard, plan, rollout_id: id, ...audit },
    });
  }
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

/** `createMany` would hold the event loop, and the lock, for half a millisecond a row. */
async function insertRollouts({ tx, at, actor }: Change, rows: object[]): Promise<void> {
  await tx.$executeRaw`
    INSERT INTO rollouts (started_at, step_at, started_by, id, skill, version_id, control, salt, percent, guard, plan,
      step_minutes, ceiling, reroutes, tally, cursor)
    SELECT at, at, ${actor.name}::text, given.*
    FROM CAST(${at.toISOString()}::text AS timestamptz) AS at, json_to_recordset(${JSON.stringify(rows)}::text::json)
      AS given (id text, skill text, "versionId" text, control text, salt text, percent int, guard boolean, plan int[],
        "stepMinutes" float8, ceiling float8, reroutes boolean, tally jsonb, cursor jsonb)`;
}

export async function startRollouts(
  work: Change,
  releases: (AuditedVersion & Serving & { salt?: string })[],
  { resumes, ...options }: ReleaseOptions & { resumes?: string },
): Promise<void> {
  if (!releases.length) return;
  const { tx, at, record } = work;
  const { percent } = options;
  await makeWayFor(work, releases);
  const contentOf = await readVersions(
    tx,
    releases.flatMap(({ stable, version }) => [stable?.id, version.id]),
  );
  for (const some of chunksOf(releases, ROWS_PER_INSERT)) {
    const data = [];
    for (const { name, version, stable, running, salt, audit } of some) {
      const id = newId('rol');
      // A hotfix goes to the subjects that have the fault, and to no others.
      const usual = { ...DEFAULTS, salt: salt ?? running?.salt ?? id };
      const settings = {
        ...(resumes ? await settingsToResume(tx, resumes, version.id) : usual),
        ...settingsOf(options),
      };
      data.push({
        ...settings,
        id,
        skill: name,
        versionId: version.id,
        control: stable?.version,
        percent,
        reroutes: affectsRouting(
          stable ? contentOf(stable.id).definition : undefined,
          contentOf(version.id).definition,
        ),
        tally: emptyTally(),
        cursor: cursorAt(at),
      });
      const plan = settings.plan.length ? settings.plan : options.plan;
      record('rollout.started', name, {
        before: { version: stable?.version ?? null },
        after: { version: version.version, percent, plan, rollout_id: id, ...audit },
      });
    }
    await insertRollouts(work, data);
  }
}
