import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { appendFile, mkdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { PoolClient } from 'pg';
import { fileManifestSchema } from '@/lib/domain/skill/definition';
import type { DatabasePool } from '@/lib/platform/db';
import type { SchemaLayout } from '@/lib/platform/db/layout';
import { knownMigrations, migrate, refuseUnknown } from '@/lib/platform/db/migrate';
import { CommandError, messageOf } from '@/lib/util/errors';
import { SKILL_DATA } from '../data-folder';
import { headerSchema, partSchema, tablesOf } from './format';

const FOREIGN_KEYS = `
  SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS drop,
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid)) AS add
  FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text = ANY($1)`;
const SEQUENCES = `
  SELECT format('SELECT setval(pg_get_serial_sequence(%L, %L), max(%I)) FROM %I', table_name, column_name, column_name, table_name) AS move
  FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = ANY($1) AND column_default LIKE 'nextval%'`;

export async function* valuesIn(file: string): AsyncGenerator<unknown> {
  const input = pipeline(createReadStream(file), createGunzip(), () => {});
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line);
  } catch (error) {
    // Safari unpacks what it downloads.
    const cause = messageOf(error).replace(
      'incorrect header check',
      'it is not gzip; if it was unpacked, gzip it again',
    );
    throw new CommandError(`${file} is not a whole SkillOps backup (${cause}). Nothing was restored.`);
  }
}

async function insert(client: PoolClient, table: string, rows: string[]): Promise<void> {
  const records = `unnest($1::text[]::"${table}"[]) AS record`;
  if (table === 'spans')
    await client.query(
      `SELECT ensure_span_day(day) FROM (SELECT DISTINCT (started_at AT TIME ZONE 'UTC')::date AS day FROM ${records}) AS days`,
      [rows],
    );
  await client.query(`INSERT INTO "${table}" SELECT * FROM ${records}`, [rows]);
}

async function load(client: PoolClient, layout: SchemaLayout, file: string, filesDir: string): Promise<void> {
  const values = valuesIn(file);
  const header = headerSchema.safeParse((await values.next()).value).data;
  if (!header) throw new CommandError(`${file} is not a backup that this SkillOps can read.`);
  refuseUnknown(header.migrations, 'The backup');
  // Rows go into the tables as they were, and later migrations then run over them.
  await migrate(client, layout, header.migrations);
  const tables = tablesOf(header.migrations);
  const keys = (await client.query<{ drop: string; add: string }>(FOREIGN_KEYS, [tables])).rows;
  for (const { drop } of keys) await client.query(drop);
  for await (const value of values) {
    const part = partSchema.parse(value);
    if ('table' in part && tables.includes(part.table)) await insert(client, part.table, part.rows);
    else if ('file' in part && fileManifestSchema.keyType.safeParse(part.file).success) {
      await mkdir(path.dirname(path.join(filesDir, part.file)), { recursive: true });
      await appendFile(path.join(filesDir, part.file), part.bytes, 'base64');
    } else throw new CommandError(`${file} holds something that no backup does. Nothing was restored.`);
  }
  for (const { add } of keys) await client.query(add);
  for (const { move } of (await client.query<{ move: string }>(SEQUENCES, [tables])).rows) await client.query(move);
  await migrate(client, layout);
  // An alert that was waiting is out of date by now, and has probably been sent since.
  await client.query(
    `UPDATE deliveries SET status = 'failed', error = 'Not sent before the backup.' WHERE status = 'pending'`,
  );
  for (const table of tablesOf(knownMigrations())) await client.query(`ANALYZE "${table}"`);
}

/** Fills an empty database, all or nothing. It never overwrites. */
export async function restore(pool: DatabasePool, dataDir: string, file: string): Promise<void> {
  const skillData = path.join(dataDir, SKILL_DATA);
  const draft = `${skillData}.partial`;
  await rm(draft, { recursive: true, force: true });
  try {
    await pool.transaction(async (client) => {
      if ((await client.query(`SELECT 1 WHERE to_regclass('_prisma_migrations') IS NOT NULL`)).rowCount)
        throw new CommandError(
          'That database is in use. Restore into a new SKILLOPS_DATA_DIR, or an empty database at DATABASE_URL.',
        );
      await load(client, pool.layout, file, draft);
    });
    // A move from embedded Postgres to a server may keep its data folder, whose files are then the newer ones.
    if (existsSync(draft) && !(existsSync(skillData) && readdirSync(skillData).length)) await rename(draft, skillData);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
