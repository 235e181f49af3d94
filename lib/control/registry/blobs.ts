import type { ReadBlobs, SkillContent } from '@/lib/domain/skill/definition';
import { sha256 } from '@/lib/domain/skill/digest';
import type { ActorContext } from '@/lib/platform/context';
import type { Database, Transaction } from '@/lib/platform/db';
import { chunksBySize, chunksOf } from '@/lib/util/collections';
import { addMs, DAY_MS, HOUR_MS } from '@/lib/util/time';

const HASHES_PER_QUERY = 1000;
const BYTES_PER_INSERT = 2 ** 21;

export function blobReader(db: Transaction): ReadBlobs {
  return async (hashes) => {
    const rows = await db.blob.findMany({ where: { hash: { in: hashes } } });
    return new Map(rows.map(({ hash, bytes }) => [hash, bytes]));
  };
}

export const fileHashesOf = (contents: SkillContent[]): string[] =>
  contents.flatMap(({ files }) => Object.values(files).map(({ hash }) => hash));

/** The hashes that are not stored. Stored blobs are kept for another day, since the caller is about to use them. */
export async function missingBlobs(db: Transaction, hashes: string[]): Promise<string[]> {
  const missing = new Set(hashes);
  const now = new Date();
  for (const asked of chunksOf([...missing], HASHES_PER_QUERY)) {
    const where = { hash: { in: asked } };
    await db.blob.updateMany({ where: { ...where, usedAt: { lt: addMs(now, -HOUR_MS) } }, data: { usedAt: now } });
    for (const { hash } of await db.blob.findMany({ where, select: { hash: true } })) missing.delete(hash);
  }
  return [...missing];
}

/** Stores the blobs of `hashes` that are new, in statements of limited size. */
export async function storeBlobs(db: Transaction, hashes: string[], blobs: Map<string, Uint8Array>): Promise<void> {
  const fresh = (await missingBlobs(db, hashes)).map((hash) => ({
    hash,
    bytes: blobs.get(hash) as Uint8Array<ArrayBuffer>,
  }));
  for (const data of chunksBySize(fresh, BYTES_PER_INSERT, ({ bytes }) => bytes.length))
    await db.blob.createMany({ data, skipDuplicates: true });
}

export async function uploadBlobs({ db }: ActorContext, input: { blobs: string[] }): Promise<void> {
  const blobs = new Map(input.blobs.map((text) => Buffer.from(text, 'base64')).map((bytes) => [sha256(bytes), bytes]));
  await storeBlobs(db, [...blobs.keys()], blobs);
}

/** Removes the uploaded files that no version uses. */
export async function removeUnusedBlobs(db: Database, now: Date): Promise<void> {
  await db.$executeRaw`
    DELETE FROM blobs WHERE used_at < ${addMs(now, -DAY_MS)} AND NOT EXISTS (
      SELECT FROM (SELECT file.value ->> 'hash' AS hash FROM versions, json_each(files) AS file) AS held WHERE held.hash = blobs.hash)`;
}
