import { PrismaPg } from '@prisma/adapter-pg';
import { createInstall } from '../install';
import { log } from '../log';
import type { Settings } from '../settings';
import { explainFailure } from './diagnose';
import { startEmbedded } from './embedded';
import { Prisma, PrismaClient } from './generated/client';
import { upgrade } from './migrate';
import { DatabasePool } from './pool';
import { optimiseOnlyHotWasm } from './tiering';

export { isDatabaseError, isUnavailable, messageForCaller, sqlStateOf } from './errors';
export type * as Row from './generated/client';
export { type DatabasePool, Prisma };
export type Database = PrismaClient & Pick<DatabasePool, 'stops'>;
export type Transaction = Prisma.TransactionClient;

export interface OpenDatabase {
  db: Database;
  pool: DatabasePool;
  /** Ends within seconds, whatever Postgres does. */
  close(): Promise<void>;
}

const STATEMENT_MS = 120_000;

export const connect = (settings: Settings, queryTimeoutMs?: number): DatabasePool =>
  new DatabasePool(settings, queryTimeoutMs);

/**
 * Connects and migrates. Embedded Postgres is started if this process holds the data folder; otherwise it is the
 * running server's.
 */
export async function openDatabase(
  settings: Settings,
  { holdsFolder }: { holdsFolder: boolean },
): Promise<OpenDatabase> {
  optimiseOnlyHotWasm();
  const stopEmbedded = !settings.databaseUrl && holdsFolder ? await startEmbedded(settings.dataDir) : undefined;
  const pool = connect(settings, STATEMENT_MS);
  // Prisma holds nothing but the pool's connections, and its own way to disconnect waits for open transactions.
  const close = async (): Promise<void> => {
    await pool.close();
    await stopEmbedded?.();
  };
  try {
    const withoutTimeout = connect(settings);
    await upgrade(withoutTimeout).finally(() => withoutTimeout.close());
    (await pool.connect()).release();
    const { schema, requested } = pool.layout;
    if (requested && requested !== schema)
      log.warn(
        `This install is in the schema ${schema}, so that is used. Remove ?schema=${requested} from DATABASE_URL.`,
      );
    const prisma = new PrismaClient({
      adapter: new PrismaPg(pool, { schema }),
      transactionOptions: { maxWait: 30_000, timeout: 120_000 },
    });
    const db = Object.assign(prisma, { stops: pool.stops });
    await createInstall(db);
    return { db, pool, close };
  } catch (error) {
    await close();
    throw explainFailure(error, settings.databaseUrl);
  }
}

/** A filter for texts that hold these words as they are, which Prisma would hand to LIKE unescaped. */
export const containing = (words = '') =>
  ({ contains: words.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' }) as const;
