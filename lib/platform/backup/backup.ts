import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { readdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { PoolClient } from 'pg';
import type { DatabasePool } from '@/lib/platform/db';
import { appliedMigrations, refuseUnknown } from '@/lib/platform/db/migrate';
import type { Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';
import { SKILL_DATA } from '../data-folder';
import { type BackupPart, tablesOf } from './format';

const ROWS_PER_PART = 1000;
/** A row of these may be many megabytes. */
const LARGE_ROWS: Record<string, number> = { blobs: 8, keyed_calls: 32, flow_runs: 32 };

async function* rowsOf(client: PoolClient, table: string): AsyncGenerator<BackupPart> {
  await client.query(`DECLARE dump CURSOR FOR SELECT whole::text AS text FROM "${table}" AS whole`);
  for (;;) {
    const { rows } = await client.query<{ text: string }>(`FETCH ${LARGE_ROWS[table] ?? ROWS_PER_PART} FROM dump`);
    if (!rows.length) break;
    yield { table, rows: rows.map(({ text }) => text) };
  }
  await client.query('CLOSE dump');
}

/** `before` leaves out what later transactions wrote, so that spans agree with the rollups that were read earlier. */
async function* spansOf(client: PoolClient, before: string | null): AsyncGenerator<BackupPart> {
  let after = ['-infinity', '00000000-0000-0000-0000-000000000000'];
  for (;;) {
    const { rows } = await client.query<{ text: string; at: string; id: string }>(
      `SELECT whole::text AS text, started_at::text AS at, id FROM spans AS whole
       WHERE (started_at, id) > ($1, $2) AND started_at >= $1 AND ($3::xid IS NULL OR age(xmin) > age($3::xid))
       ORDER BY started_at, id LIMIT ${ROWS_PER_PART}`,
      [...after, before],
    );
    const last = rows.at(-1);
    if (!last) break;
    after = [last.at, last.id];
    yield { table: 'spans', rows: rows.map(({ text }) => text) };
  }
}

async function* filesIn(dir: string): AsyncGenerator<BackupPart> {
  for (const entry of existsSync(dir) ? await readdir(dir, { recursive: true, withFileTypes: true }) : []) {
    if (!entry.isFile()) continue;
    const file = path.relative(dir, path.join(entry.parentPath, entry.name));
    yield { file, bytes: '' };
    for await (const chunk of createReadStream(path.join(dir, file), { highWaterMark: 2 ** 20 }))
      yield { file, bytes: chunk.toString('base64') };
  }
}

async function* partsOf(
  client: PoolClient,
  { databaseUrl, dataDir }: Settings,
  watch: () => AbortSignal,
): AsyncGenerator<object> {
  await client.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
  const migrations = await appliedMigrations(client).catch(() => {
    throw new CommandError("That database holds no SkillOps. Run this with the server's settings.");
  });
  refuseUnknown(migrations, 'The database');
  yield { skillops_backup: 1, migrations };
  // Only on embedded Postgres does a backup block a stop, so only there does it give way.
  const stopWaits = databaseUrl ? undefined : watch();
  for (const table of tablesOf(migrations).filter((name) => name !== 'spans'))
    for await (const part of rowsOf(client, table)) {
      stopWaits?.throwIfAborted();
      yield part;
    }
  // Embedded Postgres serves nobody else during a transaction, so the bulk is read outside it.
  const before = databaseUrl ? null : (await client.query('SELECT pg_current_xact_id()::xid::text AS id')).rows[0].id;
  if (before) await client.query('COMMIT');
  yield* spansOf(client, before);
  yield* filesIn(path.join(dataDir, SKILL_DATA));
}

/** Writes the database as it was at one moment, and the skills' data folder. The file appears only once it is whole. */
export async function backUp(pool: DatabasePool, settings: Settings, file: string): Promise<void> {
  const draft = `${file}.partial`;
  async function* lines(parts: AsyncIterable<object>): AsyncGenerator<string> {
    for await (const part of parts) yield `${JSON.stringify(part)}\n`;
  }
  try {
    await pool.stops.giveWay((watch) =>
      pool.transaction((client) =>
        pipeline(
          lines(partsOf(client, settings, watch)),
          createGzip({ level: 3 }),
          createWriteStream(draft, { mode: 0o600, flush: true }),
        ),
      ),
    );
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
