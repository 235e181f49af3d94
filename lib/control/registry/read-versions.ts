import { LRUCache } from 'lru-cache';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { versionOf } from '@/lib/gateway';
import type { Prisma, Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { chunksOf } from '@/lib/util/collections';

const VERSIONS_PER_QUERY = 250;
/** A version never changes, and an open review asks for its versions every few seconds. */
const recent = new LRUCache<string, SkillVersion>({
  max: 10_000,
  ttl: 60_000,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});

/** Reads versions a few at a time, so that calls are served meanwhile. Returns a function that gives each by its id. */
export async function readVersions(
  db: Transaction,
  ids: (string | null | undefined)[],
): Promise<(id: string) => SkillVersion> {
  const versions = new Map(ids.flatMap((id) => (id ? [[id, recent.get(id)]] : [])));
  const missing = [...versions.keys()].filter((id) => !versions.get(id));
  for (const some of chunksOf(missing, VERSIONS_PER_QUERY))
    await mapInSlices(await db.version.findMany({ where: { id: { in: some } } }), (row) => {
      const version = versionOf(row);
      versions.set(row.id, version);
      recent.set(row.id, version);
    });
  return (id) => versions.get(id) as SkillVersion;
}

export async function findVersions(db: Transaction, where: Prisma.VersionWhereInput): Promise<SkillVersion[]> {
  const ids = (await db.version.findMany({ where, select: { id: true } })).map(({ id }) => id);
  return ids.map(await readVersions(db, ids));
}
