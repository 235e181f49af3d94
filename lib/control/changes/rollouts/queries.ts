import { storiesOf } from '@/lib/control/changes/stories';
import type { Story } from '@/lib/control/changes/stories/schema';
import type { RegistryContext } from '@/lib/control/registry';
import { percentileOf } from '@/lib/domain/metrics/latency';
import { isSharedSalt } from '@/lib/domain/rollout/bucket';
import {
  evidenceBySignal,
  evidenceOf,
  evidenceOfGain,
  isProvenBetter,
  WARN_AT,
  worstSignalOf,
} from '@/lib/domain/rollout/evidence';
import { type ArmTally, selectionOf, type Tally } from '@/lib/domain/rollout/tally';
import { isInterchangeable } from '@/lib/domain/skill/schema-changes';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageById } from '@/lib/util/pagination';
import { expectedCalls } from './assess';
import { countedRange } from './guard-cursor';
import { type Assessor, assessorFor } from './running';
import type { Rollout } from './schema';
import { type RolloutWithVersion, WITH_VERSION } from './stable';

function armOf({ latency, recent: _, timed_calls: __, ...counts }: ArmTally): Rollout['stable'] {
  const { failed_calls = Math.max(0, counts.failures - counts.wrong_skill), failed_tasks = 0, slow_calls = 0 } = counts;
  const [p50_ms, p95_ms] = [percentileOf(latency, 0.5), percentileOf(latency, 0.95)];
  return { ...counts, failed_calls, failed_tasks, slow_calls, p50_ms, p95_ms };
}

function rolloutOf(
  { catalogue }: RegistryContext,
  row: RolloutWithVersion,
  stories: Story[],
  assessmentOf: Assessor,
): Rollout {
  const { id, skillName, control, percent, guard, plan, reroutes } = row;
  const tally = row.tally as Tally;
  const calls = tally.stable.calls + tally.candidate.calls;
  const { stable, rollout } = catalogue.skills.get(skillName) ?? {};
  const looksWorse = row.status === 'withdrawn' || evidenceOf(tally) >= WARN_AT;
  return {
    id,
    skill: skillName,
    version: row.version.version,
    control,
    status: row.status as Rollout['status'],
    story: stories.find(({ skill, version }) => skill === skillName && version === row.version.version) ?? null,
    percent,
    guard,
    plan,
    step_minutes: row.stepMinutes,
    failure_ceiling: control === null ? row.ceiling : null,
    reroutes,
    hidden_from_mcp:
      rollout?.id === id && !(stable && isInterchangeable(stable.definition, rollout.candidate.definition)),
    shares_subjects: isSharedSalt(row.salt),
    started_at: row.startedAt.toISOString(),
    started_by: row.startedBy,
    ended_at: row.endedAt?.toISOString() ?? null,
    ended_by: row.endedBy,
    counted: countedRange(row),
    stable: armOf(tally.stable),
    candidate: armOf(tally.candidate),
    expected_share: calls && control !== null ? expectedCalls(tally) / calls : null,
    evidence: evidenceOf(tally),
    signals: evidenceBySignal(tally),
    cause: looksWorse && control !== null ? worstSignalOf(tally) : null,
    slow_over_ms: tally.comparison?.speed.limit_ms ?? null,
    selection: selectionOf(tally),
    evidence_of_gain: evidenceOfGain(tally),
    proven_better: isProvenBetter(tally, row.status),
    assessment: row.status === 'running' ? assessmentOf(row) : null,
  };
}

async function rolloutsOf(context: RegistryContext, rows: RolloutWithVersion[]): Promise<Rollout[]> {
  const versionId = { in: rows.map((row) => row.versionId) };
  const stories = await storiesOf(context.db, { state: 'released', versionId });
  const assessmentOf = await assessorFor(context, rows);
  return rows.map((row) => rolloutOf(context, row, stories, assessmentOf));
}

export async function getRollout(context: RegistryContext, { id }: { id: string }): Promise<Rollout> {
  const row = await context.db.rollout.findUnique({ where: { id }, include: WITH_VERSION });
  if (!row) throw new Refusal('not_found', msg('release.no_such_rollout'));
  return (await rolloutsOf(context, [row]))[0] as Rollout;
}

export async function listRollouts(
  context: RegistryContext,
  { running, skill, team, ...page }: PageQuery & { running?: boolean; skill?: string; team?: string },
): Promise<Page<Rollout>> {
  const { items: rows, next_cursor } = await pageById(page, (window) =>
    context.db.rollout.findMany({
      where: {
        skillName: skill,
        version: team ? { skill: { team } } : undefined,
        status: running === undefined ? undefined : running ? 'running' : { not: 'running' },
      },
      include: WITH_VERSION,
      orderBy: [{ startedAt: 'desc' }, { id: 'asc' }],
      ...window,
    }),
  );
  return { items: await rolloutsOf(context, rows), next_cursor };
}
