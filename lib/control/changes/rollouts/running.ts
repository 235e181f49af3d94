import { isProvenBetter } from '@/lib/domain/rollout/evidence';
import type { Tally } from '@/lib/domain/rollout/tally';
import { callsPerHour } from '@/lib/observe/traces';
import type { ActorContext } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';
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

export type Assessor = (row: Row.Rollout) => Assessment;

/** Reads at once what is needed to assess the running ones among these rollouts, and gives the function that does it. */
export async function assessorFor({ db, now }: ActorContext, rows: Row.Rollout[]): Promise<Assessor> {
  const skills = rows.filter(({ status }) => status === 'running').map(({ skillName }) => skillName);
  const [servers, traffic] = await Promise.all([listLogProgress(db), callsPerHour(db, skills, now())]);
  return (row) => {
    // Only the chosen subjects call a new skill, so its traffic would grow with the percentage.
    const scale = row.control === null && row.percent ? 100 / row.percent : 1;
    const hourly = scale * (traffic.get(row.skillName) ?? 0);
    return assess({ ...row, cannotSee: cannotSee(row, servers, now()) }, row.tally as Tally, hourly, now());
  };
}

/** The running rollouts of these skills or of all, the oldest first. It is far cheaper than `listRollouts`. */
export async function listRunningRollouts(context: ActorContext, skills?: string[]): Promise<RolloutProgress[]> {
  const { db, now } = context;
  const rows = await db.rollout.findMany({
    where: { status: 'running', skillName: { in: skills } },
    include: { version: { select: { version: true } } },
    orderBy: [{ startedAt: 'asc' }, { skillName: 'asc' }],
  });
  if (!rows.length) return [];
  const assessmentOf = await assessorFor(context, rows);
  return rows.map((row) => {
    const { id, skillName: skill, percent, plan } = row;
    const tally = row.tally as Tally;
    const { verdict } = assessmentOf(row);
    const isReady =
      verdict === 'healthy'
        ? nextPlannedPercent(row, tally, now()) === undefined
        : isProvenBetter(tally) && plan.every((step) => step <= percent);
    const standing = TROUBLED.includes(verdict) ? 'troubled' : isReady ? 'ready' : 'running';
    return { id, skill, version: row.version.version, percent, verdict, standing };
  });
}
