import { chunksBySize, chunksOf } from '@/lib/core/collections';
import type { ReadBlobs } from '@/lib/core/definition';
import type { Database, Transaction } from '@/lib/platform/db';

const HASHES_PER_QUERY = 1000;
const BYTES_PER_INSERT = 2 ** 21;

export function blobReader(db: Database): ReadBlobs {
  return async (hashes) => {
    const rows = await db.blob.findMany({ where: { hash: { in: hashes } } });
    return new Map(rows.map(({ hash, bytes }) => [hash, bytes]));
  };
}

export async function missingBlobs(db: Transaction, hashes: string[]): Promise<string[]> {
  const missing = new Set(hashes);
  for (const asked of chunksOf([...missing], HASHES_PER_QUERY))
    for (const { hash } of await db.blob.findMany({ where: { hash: { in: asked } }, select: { hash: true } }))
      missing.delete(hash);
  return [...missing];
}

/** Stores those of `hashes` that are new, in short statements. A blob that no version comes to use does no harm. */
export async function storeBlobs(db: Transaction, hashes: string[], blobs: Map<string, Uint8Array>): Promise<void> {
  const fresh = (await missingBlobs(db, hashes)).map((hash) => ({
    hash,
    bytes: blobs.get(hash) as Uint8Array<ArrayBuffer>,
  }));
  for (const data of chunksBySize(fresh, BYTES_PER_INSERT, ({ bytes }) => bytes.length))
    await db.blob.createMany({ data, skipDuplicates: true });
}
