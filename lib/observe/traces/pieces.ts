// Embedded Postgres runs one statement at a time and cannot interrupt it, so a long read is made of short ones.

import pLimit from 'p-limit';
import { type Database, Prisma } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { type PlannerSetting, queryWithoutJit } from './without-jit';

/** How long one statement should take. */
const PIECE_MS = 40;

export interface PieceContext {
  db: Database;
  /** Without them, the database is taken to be embedded. */
  settings?: Pick<Settings, 'databaseUrl'>;
}

/** On embedded Postgres all long reads take turns, so that a call waits for one piece however many of them run. */
const inTurn = pLimit(1);

/** Runs the statements of one long read, and fits their `size` to the time that they take. */
export class Pieces {
  private lastMs = 0;

  constructor(
    private readonly context: PieceContext,
    public size: number,
    private readonly limits: { min: number; max: number },
  ) {}

  query<Row>(query: Prisma.Sql, off: PlannerSetting[] = ['enable_seqscan']): Promise<Row[]> {
    const run = async (): Promise<Row[]> => {
      const began = performance.now();
      const rows = await queryWithoutJit<Row>(this.context.db, query, off);
      this.lastMs = performance.now() - began;
      return rows;
    };
    return this.context.settings?.databaseUrl ? run() : inTurn(run);
  }

  /** Call this after a statement that read a whole piece. */
  resize(): void {
    const factor = this.lastMs < PIECE_MS ? 2 : this.lastMs > 2 * PIECE_MS ? 0.5 : 1;
    this.size = Math.min(this.limits.max, Math.max(this.limits.min, Math.round(this.size * factor)));
  }

  /** The items, as many at a time as fit one statement. */
  *split<Item>(items: Item[]): Generator<Item[]> {
    for (let done = 0; done < items.length; this.resize()) {
      const some = items.slice(done, done + this.size);
      done += some.length;
      yield some;
    }
  }
}

/** For statements about a list of traces. Each trace is looked up in every day of spans. */
export const piecesOfTraces = (db: Database): Pieces => new Pieces({ db }, 200, { min: 20, max: 2000 });

/** OFFSET keeps a further condition from leading Postgres to another index than that of traces. */
export const spansOfTraces = (traceIds: string[], since?: Date): Prisma.Sql =>
  Prisma.sql`SELECT * FROM spans WHERE trace_id = ANY (${traceIds}::text[]) ${since ? Prisma.sql`AND started_at >= ${since}` : Prisma.empty} OFFSET 0`;

const MAX_LATEST_SPANS = 60_000;

/** A table named `spans` for a summary of the latest calls, which must end even where none of the spans is such a call. */
export const latestSpans = (indexed: Prisma.Sql): Prisma.Sql =>
  Prisma.sql`(SELECT * FROM spans WHERE ${indexed} ORDER BY started_at DESC LIMIT ${MAX_LATEST_SPANS}) AS spans`;
