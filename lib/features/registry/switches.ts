import { Refusal } from '@/lib/core/errors';
import { change } from '@/lib/features/audit';
import type { Context } from '@/lib/platform/context';
import type { Stage } from './schema';

export function updateSkill(
  context: Context,
  { name, enabled, stage }: { name: string; enabled?: boolean; stage?: Stage },
): Promise<void> {
  return change(context, async ({ tx, record }) => {
    const skill = await tx.skill.findUnique({ where: { name } });
    if (!skill) throw new Refusal('not_found', `There is no skill named ${name}.`);
    if (enabled && !skill.stableId)
      throw new Refusal('conflict', `${name} has not been released. Its first release switches it on.`);
    await tx.skill.update({ where: { name }, data: { enabled, stage } });
    if (enabled === !skill.enabled) {
      record(enabled ? 'skill.enabled' : 'skill.disabled', name, {
        before: { enabled: skill.enabled },
        after: { enabled },
      });
    }
    if (stage && stage !== skill.stage)
      record('skill.staged', name, { before: { stage: skill.stage }, after: { stage } });
  });
}
