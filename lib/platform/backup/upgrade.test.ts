import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { brotliDecompressSync, gunzipSync, gzipSync } from 'node:zlib';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { openDatabase } from '@/lib/platform/db';
import { embeddedAddress, startEmbedded } from '@/lib/platform/db/embedded';
import { knownMigrations } from '@/lib/platform/db/migrate';
import { readSettings } from '@/lib/platform/settings';
import { runCli, startCli } from '@/lib/testing/cli';
import { freshDatabase } from '@/lib/testing/database';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey, signIn } from '@/lib/testing/people';
import { type Postgres, programOf, query, startPostgres } from '@/lib/testing/postgres';
import { ADMIN_TOKEN, startServer } from '@/lib/testing/server';
import * as stored from '@/lib/testing/stored-formats';

/**
 * Each released format has a folder in `fixtures`, which `fixtures/make.ts` had that release write. `busyTable` is one
 * that a later migration changes.
 */
const FORMATS = [{ format: 'format-1', migrations: ['0001_init'], busyTable: 'keyed_calls' }];

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
  await query(postgres.url, "ALTER ROLE postgres SET timezone = 'UTC'");
});
afterAll(() => postgres.remove());

const addressOf = (env) => env.DATABASE_URL ?? embeddedAddress(env.SKILLOPS_DATA_DIR);
const appliedIn = async (env) =>
  (await query(addressOf(env), 'SELECT migration_name FROM _prisma_migrations ORDER BY 1')).flatMap(Object.values);
const openOnce = (env) => openDatabase(readSettings(env), { holdsFolder: false }).then(({ close }) => close());

/** Works on a database that no server has open. */
async function offline(env, work) {
  const stop = env.DATABASE_URL ? undefined : await startEmbedded(env.SKILLOPS_DATA_DIR);
  return work().finally(stop);
}

/** Every row of these tables, as text, by the columns that they had before the upgrade. */
async function rowsIn(env, columns) {
  const selects = Object.entries(columns).map(
    ([table, list]) => `SELECT '${table}' || ROW(${list})::text FROM ${table}`,
  );
  return (await query(addressOf(env), selects.join(' UNION ALL '))).flatMap(Object.values).sort();
}

