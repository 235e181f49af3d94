import { requirePermission } from '@/lib/domain/access/authorize';
import type { LifecycleStage } from '@/lib/domain/skill/version';
import { type Change, change } from '@/lib/platform/change';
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

/** `batch` names the skills that get the same update, so they do not stop this skill from being archived. */
async function applyUpdate(
  { catalogue }: RegistryContext,
  work: Change,
  { name, enabled, stage, reason, shared_with }: SkillUpdate,
  batch: string[],
): Promise<void> {
  const { tx, actor, record } = work;
  const skill = await tx.skill.findUnique({ where: { name } });
  if (!skill) throw new Refusal('not_found', msg('skill.not_found', { name }));
  requirePermission(actor, 'operate', skill);
  if (shared_with) await setSharing(work, skill, shared_with);
  const rollingOut = await tx.rollout.count({ where: { skillName: name, status: 'running' } });
  if (enabled && !skill.stableId && !rollingOut) throw new Refusal('conflict', msg('skill.not_released', { name }));
  if (enabled) await requireServers(tx, { ...SERVING, skillName: name });
  if (stage === 'archived' && skill.stage !== stage) {
    const users = catalogue.directCallersOf(name).filter((user) => !batch.includes(user));
    if (users.length) throw new Refusal('conflict', msg('skill.still_used', { name, users }));
    if (rollingOut) throw new Refusal('conflict', msg('skill.rolling_out', { name }));
    if (skill.stableId && skill.stage !== 'deprecated' && !catalogue.skills.get(name)?.folderGone)
      throw new Refusal('conflict', msg('skill.deprecate_first', { name }));
  }
  await tx.skill.update({ where: { name }, data: { enabled, stage } });
  if (enabled !== undefined) await clearSwitchRequests(tx, name);
  if (enabled === !skill.enabled)
    record(enabled ? 'skill.enabled' : 'skill.disabled', name, {
      before: { enabled: skill.enabled },
      after: { enabled, reason },
    });
  if (stage && stage !== skill.stage)
    record('skill.staged', name, { before: { stage: skill.stage }, after: { stage, reason } });
}

function applyUpdates(context: RegistryContext, names: string[], update: Omit<SkillUpdate, 'name'>): Promise<void> {
  const { team } = update;
  return change(context, async (work) => {
    for (const name of names) await applyUpdate(context, work, { name, ...update }, names);
    if (team !== undefined)
      await moveSkills(
        context,
        work,
        names.map((name) => ({ name, team })),
      );
  });
}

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
