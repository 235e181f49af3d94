import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { removeOldLogs, spanPartitions } from '@/lib/observe/traces/retention';
import { run, runCli } from '@/lib/testing/cli';
import { freshDatabase } from '@/lib/testing/database';
import { makeFolder } from '@/lib/testing/files';
import { type Postgres, query, startPgBouncer, startPostgres, writePrivate } from '@/lib/testing/postgres';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { packagePath } from '../paths';
import { readSettings } from '../settings';
import { openDatabase } from '.';
import { sqlOf } from './migrate';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
  await query(
    postgres.url,
    `CREATE ROLE "Shop-App" LOGIN; CREATE ROLE app LOGIN; ALTER ROLE ALL SET timezone = 'Asia/Shanghai'`,
  );
});
afterAll(() => postgres.remove());

/** A new database in which ordinary roles may only connect, and a way to write its URLs. */
async function lockedDatabase(sql = '') {
  const { DATABASE_URL: admin } = await freshDatabase(postgres.url);
  const name = admin.split('/').at(-1);
  await query(admin, `REVOKE TEMP ON DATABASE ${name} FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC; ${sql}`);
  const urlOf = (role, rest = '', port = postgres.port) => `postgres://${role}@127.0.0.1:${port}/${name}${rest}`;
  return { admin, name, urlOf };
}

async function open(DATABASE_URL) {
  const database = await openDatabase(readSettings({ DATABASE_URL }), { holdsFolder: false });
  onTestFinished(database.close);
  return database.db;
}
const secretAt = async (url) => (await (await open(url)).install.findFirstOrThrow()).authSecret;
const schemasIn = async (url) =>
  (
    await query(url, "SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information)' ORDER BY 1")
  ).flatMap(Object.values);

/** What the first release left, in the first schema of the search path. */
const FORMAT_1 = `${sqlOf('0001_init')};
  CREATE TABLE _prisma_migrations (id text, checksum text, migration_name text, finished_at timestamptz, applied_steps_count int);
  INSERT INTO _prisma_migrations (migration_name) VALUES ('0001_init');
  INSERT INTO install (auth_secret) VALUES ('stored'); SELECT ensure_span_day('2020-01-01');`;