describe.each(FORMATS)('$format', ({ format, migrations, busyTable }) => {
  const read = (name) => brotliDecompressSync(readFileSync(stored.fixturePath(format, `${name}.br`)));
  const backup = stored.fixturePath(format, 'backup');
  const isBehind = migrations.length < knownMigrations().length;

  async function storedOnServer() {
    const env = await freshDatabase(postgres.url);
    execFileSync(programOf('psql'), ['-Xq1', '-v', 'ON_ERROR_STOP=1', env.DATABASE_URL], { input: read('server.sql') });
    return env;
  }

  /** Kills a real start after a migration's statements have run, and before they are committed. */
  async function killHalfway(env) {
    const marker = `${env.DATABASE_URL?.split('/').at(-1) ?? 'postgres'}.halfway`;
    const dataDir = env.DATABASE_URL ? postgres.dataDir : path.join(env.SKILLOPS_DATA_DIR, 'postgres');
    const running = startCli(['serve', '--no-console'], { ...env, PORT: '0' });
    await expect.poll(() => existsSync(path.join(dataDir, marker)), { timeout: 60_000 }).toBe(true);
    running.child.kill('SIGKILL');
    // Embedded Postgres shares the server's output, so this also waits until that is dead.
    await running.exited;
    writeFileSync(path.join(dataDir, `${marker}.killed`), '');
  }

  /** Makes the first upgrade write a file and wait, just before it records a migration, until it has been killed. */
  const addTrap = (env) =>
    query(
      addressOf(env),
      `CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS $$
       DECLARE marker text := current_setting('data_directory') || '/' || current_database() || '.halfway';
       BEGIN
         EXECUTE format('COPY (SELECT 1) TO %L', marker);
         WHILE pg_stat_file(marker || '.killed', true) IS NULL LOOP PERFORM pg_sleep(0.05); END LOOP;
         RETURN NEW;
       END $$;
       CREATE TRIGGER trap BEFORE INSERT ON _prisma_migrations FOR EACH ROW EXECUTE FUNCTION trap()`,
    );

  async function expectWorkToGoOn(env, recording) {
    const { key, keyedData, answers, spool } = JSON.parse(read(`${recording}.json`));
    writeFiles(path.join(env.SKILLOPS_DATA_DIR, 'spool'), spool);
    const server = await startServer({
      skillsDir: path.join(makeFolder(), 'none'),
      env: { DATABASE_URL: undefined, ...env, ...stored.STORED_ENV, UPGRADED: 'yes' },
    });
    onTestFinished(() => server.stop());
    const get = async (route) => (await server.api('GET', route)).body;
    for (const [route, answer] of Object.entries(answers)) expect(await get(route), route).toMatchObject(answer);
    expect((await signIn(server, stored.STORED_EMAIL)).status).toBe(200);
    for (const token of [key, ADMIN_TOKEN, (await addKey(server, 'agent')).key]) {
      const { body } = await server.api('POST', '/execute', stored.KEYED_CALL, { authorization: `Bearer ${token}` });
      expect(body).toMatchObject({ replayed: true, data: keyedData });
    }

    expect((await server.execute('say', {}, { subject: 'later' })).ok).toBe(true);
    const [{ id }] = (await get('/rollouts')).items;
    const progress = async () => {
      const { status, candidate, stable } = await get(`/rollouts/${id}`);
      const flows = (await get('/flow-runs')).items.map((run) => `${run.skill} ${run.status}`).sort();
      return { status, calls: candidate.calls + stable.calls, flows };
    };
    await expect.poll(progress, { timeout: 60_000 }).toEqual({
      status: 'running',
      calls: stored.LOGGED_CALLS + stored.SPOOLED_CALLS + 1,
      flows: ['interrupted succeeded', 'retrying succeeded'],
    });
    expect((await get('/traces/spooled-0')).spans).toMatchObject([{ skill: 'say', ok: true }]);
    for (const name of Object.keys(spool)) expect(existsSync(path.join(server.dataDir, 'spool', name))).toBe(false);
  }

  function storedFolder() {
    const SKILLOPS_DATA_DIR = makeFolder();
    execFileSync('tar', ['-x', '-f', '-', '-C', SKILLOPS_DATA_DIR], { input: read('embedded.tar') });
    return { SKILLOPS_DATA_DIR };
  }

  it.each([
    ['a data folder', storedFolder, 'embedded'],
    ['a Postgres database', storedOnServer, 'server'],
  ])('opens %s whole, after an upgrade that was killed', { timeout: 240_000 }, async (_, load, recording) => {
    const env = await load();
    const { columns, before } = await offline(env, async () => {
      await addTrap(env);
      const columns = await stored.columnsIn(addressOf(env));
      return { columns, before: await rowsIn(env, columns) };
    });
    for (const table of ['feedback', 'keyed_calls', 'flow_runs', 'rollouts', 'spans', 'api_keys', 'pgboss.job'])
      expect(
        before.some((row) => row.startsWith(`${table}(`)),
        table,
      ).toBe(true);
    if (isBehind) await killHalfway(env);
    await offline(env, async () => {
      expect(await appliedIn(env)).toEqual(migrations);
      await openOnce(env);
      expect(await appliedIn(env)).toEqual(knownMigrations());
      expect(await rowsIn(env, columns)).toEqual(before);
      // An index of the whole table is valid only when every stored day has its part.
      const valid = "SELECT indisvalid FROM pg_index WHERE indexrelid = 'spans_not_succeeded_idx'::regclass";
      expect(await query(addressOf(env), valid)).toEqual([{ indisvalid: true }]);
    });
    await expectWorkToGoOn(env, recording);
  });

  it('opens a backup whole', { timeout: 180_000 }, async () => {
    const parts = String(gunzipSync(readFileSync(backup)))
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const before = parts.flatMap(({ table, rows = [] }) => rows.map((row) => table + row)).sort();
    const columns = await stored.columnsIn((await storedOnServer()).DATABASE_URL);
    for (const table of Object.keys(columns)) if (table.startsWith('pgboss.')) delete columns[table];
    const env = await freshDatabase(postgres.url);
    expect(await runCli(['restore', backup], env)).toMatchObject({ code: 0 });
    expect(await rowsIn(env, columns)).toEqual(before);
    await expectWorkToGoOn(env, 'embedded');
  });

  it('keeps the tool name that reached each skill', async () => {
    const env = await storedOnServer();
    const names = "ARRAY['files.read', 'files/read', '24h', '查.订单', 'plain_name']";
    await query(
      env.DATABASE_URL,
      `INSERT INTO skills (name, enabled, created_at) SELECT unnest(${names}), true, now()`,
    );
    await openOnce(env);
    const kept = `SELECT name, kept_tool_name FROM skills WHERE name = ANY(${names}) AND kept_tool_name IS NOT NULL`;
    expect(Object.fromEntries((await query(env.DATABASE_URL, kept)).map(Object.values))).toEqual({
      'files/read': 'files_read',
      '24h': '_24h',
    });
  });

  it('lets a running server use its tables in any order while the upgrade waits for it', async () => {
    const env = await storedOnServer();
    const tables = Object.keys(await stored.columnsIn(env.DATABASE_URL));
    const replica = new pg.Client(env.DATABASE_URL);
    await replica.connect();
    await replica.query(`BEGIN; LOCK ${busyTable} IN ROW EXCLUSIVE MODE`);
    const upgrading = openOnce(env);
    const waiting = async () => (await replica.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount;
    if (isBehind) await expect.poll(waiting, { interval: 5 }).toBe(1);
    // An upgrade that kept its locks would deadlock with the first of these, and hold up the second for good.
    await replica.query(`LOCK ${tables.join(', ')} IN ROW EXCLUSIVE MODE`);
    await query(env.DATABASE_URL, `SET lock_timeout = '20s'; SELECT FROM ${busyTable}`);
    expect(await appliedIn(env)).toEqual(migrations);
    await Promise.all([replica.end(), upgrading]);
    expect(await appliedIn(env)).toEqual(knownMigrations());
  });

  it('is refused, and left as it is, once it names a migration of a later version', async () => {
    const env = await storedOnServer();
    await query(
      env.DATABASE_URL,
      "INSERT INTO _prisma_migrations (id, checksum, migration_name) VALUES ('', '', '9999_later')",
    );
    const dump = () => String(execFileSync(programOf('pg_dump'), [env.DATABASE_URL])).replace(/^\\.*/gm, '');
    const before = dump();
    await expect(openOnce(env)).rejects.toThrow(/The database has a migration .*\(9999_later\)\. Upgrade SkillOps/);
    expect(dump()).toBe(before);

    const [later, empty] = [path.join(makeFolder(), 'later.backup'), await freshDatabase(postgres.url)];
    writeFileSync(later, gzipSync(String(gunzipSync(readFileSync(backup))).replace('"]}', '","9999_later"]}')));
    expect(await runCli(['restore', later], empty)).toEqual({
      code: 1,
      output: expect.stringMatching(/The backup has a migration .*\(9999_later\)\. Upgrade SkillOps/),
    });
    expect(await stored.columnsIn(empty.DATABASE_URL)).toEqual({});
  });
});
