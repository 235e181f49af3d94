import { hash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import type { Pool, PoolClient } from 'pg';
import { CommandError } from '@/lib/core/errors';
import { packagePath } from '../paths';

// Prisma's own table, so `prisma migrate status` and `migrate dev` agree with what is applied here.
const HISTORY = `CREATE TABLE IF NOT EXISTS _prisma_migrations (
  id varchar(36) PRIMARY KEY,
  checksum varchar(64) NOT NULL,
  finished_at timestamptz,
  migration_name varchar(255) NOT NULL,
  logs text,
  rolled_back_at timestamptz,
  started_at timestamptz NOT NULL DEFAULT now(),
  applied_steps_count integer NOT NULL DEFAULT 0
)`;

export function knownMigrations(): string[] {
  return readdirSync(packagePath('prisma', 'migrations'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => entry.name)
    .sort();
}

export const sqlOf = (name: string): string =>
  readFileSync(packagePath('prisma', 'migrations', name, 'migration.sql'), 'utf8');

export async function appliedMigrations(client: PoolClient): Promise<string[]> {
  const { rows } = await client.query<{ name: string }>(
    'SELECT migration_name AS name FROM _prisma_migrations ORDER BY 1',
  );
  return rows.map((row) => row.name);
}

export function refuseUnknown(migrations: string[], holder: string, otherwise = ''): void {
  const foreign = migrations.find((name) => !knownMigrations().includes(name));
  if (foreign)
    throw new CommandError(
      `${holder} has a migration that this SkillOps does not know (${foreign}). Upgrade SkillOps${otherwise}.`,
    );
}

/** Applies Prisma's SQL files without its native engine, which would have to be downloaded. Servers take turns. */
export async function migrate(client: PoolClient, wanted = knownMigrations()): Promise<void> {
  await client.query(`SELECT pg_advisory_xact_lock(hashtext('skillops.migrate')); ${HISTORY}`);
  const applied = await appliedMigrations(client);
  refuseUnknown(applied, 'The database', ', or give it a database of its own');
  for (const name of wanted.filter((name) => !applied.includes(name))) {
    const sql = sqlOf(name);
    await client.query(sql);
    await client.query(
      'INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count) VALUES ($1, $2, $3, now(), 1)',
      [randomUUID(), hash('sha256', sql), name],
    );
  }
}

export async function inTransaction<Result>(
  pool: Pool,
  work: (client: PoolClient) => Promise<Result>,
): Promise<Result> {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    const result = await work(client);
    await client.query('COMMIT');
    return result;
  } finally {
    // Closing the connection rolls back whatever was not committed.
    client.release(true);
  }
}
