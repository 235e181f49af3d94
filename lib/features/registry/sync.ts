import { newId } from '@/lib/core/ids';
import { storable } from '@/lib/core/storable';
import { type Change, change } from '@/lib/features/audit';
import type { Scan, ScannedSkill } from '@/lib/features/loader';
import type { Context } from '@/lib/platform/context';
import type { Prisma, Row } from '@/lib/platform/db';
import { storeBlobs } from './blobs';
import { PENDING } from './catalogue';
import { versionNumber } from './numbering';
import { makeStable } from './release';
import type { SyncResult } from './schema';

const ROWS_PER_INSERT = 250;

function versionRow(
  { definition, hash, files }: ScannedSkill,
  version: string,
  createdAt: Date,
): Prisma.VersionCreateManyInput {
  return {
    id: newId('ver'),
    skillName: definition.name,
    version,
    hash,
    definition: definition as Prisma.InputJsonObject,
    files,
    createdAt,
  };
}

/** The first scan into an empty database goes live as it is. */
async function registerBaseline({ tx, at, record }: Change, skills: ScannedSkill[]): Promise<void> {
  for (let start = 0; start < skills.length; start += ROWS_PER_INSERT) {
    const some = skills.slice(start, start + ROWS_PER_INSERT);
    await tx.skill.createMany({
      data: some.map(({ definition, enabled, hash }) => ({
        name: definition.name,
        enabled,
        scannedHash: hash,
        createdAt: at,
      })),
    });
    await tx.version.createMany({ data: some.map((skill) => versionRow(skill, skill.definition.version, at)) });
  }
  await tx.$executeRaw`UPDATE skills SET stable_id = versions.id FROM versions WHERE versions.skill = skills.name`;
  for (const { definition, enabled } of skills) {
    record('skill.registered', definition.name, { after: { version: definition.version, enabled } });
  }
}

/** Stores a folder's content as a version, unless an earlier one has it. The folder's older proposals lapse. */
async function storeVersion(
  { tx, at, record }: Change,
  scanned: ScannedSkill,
): Promise<{ skill: Row.Skill; version: Row.Version; base: string | null }> {
  const { name } = scanned.definition;
  const { versions, ...skill } = await tx.skill.upsert({
    where: { name },
    create: { name, enabled: false, scannedHash: scanned.hash, createdAt: at },
    update: { scannedHash: scanned.hash },
    include: { versions: { select: { id: true, version: true } } },
  });
  const lapsed = await tx.review.updateManyAndReturn({
    where: { version: { skillName: name }, status: { in: PENDING } },
    data: { status: 'superseded' },
  });
  const numberOf = (id: string | null): string | null => versions.find((version) => version.id === id)?.version ?? null;
  for (const review of lapsed) record('review.superseded', name, { before: { version: numberOf(review.versionId) } });

  const number = versionNumber(
    scanned.definition.version,
    versions.map(({ version }) => version),
  );
  const version =
    (await tx.version.findUnique({ where: { skillName_hash: { skillName: name, hash: scanned.hash } } })) ??
    (await tx.version.create({ data: versionRow(scanned, number, at) }));
  return { skill, version, base: numberOf(skill.stableId) };
}

/**
 * Takes a scan of the skills folder in. Each new or changed skill becomes a review, or with `releaseAtOnce` goes live.
 * A skill that is missing or broken keeps the version it has.
 */
export async function syncSkills(
  context: Context,
  scan: Scan,
  { releaseAtOnce }: { releaseAtOnce: boolean },
): Promise<SyncResult> {
  const changedSince = (
    rows: { name: string; scannedHash: string | null; stable: { hash: string } | null }[],
  ): ScannedSkill[] => {
    const known = new Map(rows.map((row) => [row.name, releaseAtOnce ? row.stable?.hash : row.scannedHash]));
    return scan.skills.filter(({ definition, hash }) => known.get(definition.name) !== hash);
  };
  const select = { name: true, scannedHash: true, stable: { select: { hash: true } } } as const;
  const needed = changedSince(await context.db.skill.findMany({ select }));
  await storeBlobs(
    context.db,
    needed.flatMap(({ files }) => Object.values(files).map(({ hash }) => hash)),
    scan.blobs,
  );

  return change(context, async (work) => {
    const { tx, at, record } = work;
    const result: SyncResult = { reviews: [], problems: scan.problems };
    await tx.install.updateMany({ data: { problems: storable(scan.problems) } });
    const rows = await tx.skill.findMany({ select });
    if (!rows.length) {
      await registerBaseline(work, needed);
      return result;
    }
    // Another replica may have taken the same change in while the files were being stored.
    for (const scanned of changedSince(rows).filter((skill) => needed.includes(skill))) {
      const { skill, version, base } = await storeVersion(work, scanned);
      if (version.id === skill.stableId) continue;
      if (releaseAtOnce) {
        await makeStable(work, skill, version, scanned.enabled);
        continue;
      }
      const id = newId('rev');
      await tx.review.create({
        data: {
          id,
          versionId: version.id,
          baseVersion: base,
          status: 'open',
          proposedBy: context.actor.personId,
          createdAt: at,
        },
      });
      record('review.opened', skill.name, { before: { version: base }, after: { version: version.version } });
      result.reviews.push({ id, skill: skill.name, version: version.version });
    }
    return result;
  });
}