describe('schemas', () => {
  it('runs everything as a role that has only its own schema, through PgBouncer', async () => {
    const { admin, urlOf } = await lockedDatabase(
      'CREATE SCHEMA AUTHORIZATION "Shop-App"; CREATE SCHEMA copy AUTHORIZATION app',
    );
    const bouncer = await startPgBouncer(postgres, 'transaction', ['Shop-App']);
    const env = { DATABASE_URL: urlOf('Shop-App', '', bouncer.port) };
    const skills = {
      ...skillFiles('echo', {}, ECHO),
      ...skillFiles('flow', { steps: [{ skill: 'echo', after_commit: true }] }),
    };
    const server = await startServer({ skills, env });
    onTestFinished(() => server.stop().then(bouncer.stop));
    expect((await server.execute('flow', {}, { idempotency_key: 'once', trace_id: 'kept' })).ok).toBe(true);
    await expect.poll(async () => (await server.api('GET', '/flow-runs')).body.items[0].status).toBe('succeeded');
    expect((await server.api('GET', '/traces/kept')).body.spans[0].skill).toBe('flow');
    const jobs = () =>
      query(admin, `SELECT name FROM "Shop-App".job WHERE state = 'completed' AND name IN ('report', 'tidy')`);
    await expect.poll(jobs, { timeout: 40_000 }).toHaveLength(2);

    const file = path.join(makeFolder(), 'backup');
    const copy = { DATABASE_URL: urlOf('app', '?schema=copy'), SKILLOPS_DATA_DIR: makeFolder() };
    expect(await runCli(['backup', file], server.env)).toMatchObject({ code: 0 });
    expect(await runCli(['restore', file], copy)).toMatchObject({ code: 0 });
    expect(await schemasIn(admin)).toEqual(['Shop-App', 'copy']);
    const db = await open(copy.DATABASE_URL);
    expect(await db.span.count({ where: { traceId: 'kept' } })).toBeGreaterThan(0);
    await removeOldLogs(db, 1, new Date('2100-01-01'));
    expect(await spanPartitions(db)).toEqual([]);
    expect((await server.api('GET', '/traces/kept')).status).toBe(200);
    expect(server.output()).not.toMatch(/fail|denied/i);
  });

  it.each(['transaction', 'session'])('keeps the schema and the time through PgBouncer in %s mode', async (mode) => {
    const { admin, urlOf } = await lockedDatabase();
    let bouncer = await startPgBouncer(postgres, mode, ['app']);
    onTestFinished(() => bouncer.stop());
    const refusal = await open(urlOf('app', '?schema=shop', bouncer.port)).catch((error) => error.message);
    await query(admin, refusal.split('reconnect: ')[1]);
    bouncer.stop();
    bouncer = await startPgBouncer(postgres, mode, ['app']);
    const db = await open(urlOf('app', '?schema=shop', bouncer.port));
    const since = new Date('2030-01-02T03:04:05Z');
    for (const skill of 'abcdef') {
      // Another client leaves its own zone on the session that it used.
      await query(urlOf('app', '', bouncer.port), "SET TIME ZONE 'America/Lima'");
      await db.incident.create({ data: { skill, since } });
      expect(await db.$queryRaw`SELECT DISTINCT since FROM incidents`).toEqual([{ since }]);
    }
    expect(await query(admin, 'SELECT DISTINCT since FROM shop.incidents')).toEqual([{ since }]);
  });

  it('needs no other schema when the role may only create tables in public', async () => {
    const { admin, urlOf } = await lockedDatabase('GRANT USAGE, CREATE ON SCHEMA public TO app');
    await (await open(urlOf('app'))).$executeRaw`SELECT ensure_span_day('2020-01-01')`;
    expect(await schemasIn(admin)).toEqual(['public']);
  });

  it('keeps installs in one database apart, with their days of spans and their locks', async () => {
    const { admin } = await lockedDatabase();
    const [first, second] = [await open(admin), await open(`${admin}?schema=second`)];
    await first.$transaction(async (tx) => {
      await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('skillops.migrate')), ensure_span_day('2020-01-01')`;
      await open(`${admin}?schema=second`);
      await second.$executeRaw`SELECT ensure_span_day('2020-01-01')`;
    });
    expect(await secretAt(admin)).not.toBe(await secretAt(`${admin}?schema=second`));
    expect(await spanPartitions(second)).toHaveLength(1);
    await removeOldLogs(second, 1, new Date());
    expect([await spanPartitions(first), await spanPartitions(second)]).toMatchObject([
      [{ table: 'span_days.d20200101' }],
      [],
    ]);
  });

  it('finds format 1 in public, where it was put although its URL named a schema', async () => {
    const { admin } = await lockedDatabase(FORMAT_1);
    for (const rest of ['?schema=shop', '?schema=shop', '']) expect(await secretAt(admin + rest)).toBe('stored');
    expect(await secretAt(`${admin}?schema=staging`)).not.toBe('stored');
  });

  it("finds format 1 in the role's schema, and takes its days of spans there", async () => {
    const { admin, name, urlOf } = await lockedDatabase('CREATE SCHEMA AUTHORIZATION app');
    await query(admin, `GRANT CREATE ON DATABASE ${name} TO app`);
    await query(urlOf('app'), FORMAT_1);
    expect(await secretAt(urlOf('app'))).toBe('stored');
    const db = await open(urlOf('app'));
    await db.$executeRaw`SELECT ensure_span_day('2020-01-02')`;
    expect([(await spanPartitions(db)).length, await schemasIn(admin)]).toEqual([2, ['app']]);
  });
});

describe('compose.yaml', () => {
  const PASSWORD = 'a/b#c?d@e%f: $g';
  const render = (text) =>
    text.replace(/\$\{(\w+)(?::([-?])([^}]*))?\}/g, (_, name, kind, fallback) =>
      name === 'POSTGRES_PASSWORD' ? PASSWORD : kind === '-' ? fallback : '',
    );
  const { services, volumes } = parse(
    readFileSync(packagePath('compose.yaml'), 'utf8'),
    (_, value) => (typeof value === 'string' ? render(value) : value),
    { merge: true },
  );

  it('restarts every service, and keeps the volumes of earlier versions', () => {
    expect(Object.values(services).map(({ restart }) => restart)).toEqual(Array(4).fill('unless-stopped'));
    expect(Object.keys(volumes)).toEqual(['data', 'control', 'worker', 'postgres']);
    expect(services.skillops.volumes).toContain('data:/data');
    expect(services.postgres).toMatchObject({ image: 'postgres:17', volumes: ['postgres:/var/lib/postgresql/data'] });
  });

  it('gives a server that takes any password, answers a sibling container and finds shared modules', async () => {
    await query(postgres.url, `ALTER ROLE postgres PASSWORD '${services.postgres.environment.POSTGRES_PASSWORD}'`);
    writePrivate(postgres, 'pg_hba.conf', 'host postgres postgres all scram-sha-256');
    await postgres.stop().then(() => postgres.start());
    const project = makeFolder({
      'shared/word.ts': "export const word = 'shared';",
      'skills/say/SKILL.md': skillFiles('say')['say/SKILL.md'],
      'skills/say/handler.ts': "import { word } from '../../shared/word'; export default () => word;",
    });
    const { volumes: mounts } = services.control;
    const [source, target] = mounts.find((mount) => mount.startsWith('.')).split(':');
    const root = makeFolder();
    await run('cp', ['-R', path.join(project, source), path.join(root, target)]);
    async function start({ command, environment }, more = {}) {
      const started = await startServer({
        args: command.slice(2),
        env: {
          ...environment,
          SKILLOPS_SKILLS_DIR: path.join(root, environment.SKILLOPS_SKILLS_DIR),
          DATABASE_URL: environment.DATABASE_URL.replace('@postgres/', `@127.0.0.1:${postgres.port}/`),
          ...more,
        },
      });
      onTestFinished(() => started.stop());
      return started;
    }
    const [control] = await Promise.all([start(services.control), start(services.worker)]);
    expect(services.skillops.environment.SKILLOPS_CONTROL_URL).toBe('http://control:3000');
    const server = await start(services.skillops, { SKILLOPS_CONTROL_URL: control.url });
    expect((await server.execute('say')).data).toBe('shared');
    const headers = { host: 'skillops:3000', authorization: `Bearer ${server.token}` };
    const response = await new Promise((resolve) => get(`${server.url}/api/v1/keys`, { headers }, resolve));
    expect(response.resume().statusCode).toBe(200);
  });
});
