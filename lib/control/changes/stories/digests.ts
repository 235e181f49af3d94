import { LRUCache } from 'lru-cache';
import { readVersions } from '@/lib/control/registry';
import { type Digest, digestOf } from '@/lib/domain/skill/digest';
import type { Prisma, Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';

/** A version never changes, so its digest is cached by its id. */
const cache = new LRUCache<string, Digest>({ max: 20_000 });

/** The digests of these versions, by skill and then by number. */
export async function digestsOf(
  db: Transaction,
  where: Prisma.VersionWhereInput,
): Promise<Map<string, Map<string, Digest>>> {
  const skills = new Map<string, Map<string, Digest>>();
  const versions = await db.version.findMany({ where, select: { id: true, skillName: true, version: true } });
  const missing = versions.map(({ id }) => id).filter((id) => !cache.has(id));
  const known = new Map(versions.map(({ id }) => [id, cache.get(id)]));
  const contentOf = await readVersions(db, missing);
  await mapInSlices(versions, ({ id, skillName, version }) => {
    const digest = known.get(id) ?? digestOf(contentOf(id));
    cache.set(id, digest);
    skills.set(skillName, (skills.get(skillName) ?? new Map()).set(version, digest));
  });
  return skills;
}
