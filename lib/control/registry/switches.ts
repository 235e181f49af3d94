import { requirePermission } from '@/lib/domain/access/authorize';
import type { LifecycleStage } from '@/lib/domain/skill/version';
import { type Change, change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { RegistryContext } from './context';
import { requireServers, SERVING } from './mcp-servers';
import { clearSwitchRequests } from './switch-requests';
import { moveSkills, setSharing } from './teams';

interface SkillUpdate {
  name: string;
  enabled?: boolean;
  stage?: LifecycleStage;
  reason?: string;
  team?: string | null;
  shared_with?: string[];
}

/** The skills in `batch` get the same update, so they do not stop this skill from being archived. */
function requireArchivable(
  { catalogue }: RegistryContext,
  skill: Row.Skill,
  isRollingOut: boolean,
  batch: Set<string>,
) {
  const { name } = skill;
  const users = catalogue.directCallersOf(name).filter((user) => !batch.has(user));
  if (users.length) throw new Refusal('conflict', msg('skill.still_used', { name, users }));
  if (isRollingOut) throw new Refusal('conflict', msg('skill.rolling_out', { name }));
  if (skill.stableId && skill.stage !== 'deprecated' && !catalogue.skills.get(name)?.folderGone)
    throw new Refusal('conflict', msg('skill.deprecate_first', { name }));
}

/** The number of queries does not depend on the number of skills, so that switching thousands off is quick too. */
async function updateSkills(
  context: RegistryContext,
  work: Change,
  batch: Set<string>,
  { enabled, stage, reason, shared_with, team }: Omit<SkillUpdate, 'name'>,
): Promise<void> {
  const { tx, actor, record } = work;
  const names = [...batch];
  const [where, skillName] = [{ name: { in: names } }, { in: names }];
  const skills = new Map((await tx.skill.findMany({ where })).map((skill) => [skill.name, skill]));
  const running = await tx.rollout.findMany({ where: { skillName, status: 'running' }, select: { skillName: true } });
  const rollingOut = new Set(running.map((rollout) => rollout.skillName));
  for (const name of names) {
    const skill = skills.get(name);
    if (!skill) throw new Refusal('not_found', msg('skill.not_found', { name }));
    requirePermission(actor, 'operate', skill);
    if (shared_with) await setSharing(work, skill, shared_with);
    if (enabled && !skill.stableId && !rollingOut.has(name))
      throw new Refusal('conflict', msg('skill.not_released', { name }));
    if (stage === 'archived' && skill.stage !== stage) requireArchivable(context, skill, rollingOut.has(name), batch);
    if (enabled === !skill.enabled)
      record(enabled ? 'skill.enabled' : 'skill.disabled', name, {
        before: { enabled: skill.enabled },
        after: { enabled, reason },
      });
    if (stage && stage !== skill.stage)
      record('skill.staged', name, { before: { stage: skill.stage }, after: { stage, reason } });
  }
  if (enabled) await requireServers(tx, { ...SERVING, skillName });
  await tx.skill.updateMany({ where, data: { enabled, stage } });
  if (enabled !== undefined) await clearSwitchRequests(tx, names);
  if (team !== undefined)
    await moveSkills(
      context,
      work,
      names.map((name) => ({ name, team })),
    );
}

const applyUpdates = (context: RegistryContext, names: string[], update: Omit<SkillUpdate, 'name'>): Promise<void> =>
  change(context, (work) => updateSkills(context, work, new Set(names), update), { isStop: update.enabled === false });

export const updateSkill = (context: RegistryContext, { name, ...update }: SkillUpdate): Promise<void> =>
  applyUpdates(context, [name], update);

export function switchSkills(
  context: RegistryContext,
  { skills, ...update }: Omit<SkillUpdate, 'name'> & { skills: string[] },
): Promise<void> {
  if (update.enabled === undefined && !update.stage && update.team === undefined)
    throw new Refusal('invalid_request', msg('skill.nothing_to_switch'));
  return applyUpdates(context, skills, update);
}

export function resetBreakers(context: RegistryContext, name: string): Promise<void> {
  return change(context, async ({ tx, record }) => {
    if (!(await tx.skill.updateMany({ where: { name }, data: { resets: { increment: 1 } } })).count)
      throw new Refusal('not_found', msg('skill.not_found', { name }));
    record('skill.reset', name);
  });
}
