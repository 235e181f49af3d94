import { makeStable } from '@/lib/control/changes/rollouts';
import * as registry from '@/lib/control/registry';
import { syncScenarios } from '@/lib/control/scenarios';
import type { Scan, ScannedSkill } from '@/lib/control/sources/folder';
import { type Change, change } from '@/lib/platform/change';
import { saveScanProblems } from '@/lib/platform/install';
import { storable } from '@/lib/util/storable';
import { withStoredMessages } from '@/lib/util/stored-messages';
import { planFromSource, proposeFromSource } from './intake';
import type { SyncResult } from './schema';

/** The first scan into an empty database is released without review. */
async function registerFirstScan(work: Change, skills: ScannedSkill[]): Promise<void> {
  await registry.storeVersions(work, await planFromSource(work, 'folder', skills));
  await registry.markSeen(work.tx, 'folder', skills);
  const disabled = skills.filter(({ enabled }) => !enabled).map(({ definition }) => definition.name);
  await registry.setAllVersionsStable(work, disabled);
  for (const { definition, enabled } of skills)
    work.record('skill.registered', definition.name, { after: { version: definition.version, enabled } });
}

/** Stores versions that need no review. They are released after the flags are saved, since a first release reads its flag. */
async function storeUnreviewed(work: Change, skills: ScannedSkill[]): Promise<registry.NumberedContent[]> {
  const plans = await planFromSource(work, 'folder', skills);
  await registry.storeVersions(work, plans);
  await registry.markSeen(work.tx, 'folder', skills);
  return plans;
}

/** The flags of those skills for which the folder now says something else than is saved. */
async function withNewFlags({ tx }: Change, skills: ScannedSkill[]) {
  const select = { skillName: true, enabled: true, hasTests: true };
  const rows = await tx.source.findMany({ where: { origin: 'folder' }, select });
  const saved = new Map(rows.map((row) => [row.skillName, row]));
  return skills
    .map(({ definition: { name }, enabled, hasTests }) => ({ name, enabled, hasTests }))
    .filter(
      ({ name, enabled, hasTests }) => saved.get(name)?.enabled !== enabled || saved.get(name)?.hasTests !== hasTests,
    );
}

/**
 * Applies a scan of the skills folder. Each new or changed skill becomes a review, or with `releaseAtOnce` is released.
 * A skill that is missing or broken keeps the version it has. A changed `enabled` flag needs no review.
 */
export async function syncSkills(
  context: registry.RegistryContext,
  scan: Scan,
  { releaseAtOnce }: { releaseAtOnce: boolean },
): Promise<SyncResult> {
  const { db, catalogue } = context;
  const waiting = scan.skills.filter(
    ({ definition }) => releaseAtOnce && catalogue.skills.get(definition.name)?.pending,
  );
  const changed = [...new Set([...(await registry.filterUnseen(db, 'folder', scan.skills)), ...waiting])];
  await registry.storeBlobs(db, registry.fileHashesOf(changed), scan.blobs);

  return change(context, async (work) => {
    const result: SyncResult = { reviews: [], problems: scan.problems, switches: [] };
    let unreviewed: registry.NumberedContent[] = [];
    await saveScanProblems(work.tx, storable(scan.problems.map(withStoredMessages)));
    if (!(await work.tx.skill.count())) await registerFirstScan(work, changed);
    else if (releaseAtOnce) unreviewed = await storeUnreviewed(work, changed);
    else result.reviews = (await proposeFromSource(work, { origin: 'folder' }, changed)).reviews;
    // A broken skill still has its folder.
    const broken = scan.problems.flatMap(({ skill }) => skill ?? []);
    const present = [...scan.skills.map(({ definition }) => definition.name), ...broken];
    if (scan.complete) await registry.updateFolderGone(work.tx, present);
    // A scenario that has become unreadable keeps its last good form, as a broken skill does.
    const faulty = new Set(scan.problems.map(({ file }) => file));
    if (scan.complete) await syncScenarios(work, 'folder', scan.scenarios, ({ file }) => !faulty.has(file ?? ''));

    const skills = await withNewFlags(work, scan.skills);
    await registry.saveTested(work.tx, 'folder', skills);
    result.switches = await registry.applyEnabledFlags(
      work,
      new Map(skills.map(({ name, enabled }) => [name, enabled])),
      {
        origin: 'folder',
        mayTurn: (_, on) => !on || releaseAtOnce,
        areKnown: scan.flagsKnown,
      },
    );
    await makeStable(
      work,
      unreviewed.map(({ name, version }) => ({ name, version: { id: version.id, version: version.number } })),
    );
    return result;
  });
}
