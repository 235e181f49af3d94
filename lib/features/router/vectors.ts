import { LRUCache } from 'lru-cache';
import { chunksOf } from '@/lib/core/collections';
import { sha256 } from '@/lib/core/digest';
import { DAY_MS } from '@/lib/core/time';
import type { Database } from '@/lib/platform/db';
import { causeOf } from '@/lib/platform/log';
import { atMost } from '@/lib/platform/repeating';
import { type Embedder, vectorFrom } from './embedders';
import type { VectorOf } from './meaning';

const QUERY_MS = 2000;
/** After a failure, queries do not wait on the model for this long. */
const REST_MS = 5000;
const KEYS_PER_READ = 500;
const UNUSED_DAYS = 90;

/** A model's vectors, kept in memory and, where there is a database, in Postgres. */
export class Vectors {
  private readonly recent = new LRUCache<string, Float32Array>({
    maxSize: 64 * 2 ** 20,
    sizeCalculation: (vector, text) => vector.byteLength + 2 * text.length + 200,
  });
  private failure = { until: 0, cause: '' };
  private dimensions?: number;

  constructor(
    readonly embedder: Embedder,
    private readonly db?: Database,
  ) {}

  /** For a live query, which may hold personal data and so is not stored. */
  async ofQuery(query: string): Promise<Float32Array> {
    const known = this.recent.get(query);
    if (known) return known;
    if (performance.now() < this.failure.until) throw new Error(this.failure.cause);
    let cause = `It gave no answer in ${QUERY_MS / 1000} s.`;
    await atMost(
      QUERY_MS,
      this.embed([query]).catch((error) => {
        cause = causeOf(error);
      }),
    );
    const vector = this.recent.get(query);
    if (vector) return vector;
    this.failure = { until: performance.now() + REST_MS, cause };
    throw new Error(cause);
  }

  readonly of = async (texts: string[]): Promise<VectorOf> => {
    const found = new Map(texts.map((text) => [text, this.recent.get(text)]));
    const lacking = (): string[] => [...found].flatMap(([text, vector]) => (vector ? [] : text));
    for (const some of chunksOf(lacking(), KEYS_PER_READ))
      for (const [text, vector] of await this.read(some)) found.set(text, this.keep(text, vector));
    for (const some of chunksOf(
      lacking().sort((a, b) => a.length - b.length),
      this.embedder.batch,
    )) {
      const made = await this.embed(some);
      const data = made.map(([text, vector]) => ({
        key: this.keyOf(text),
        vector: new Uint8Array(vector.slice().buffer),
        usedAt: new Date(),
      }));
      await this.db?.embedding.createMany({ data, skipDuplicates: true });
      for (const [text, vector] of made) found.set(text, vector);
    }
    return (text) => found.get(text) as Float32Array;
  };

  private keyOf(text: string): string {
    return sha256(`${this.embedder.id}\0${text}`);
  }

  private keep(text: string, vector: Float32Array): Float32Array {
    this.dimensions ??= vector.length;
    if (vector.length !== this.dimensions)
      throw new Error(
        'Its vectors have changed in length. Give the new model a name of its own in SKILLOPS_EMBEDDINGS_MODEL.',
      );
    this.recent.set(text, vector);
    return vector;
  }

  private async embed(texts: string[]): Promise<[string, Float32Array][]> {
    const vectors = await this.embedder.embed(texts);
    return texts.map((text, index) => [text, this.keep(text, vectors[index] as Float32Array)]);
  }

  private async read(texts: string[]): Promise<[string, Float32Array][]> {
    if (!this.db) return [];
    const byKey = new Map(texts.map((text) => [this.keyOf(text), text]));
    const key = { in: [...byKey.keys()] };
    await this.db.embedding.updateMany({
      where: { key, usedAt: { lt: new Date(Date.now() - DAY_MS) } },
      data: { usedAt: new Date() },
    });
    const rows = await this.db.embedding.findMany({ where: { key } });
    return rows.map((row) => [byKey.get(row.key) as string, vectorFrom(row.vector)]);
  }
}

export async function removeUnusedVectors(db: Database): Promise<void> {
  await db.embedding.deleteMany({ where: { usedAt: { lt: new Date(Date.now() - UNUSED_DAYS * DAY_MS) } } });
}
