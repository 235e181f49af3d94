import { hash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import type { Pool } from 'pg';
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

/** Applies Prisma's SQL files, all or none, without its native engine, which would have to be downloaded. */
export async function migrate(pool: Pool): Promise<void> {
  const known = readdirSync(packagePath('prisma', 'migrations'), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => entry.name)
    .sort();
  const client = await pool.connect();
  try {
    await client.query(`BEGIN; SELECT pg_advisory_xact_lock(hashtext('skillops.migrate')); ${HISTORY}`);
    const { rows } = await client.query<{ name: string }>('SELECT migration_name AS name FROM _prisma_migrations');
    const applied = rows.map((row) => row.name);
    const foreign = applied.find((name) => !known.includes(name));
    if (foreign) {
      throw new CommandError(
        `The database has a migration that this SkillOps does not know (${foreign}). Upgrade SkillOps, or give it a database of its own.`,
      );
    }
    for (const name of known.filter((name) => !applied.includes(name))) {
      const sql = readFileSync(packagePath('prisma', 'migrations', name, 'migration.sql'), 'utf8');
      await client.query(sql);
      await client.query(
        'INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count) VALUES ($1, $2, $3, now(), 1)',
        [randomUUID(), hash('sha256', sql), name],
      );
    }
    await client.query('COMMIT');
  } finally {
    // Closing the connection rolls back whatever was not committed.
    client.release(true);
  }
}
