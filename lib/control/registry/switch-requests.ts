// What the `enabled` flag in a skills folder does to the switch. Only a change of the flag acts, so the console's switch
// holds for as long as the flag stays the same.

import { visibleTo } from '@/lib/domain/access/authorize';
import type { Change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { type Page, singlePage } from '@/lib/util/pagination';
import type { RegistryContext } from './context';
import type { SourceSwitch, SwitchRequest } from './schema';
import type { SourceOrigin } from './source-state';

interface FlagOptions {
  origin: SourceOrigin;
  /** Whether this source may move a skill's switch by itself. Any other move waits for an operator. */
  mayTurn(skill: string, on: boolean): boolean;
  /** False if the file that holds the flags could not be read. They then count only for skills that are new. */
  areKnown?: boolean;
}

/** Saves a source's flags, by skill name, and acts on those that changed. Call it after `markSeen`. */
export async function applyEnabledFlags(
  { tx, record }: Change,
  flags: Map<string, boolean>,
  { origin, mayTurn, areKnown = true }: FlagOptions,
): Promise<SourceSwitch[]> {
  const sources = await tx.source.findMany({
    where: { origin, skillName: { in: [...flags.keys()] } },
    select: { enabled: true, skill: { select: { name: true, enabled: true, stableId: true } } },
  });
  const running = await tx.rollout.findMany({ where: { status: 'running' }, select: { skillName: true } });
  const changed = sources.filter(({ enabled: before, skill }) =>
    areKnown ? before !== flags.get(skill.name) : before === null && !skill.enabled,
  );
  for (const enabled of [true, false]) {
    const names = changed.map(({ skill }) => skill.name).filter((name) => flags.get(name) === enabled);
    await tx.source.updateMany({ where: { origin, skillName: { in: names } }, data: { enabled, requested: null } });
  }

  const switches: SourceSwitch[] = [];
  for (const { enabled: before, skill } of changed) {
    const { name } = skill;
    const enabled = !skill.enabled;
    const isReleased = skill.stableId !== null || running.some(({ skillName }) => skillName === name);
    // A flag that is read for the first time may be older than the switch, as after an upgrade.
    const isFirstRead = before === null;
    if (flags.get(name) !== enabled || !isReleased || (isFirstRead && enabled)) continue;
    const applied = !isFirstRead && mayTurn(name, enabled);
    if (applied) {
      await tx.skill.update({ where: { name }, data: { enabled } });
      await clearSwitchRequests(tx, [name]);
      const after = { enabled, origin, reason: `enabled: ${enabled}` };
      record(enabled ? 'skill.enabled' : 'skill.disabled', name, { before: { enabled: skill.enabled }, after });
    } else await tx.source.updateMany({ where: { origin, skillName: name }, data: { requested: enabled } });
    switches.push({ skill: name, enabled, applied });
  }
  return switches;
}

export async function clearSwitchRequests(tx: Transaction, names: string[]): Promise<void> {
  await tx.source.updateMany({
    where: { skillName: { in: names }, requested: { not: null } },
    data: { requested: null },
  });
}

/** A first release switches a skill on, unless its folder says `enabled: false`. */
export async function enableAtFirstRelease(tx: Transaction, names: string[]): Promise<void> {
  if (!names.length) return;
  await tx.$executeRaw`
    UPDATE skills SET enabled = name NOT IN (SELECT skill FROM sources WHERE NOT sources.enabled AND NOT gone)
    WHERE name = ANY(${names}::text[])`;
}

/** The requests that still differ from the switch. Setting the switch answers one, even to the position that it has. */
export async function listSwitchRequests({ db, catalogue, actor }: RegistryContext): Promise<Page<SwitchRequest>> {
  const rows = await db.source.findMany({
    where: {
      skill: { stage: { not: 'archived' } },
      OR: [true, false].map((requested) => ({ requested, skill: { enabled: !requested } })),
    },
    select: { skillName: true, requested: true, gone: true },
    orderBy: { skillName: 'asc' },
    distinct: 'skillName',
  });
  const visible = visibleTo(actor, catalogue.skills);
  return singlePage(
    rows
      .filter(({ skillName }) => visible.has(skillName))
      .map(({ skillName: skill, requested, gone }) => ({
        skill,
        cause: gone ? 'removed' : requested ? 'enabled' : 'disabled',
        dependents: catalogue.dependentsOf(skill),
      })),
  );
}
