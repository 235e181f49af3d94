import { PrismaPg } from '@prisma/adapter-pg';
import pg from 'pg';
import { CommandError } from '@/lib/core/errors';
import { newSecret } from '@/lib/core/ids';
import { causeOf } from '../log';
import type { Settings } from '../settings';
import { embeddedAddress, startEmbedded } from './embedded';
import { Prisma, PrismaClient } from './generated/client';
import { inTransaction, migrate } from './migrate';
import { optimiseOnlyHotWasm } from './tiering';

export type * as Row from './generated/client';
export { Prisma };
export type Database = PrismaClient;
export type Transaction = Prisma.TransactionClient;

export interface OpenDatabase {
  db: Database;
  pool: pg.Pool;
  close(): Promise<void>;
}

const STATEMENT_MS = 120_000;
const CONNECTION_FAULT =
  /ECONN|ENOENT|ENOTFOUND|EPIPE|ETIMEDOUT|reach database|connection (terminated|error)|closed the connection|terminating connection|timeout exceeded|Query read timeout|not queryable|No space left|system is (starting up|shutting down)|Unable to start a transaction/i;

/** The database could not be reached, as opposed to having refused a statement. */
export function isUnavailable(error: unknown): boolean {
  return error instanceof Error && CONNECTION_FAULT.test(`${'code' in error ? error.code : ''} ${causeOf(error)}`);
}

/** The SQLSTATE of a raw statement that Postgres refused, or ''. */
export function sqlStateOf(error: unknown): string {
  const meta = error instanceof Prisma.PrismaClientKnownRequestError ? error.meta : undefined;
  return (meta?.driverAdapterError as { cause?: { originalCode?: string } } | undefined)?.cause?.originalCode ?? '';
}

export function connect({ databaseUrl, dataDir }: Settings, patienceMs?: number): pg.Pool {
  const pool = new pg.Pool({
    ...(databaseUrl
      ? { connectionString: databaseUrl, max: 10, connectionTimeoutMillis: 5000, keepAlive: true }
      : { ...embeddedAddress(dataDir), max: 1, idleTimeoutMillis: 0, connectionTimeoutMillis: 30_000 }),
    // A connection that was dropped without a word would otherwise hold its statement for ever.
    query_timeout: patienceMs,
    // Prisma's adapter reads and writes timestamps as if every session were in UTC.
    onConnect: (client) => client.query("SET TIME ZONE 'UTC'"),
  });
  // A lost connection fails the statement that was using it, which is where the fault is handled.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return pool;
}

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
  const db = new PrismaClient({
    adapter: new PrismaPg(pool),
    transactionOptions: { maxWait: 30_000, timeout: 120_000 },
  });
  const close = async (): Promise<void> => {
    await db.$disconnect();
    await pool.end();
    await stopEmbedded?.();
  };
  try {
    const patient = connect(settings);
    await inTransaction(patient, migrate).finally(() => patient.end());
    await db.install.createMany({ data: { authSecret: newSecret() }, skipDuplicates: true });
    return { db, pool, close };
  } catch (error) {
    await close();
    if (error instanceof CommandError) throw error;
    const advice = settings.databaseUrl
      ? 'Check DATABASE_URL and that the server is running, or unset it to use the embedded database.'
      : 'If SkillOps is starting or stopping, wait for it and try again.';
    throw new CommandError(`Cannot use the database (${causeOf(error)}). ${advice}`);
  }
}

/** A filter for texts that hold these words as they are, which Prisma would hand to LIKE unescaped. */
export const containing = (words = '') =>
  ({ contains: words.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' }) as const;
