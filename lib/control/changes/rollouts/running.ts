import { isProvenBetter } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import { callsPerHour } from '@/lib/observe/traces';
import type { ActorContext } from '@/lib/platform/context';
import { listLogProgress } from '@/lib/platform/lease';
import { assess, nextPlannedPercent } from './assess';
import { cannotSee } from './guard-cursor';
import type { Assessment, Rollout } from './schema';

const TROUBLED: Assessment['verdict'][] = ['cannot_see', 'outage', 'warning', 'draws_more'];

interface RolloutProgress extends Pick<Rollout, 'id' | 'skill' | 'version' | 'percent'> {
  verdict: Assessment['verdict'];
  /** `ready` has done well, and no plan will advance it. */
  standing: 'troubled' | 'ready' | 'running';
}

/** The running rollouts of these skills or of all, the oldest first. It is far cheaper than `listRollouts`. */
export async function listRunningRollouts({ db, now }: ActorContext, skills?: string[]): Promise<RolloutProgress[]> {
  const rows = await db.rollout.findMany({
    where: { status: 'running', skillName: { in: skills } },
    include: { version: { select: { version: true } } },
    orderBy: [{ startedAt: 'asc' }, { skillName: 'asc' }],
  });
  if (!rows.length) return [];
  const names = rows.map(({ skillName }) => skillName);
  const [servers, traffic] = await Promise.all([listLogProgress(db), callsPerHour(db, names, now())]);
  return rows.map((row) => {
    const { id, skillName: skill, percent, control, plan } = row;
    const tally = row.tally as Tally;
    // As on the rollout's page, a new skill's traffic grows with the percentage.
    const hourly = (traffic.get(skill) ?? 0) * (control === null && percent ? 100 / percent : 1);
    const { verdict } = assess({ ...row, cannotSee: cannotSee(row, servers, now()) }, tally, hourly, now());
    const isReady =
      verdict === 'healthy'
        ? nextPlannedPercent(row, tally, now()) === undefined
        : isProvenBetter(tally) && plan.every((step) => step <= percent);
    const standing = TROUBLED.includes(verdict) ? 'troubled' : isReady ? 'ready' : 'running';
    return { id, skill, version: row.version.version, percent, verdict, standing };
  });
}
