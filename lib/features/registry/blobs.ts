import type { ReadBlobs } from '@/lib/core/definition';
import type { Database } from '@/lib/platform/db';

const HASHES_PER_QUERY = 1000;
const BYTES_PER_INSERT = 2 ** 21;

export function blobReader(db: Database): ReadBlobs {
  return async (hashes) => {
    const rows = await db.blob.findMany({ where: { hash: { in: hashes } } });
    return new Map(rows.map(({ hash, bytes }) => [hash, bytes]));
  };
}

/** Stores those of `hashes` that are new, in short statements. A blob that no version comes to use does no harm. */
export async function storeBlobs(db: Database, hashes: string[], blobs: Map<string, Uint8Array>): Promise<void> {
  const wanted = [...new Set(hashes)];
  while (wanted.length) {
    const asked = wanted.splice(0, HASHES_PER_QUERY);
    const stored = new Set(
      (await db.blob.findMany({ where: { hash: { in: asked } }, select: { hash: true } })).map((row) => row.hash),
    );
    const fresh = asked
      .filter((hash) => !stored.has(hash))
      .map((hash) => ({ hash, bytes: blobs.get(hash) as Uint8Array<ArrayBuffer> }));
    while (fresh.length) {
      let size = 0;
      const count = fresh.findIndex(({ bytes }) => {
        size += bytes.length;
        return size > BYTES_PER_INSERT;
      });
      await db.blob.createMany({ data: fresh.splice(0, count + 1 || fresh.length), skipDuplicates: true });
    }
  }
}
