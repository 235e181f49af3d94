import { ProgramThread } from '@/lib/platform/thread';
import type { IndexSnapshot } from './snapshot';
import { type RoutingThread, ThreadedIndex } from './threaded-index';

const IDLE_MS = 300_000;
/** How many indexes that nothing uses are kept, since a review and then its release ask for the same ones. */
const SPARE_INDEXES = 3;

/** The routing thread and its indexes. An index that is in use is never dropped. */
export class IndexPool {
  /** The one that was used last comes last. */
  private readonly indexes = new Map<string, ThreadedIndex>();
  private readonly thread: RoutingThread;

  /** An idle thread ends unless `staysWarm` says otherwise. After `onEnd`, no index of that thread can be used. */
  constructor({ staysWarm, onEnd }: { staysWarm(): boolean; onEnd(): void }) {
    this.thread = new ProgramThread('routing-thread', {
      idleMs: IDLE_MS,
      onIdle: () => {
        if (!staysWarm()) return true;
        this.dropSpare(0);
        return false;
      },
      onEnd: () => {
        for (const index of this.indexes.values()) index.forget();
        this.indexes.clear();
        onEnd();
      },
    });
  }

  /** Builds the index unless the thread has it. Each call needs its `release`. */
  async acquire(snapshot: IndexSnapshot): Promise<ThreadedIndex> {
    const { key } = snapshot;
    const index = this.indexes.get(key) ?? new ThreadedIndex(this.thread, snapshot);
    this.indexes.delete(key);
    this.indexes.set(key, index);
    index.users++;
    try {
      await index.built;
      return index;
    } catch (error) {
      if (this.indexes.get(key) === index) this.indexes.delete(key);
      index.drop();
      throw error;
    }
  }

  release(index?: ThreadedIndex): void {
    if (index && --index.users === 0) this.dropSpare(SPARE_INDEXES);
  }

  /** Keeps an index for as long as `work` takes. */
  async using<Result>(index: ThreadedIndex, work: () => Promise<Result>): Promise<Result> {
    index.users++;
    try {
      return await work();
    } finally {
      this.release(index);
    }
  }

  close(): void {
    this.thread.stop();
  }

  private dropSpare(kept: number): void {
    const spare = [...this.indexes].filter(([, { users }]) => !users);
    for (const [key, index] of spare.slice(0, Math.max(0, spare.length - kept))) {
      this.indexes.delete(key);
      index.drop();
    }
  }
}
