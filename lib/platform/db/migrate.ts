import { hash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { escapeIdentifier, escapeLiteral, type PoolClient } from 'pg';
import { CommandError } from '@/lib/util/errors';
import { log } from '../log';
import { packagePath } from '../paths';
import { checkRequirements } from './diagnose';
import { sqlStateOf } from './errors';
import { adaptSql, installComment, type SchemaLayout } from './layout';
import type { DatabasePool } from './pool';

/** Less than the second after which Postgres looks for a deadlock, so a running server is never the one that is cancelled. */
const LOCK_WAIT_MS = 300;
const RETRY_MS = 1000;
const TRIES_PER_WARNING = 30;
const CHANGED_TABLE = /^(?:ALTER TABLE|DROP TABLE|CREATE (?:UNIQUE )?INDEX \S+ ON) ("\w+")/gm;
const LOCK_NOT_AVAILABLE = '55P03';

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

/**
 * Locks the tables that these migrations change, all before the first change. Running servers queue behind a lock
 * that is being waited for, so the wait is short and `upgrade` tries again.
 */
async function lockTables(client: PoolClient, migrations: string[]): Promise<void> {
  const named = migrations.flatMap((name) => [...sqlOf(name).matchAll(CHANGED_TABLE)].map(([, table]) => table));
  const { rows } = await client.query<{ name: string }>(
    'SELECT DISTINCT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL',
    [named],
  );
  await client.query(`SET LOCAL lock_timeout = ${Math.ceil(LOCK_WAIT_MS / (rows.length || 1))}`);
  if (rows.length) await client.query(`LOCK TABLE ${rows.map(({ name }) => name).join(', ')}`);
}

/** Format 1 put its days of spans in `span_days` whatever its schema was, where another install would meet them. */
async function leaveSpanDays(client: PoolClient, layout: SchemaLayout): Promise<void> {
  const { rows } = await client.query<{ sql: string }>(
    `SELECT format('ALTER TABLE %s SET SCHEMA %I', inhrelid::regclass, current_schema()) AS sql
     FROM pg_inherits WHERE inhparent = 'spans'::regclass`,
  );
  for (const { sql } of rows) await client.query(sql);
  const { sql } = (await client.query("SELECT pg_get_functiondef('ensure_span_day'::regproc) AS sql")).rows[0];
  await client.query(adaptSql(sql, layout));
}

/** Applies Prisma's SQL files without its native engine, which would have to be downloaded. Servers take turns. */
export async function migrate(client: PoolClient, layout: SchemaLayout, wanted = knownMigrations()): Promise<void> {
  const { schema, requested, neighbours } = layout;
  // A role's own limits are meant for short statements.
  await client.query('SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0');
  const lock = schema === 'public' ? 'skillops.migrate' : `skillops.migrate.${schema}`;
  await client.query('SELECT pg_advisory_xact_lock(hashtext($1))', [lock]);
  const { hasSchema } = await checkRequirements(client, schema);
  if (!hasSchema) await client.query(`CREATE SCHEMA ${escapeIdentifier(schema)}`);
  await client.query(HISTORY);
  const applied = await appliedMigrations(client);
  refuseUnknown(applied, 'The database', ', or give it a database or a schema of its own. Nothing was changed');
  if (!applied.length && neighbours.length)
    log.warn(
      `Creating a new install in the schema ${schema}. This database also has one in: ${neighbours.join(', ')}.`,
    );

  const pending = wanted.filter((name) => !applied.includes(name));
  await lockTables(client, pending);
  for (const name of pending) {
    const sql = sqlOf(name);
    await client.query(adaptSql(sql, layout));
    await client.query(
      'INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count) VALUES ($1, $2, $3, now(), 1)',
      [randomUUID(), hash('sha256', sql), name],
    );
  }
  const { mark } = (await client.query("SELECT obj_description('_prisma_migrations'::regclass, 'pg_class') AS mark"))
    .rows[0];
  if (mark) return;
  if (!layout.hasSideSchemas) await leaveSpanDays(client, layout);
  await client.query(`COMMENT ON TABLE _prisma_migrations IS ${escapeLiteral(installComment(requested))}`);
}

/** Migrates in one transaction, so a killed upgrade leaves the old format whole. Other servers may be running. */
export async function upgrade(pool: DatabasePool): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      return await pool.transaction(async (client) => {
        // If this machine dies, Postgres is not told, and would keep the tables locked.
        await client.query("SET LOCAL idle_in_transaction_session_timeout = '1min'");
        await migrate(client, pool.layout);
      });
    } catch (error) {
      if (sqlStateOf(error) !== LOCK_NOT_AVAILABLE) throw error;
      if (tries % TRIES_PER_WARNING === 1)
        log.warn('The upgrade is waiting for a long transaction, such as a backup, to end. Running servers go on.');
      await sleep(RETRY_MS);
    }
  }
}
