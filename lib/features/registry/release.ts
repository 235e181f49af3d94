import { Refusal } from '@/lib/core/errors';
import { type Change, change } from '@/lib/features/audit';
import type { Context } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';

/** `enableFirst` is where the switch goes if this is the skill's first release. */
export async function makeStable(
  { tx, record }: Change,
  skill: Row.Skill,
  version: Row.Version,
  enableFirst: boolean,
): Promise<void> {
  const before = skill.stableId
    ? await tx.version.findUnique({ where: { id: skill.stableId }, select: { version: true } })
    : null;
  await tx.skill.update({
    where: { name: skill.name },
    data: { stableId: version.id, enabled: before ? undefined : enableFirst },
  });
  record('skill.released', skill.name, {
    before: { version: before?.version ?? null },
    after: { version: version.version },
  });
}

export function release(context: Context, name: string, number: string): Promise<void> {
  return change(context, async (work) => {
    const version = await work.tx.version.findUnique({
      where: { skillName_version: { skillName: name, version: number } },
      include: { skill: true },
    });
    if (!version) throw new Refusal('not_found', `${name} has no version ${number}.`);
    if (version.id === version.skill.stableId) return;
    const { count } = await work.tx.review.updateMany({
      where: { versionId: version.id, status: 'approved' },
      data: { status: 'released' },
    });
    if (!count) throw new Refusal('conflict', `Version ${number} of ${name} has no approved review.`);
    await makeStable(work, version.skill, version, true);
  });
}
