import { chmodSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { run, runCli } from '@/lib/testing/cli';
import { makeFolder } from '@/lib/testing/files';
import { freePort, type Postgres, programOf, query, startPostgres, writePrivate } from '@/lib/testing/postgres';
import { readSettings } from '../settings';
import { connect, type DatabasePool, isUnavailable, type OpenDatabase, openDatabase } from '.';

const HBA = `
hostssl all needs_tls all trust
hostnossl all needs_plain all trust
hostssl all needs_cert all cert
host all needs_tls,needs_plain,needs_cert all reject
host all needs_password all scram-sha-256
host all all all trust`;
const ENCRYPTED =
  "SELECT CASE WHEN ssl THEN 'tls' ELSE 'plain' END AS how FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
const home = makeFolder();
const file = (name) => path.join(home, name);
let postgres: Postgres;

async function makeCertificate(name, subject, ...more) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`];
  await run('openssl', ['req', '-x509', ...key, '-out', `${name}.crt`, '-subj', `/CN=${subject}`, ...more], {
    cwd: home,
  });
  chmodSync(file(`${name}.key`), 0o600);
}
const restart = (settings?) => postgres.stop().then(() => postgres.start(settings));
const urlOf = (user, rest = 'postgres', host = 'localhost') => `postgres://${user}@${host}:${postgres.port}/${rest}`;
const open = (DATABASE_URL) => openDatabase(readSettings({ DATABASE_URL }), { holdsFolder: false });
const failureOf = (url) =>
  open(url).then(
    ({ close }) => close().then(() => 'It opened.'),
    (error) => error.message,
  );

async function ours(DATABASE_URL) {
  let pool: DatabasePool | undefined;
  try {
    pool = connect(readSettings({ DATABASE_URL }));
    return (await pool.query(ENCRYPTED)).rows[0].how;
  } catch {
    return 'refused';
  } finally {
    await pool?.end();
  }
}
const psql = (url) =>
  run(programOf('psql'), ['-XwAtc', ENCRYPTED, url]).then(
    ({ stdout }) => stdout.trim(),
    () => 'refused',
  );
const MODES = ['', 'disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** What each mode gives, once it is known that psql gets the same. */
async function outcomes(user, parameters = '', host?) {
  const results = [];
  for (const mode of MODES.slice(parameters ? 1 : 0)) {
    const url = urlOf(user, `postgres?${[mode && `sslmode=${mode}`, parameters].filter(Boolean).join('&')}`, host);
    results.push(await ours(url));
    expect(results.at(-1), url).toBe(await psql(url));
  }
  return results.join(' ');
}

beforeAll(async () => {
  postgres = await startPostgres();
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  await makeCertificate('ca', 'Test authority');
  await makeCertificate('other', 'Another authority');
  await makeCertificate('server', 'localhost', ...signed, '-addext', 'subjectAltName=DNS:localhost');
  await makeCertificate('client', 'needs_cert', ...signed);
  for (const name of ['ca.crt', 'server.crt', 'server.key']) writePrivate(postgres, name, readFileSync(file(name)));
  writePrivate(postgres, 'pg_hba.conf', HBA);
  for (const role of ['needs_tls', 'needs_plain', 'needs_cert', 'needs_password', 'nobody'])
    await query(postgres.url, `CREATE ROLE ${role} LOGIN PASSWORD 'right/#?%@ word'`);
  process.env.HOME = home;
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => postgres.remove());

describe('sslmode, on a server without TLS', () => {
  it('does what psql does', async () => {
    expect(await outcomes('postgres')).toBe('plain plain plain plain refused refused refused');
    expect(await failureOf(urlOf('postgres', 'postgres?sslmode=require'))).toMatch(/not support SSL.*Turn on TLS/);
  });

  it('follows a server that begins to demand TLS', async () => {
    const pool = connect(readSettings({ DATABASE_URL: urlOf('postgres') }));
    const all = async () =>
      (await Promise.all([1, 2, 3].map(() => pool.query(ENCRYPTED)))).map(({ rows }) => rows[0].how);
    expect(await all()).toEqual(['plain', 'plain', 'plain']);
    writePrivate(postgres, 'pg_hba.conf', 'hostssl all all all trust');
    await restart({ ssl: 'on' });
    expect(await all()).toEqual(['tls', 'tls', 'tls']);
    await pool.end();
  });
});

describe('sslmode, on a server with TLS', () => {
  const [root, wrongRoot] = ['ca', 'other'].map((name) => `sslrootcert=${file(`${name}.crt`)}`);
  const client = `sslcert=${file('client.crt')}&sslkey=${file('client.key')}`;
  beforeAll(() => {
    writePrivate(postgres, 'pg_hba.conf', HBA);
    return restart({ ssl: 'on', ssl_ca_file: 'ca.crt' });
  });

  it.each([
    ['no root file', ['postgres'], 'tls plain plain tls tls refused refused'],
    ['the right root', ['postgres', root], 'plain plain tls tls tls tls'],
    ['another host name', ['postgres', root, '127.0.0.1'], 'plain plain tls tls tls refused'],
    ['the wrong root', ['postgres', wrongRoot], 'plain plain plain refused refused refused'],
    ['a role that must use TLS', ['needs_tls'], 'tls refused tls tls tls refused refused'],
    ['a role that must not', ['needs_plain'], 'plain plain plain plain refused refused refused'],
    ['a client certificate', ['needs_cert', `${root}&${client}`], 'refused tls tls tls tls tls'],
    ['a missing client certificate', ['needs_cert', root], 'refused refused refused refused refused refused'],
  ])('does what psql does with %s', async (_, args, expected) => {
    expect(await outcomes(...args)).toBe(expected);
  });

  it("reads libpq's variables and default files, and lets the URL win", async () => {
    const both = async (url) => [await ours(url), await psql(url)];
    vi.stubEnv('PGSSLMODE', 'verify-full');
    expect(await both(urlOf('postgres'))).toEqual(['refused', 'refused']);
    expect(await both(urlOf('postgres', 'postgres?sslmode=allow'))).toEqual(['plain', 'plain']);
    vi.stubEnv('HOME', makeFolder({ '.postgresql/root.crt': readFileSync(file('ca.crt')) }));
    expect(await both(urlOf('postgres'))).toEqual(['tls', 'tls']);
    vi.stubEnv('PGSSLROOTCERT', file('other.crt'));
    expect(await both(urlOf('postgres'))).toEqual(['refused', 'refused']);
  });

  it("trusts the system's authorities with sslrootcert=system, and then checks the name", async () => {
    const system = 'postgres?sslrootcert=system';
    expect(await ours(urlOf('postgres', system))).toBe('refused');
    vi.stubEnv('SSL_CERT_FILE', file('ca.crt'));
    expect(await ours(urlOf('postgres', system))).toBe('tls');
    expect(await ours(urlOf('postgres', system, '127.0.0.1'))).toBe('refused');
    expect(await failureOf(urlOf('postgres', `${system}&sslmode=require`))).toContain('needs sslmode=verify-full');
  });

  it("keeps the meaning of node-postgres's own forms", async () => {
    const forms = ['sslmode=no-verify', 'ssl=no-verify', 'ssl=0', 'ssl=true', root, wrongRoot];
    const results = await Promise.all(forms.map((form) => ours(urlOf('postgres', `postgres?${form}`))));
    expect(results).toEqual(['tls', 'tls', 'plain', 'refused', 'tls', 'refused']);
    for (const form of ['ssl=true', 'sslmode=verify-full']) {
      const env = { DATABASE_URL: urlOf('needs_tls', `postgres?${form}`), NODE_EXTRA_CA_CERTS: file('ca.crt') };
      expect((await runCli(['backup', file('backup')], env)).output).toContain('holds no SkillOps');
    }
  });

  it.each([
    ['sslmode=verify-full', 'localhost', /certificate is not trusted.*sslrootcert/],
    [`sslmode=verify-full&${root}`, '127.0.0.1', /host name that the server's certificate lists/],
    ['sslmode=verify-full&sslrootcert=/missing.crt', 'localhost', /Cannot read .*sslrootcert.*missing\.crt/],
    [`sslmode=require&sslcert=${file('client.crt')}&sslkey=${file('other.key')}`, 'localhost', /Check sslcert, sslkey/],
    [`sslrootcert=${import.meta.dirname}/index.ts`, 'localhost', /sslrootcert.*not in the PEM format/],
    ['sslmode=required', 'localhost', /sslmode must be one of disable, allow/],
  ])('explains a failure of TLS (%#)', async (parameters, host, expected) => {
    expect(await failureOf(urlOf('postgres', `postgres?${parameters}`, host))).toMatch(expected);
  });
});

describe('a failure at start', () => {
  beforeAll(() => restart());

  it('names its cause, and never the password', async () => {
    const cases = [
      [urlOf('needs_password:hunter2'), /password is wrong or missing/],
      [urlOf('needs_password'), /password is wrong or missing/],
      [urlOf('stranger:hunter2'), /role "stranger" exists/],
      [urlOf('needs_tls:hunter2'), /pg_hba\.conf accepts it/],
      [urlOf('nobody:hunter2', 'shop'), /CREATE DATABASE "shop" OWNER "nobody";/],
      [`postgres://me:hunter2@127.0.0.1:${await freePort()}/db`, /ECONNREFUSED.*can be reached at 127\.0\.0\.1:\d+/],
      ...['/', '#', '?', '%e9'].map((character) => [urlOf(`nobody:hunter2${character}x`), /write \/ as %2F/]),
      // The user name and the password's first digits are a valid address here.
      [urlOf(`localhost:${postgres.port}/hunter2`), /write \/ as %2F/],
    ];
    for (const [url, expected] of cases) {
      const message = await failureOf(url);
      expect(message).toMatch(expected);
      expect(message).not.toContain('hunter2');
    }
    expect(await ours(urlOf(`needs_password:${encodeURIComponent('right/#?%@ word')}`))).toBe('plain');
  });

  it('gives, for each missing right, a statement that grants it', async () => {
    await query(postgres.url, 'CREATE DATABASE locked');
    const admin = urlOf('postgres', 'locked');
    await query(admin, 'REVOKE ALL ON DATABASE locked FROM PUBLIC; REVOKE ALL ON SCHEMA public FROM PUBLIC');
    async function followAdvice(url) {
      const statements = [];
      for (let message = await failureOf(url); message !== 'It opened.'; message = await failureOf(url)) {
        expect(message).toContain('administrator run: ');
        statements.push(message.split('administrator run: ')[1]);
        await query(admin, statements.at(-1));
      }
      return statements;
    }
    expect(await followAdvice(urlOf('nobody', 'locked'))).toEqual([
      'GRANT CONNECT ON DATABASE "locked" TO "nobody";',
      'GRANT USAGE, CREATE ON SCHEMA public TO nobody;',
    ]);
    expect(await followAdvice(urlOf('nobody', 'locked?schema=own'))).toEqual([
      'CREATE SCHEMA own AUTHORIZATION nobody;',
    ]);
    expect((await followAdvice(urlOf('needs_plain', 'locked?schema=own'))).at(-1)).toBe('GRANT nobody TO needs_plain;');
  });

  it('names a version that is too old', async () => {
    const url = urlOf('postgres', 'aged');
    await query(postgres.url, 'CREATE DATABASE aged');
    await query(
      url,
      `ALTER FUNCTION current_setting(text) RENAME TO real_setting;
       CREATE FUNCTION pg_catalog.current_setting(text) RETURNS text LANGUAGE sql
       RETURN CASE $1 WHEN 'server_version_num' THEN '130016' ELSE real_setting($1) END`,
    );
    expect(await failureOf(url)).toMatch(/runs Postgres 13.*Postgres 15 or later/);
  });
});

describe('an open database', () => {
  let database: OpenDatabase;
  beforeAll(async () => {
    await query(postgres.url, 'CREATE ROLE app LOGIN; CREATE SCHEMA AUTHORIZATION app');
    await query(postgres.url, 'GRANT CREATE ON DATABASE postgres TO app');
    database = await open(urlOf('app'));
  });
  const WRITE = 'UPDATE install SET revision = 1';
  async function expectUnavailable(cause) {
    const { db, pool } = database;
    const paths = {
      model: () => db.install.updateMany({ data: { revision: 1 } }),
      raw: () => db.$executeRawUnsafe(WRITE),
      transaction: () => db.$transaction((tx) => tx.install.updateMany({ data: { revision: 1 } })),
      batch: () => db.$transaction([db.$executeRawUnsafe(WRITE)]),
      pool: () => pool.query(WRITE),
    };
    for (const [name, attempt] of Object.entries(paths)) {
      const error = await attempt().catch((error) => error);
      expect(isUnavailable(error), `${name}: ${error.message}`).toBe(true);
    }
    expect(await failureOf(urlOf('app'))).toMatch(cause);
  }

  it('is not unavailable for a refused statement, whatever its text, or for a missing file', async () => {
    const errors = await Promise.all(
      [
        database.db.$queryRaw`SELECT ${'ECONNREFUSED: Connection terminated'}::text::int`,
        database.db.install.create({ data: { authSecret: 'twice' } }),
        (async () => readFileSync(file('missing')))(),
      ].map((attempt) => attempt.catch((error) => error)),
    );
    expect(errors.map((error) => [error instanceof Error, isUnavailable(error)])).toEqual(Array(3).fill([true, false]));
  });

  it('is unavailable when its sessions are ended, during a statement or between two', async () => {
    const { db } = database;
    const end = () =>
      query(postgres.url, "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'app'");
    const errors = [
      await db.$executeRaw`SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(9)`.catch((error) => error),
      await db.$transaction((tx) => end().then(() => tx.install.count())).catch((error) => error),
      await db.$transaction(end).catch((error) => error),
    ];
    expect(errors.map(isUnavailable)).toEqual([true, true, true]);
  });

  it('is unavailable with no free connection, stopped, recovering and read-only, and then works again', async () => {
    await query(postgres.url, 'ALTER ROLE app CONNECTION LIMIT 0');
    await restart();
    await expectUnavailable(/too many connections.*connection limit/);
    await query(postgres.url, 'ALTER ROLE app CONNECTION LIMIT -1');
    await postgres.stop();
    await expectUnavailable(/ECONNREFUSED/);
    const standby = writePrivate(postgres, 'standby.signal', '');
    await postgres.start({ hot_standby: 'off' });
    await expectUnavailable(/starting, stopping or recovering/);
    await restart();
    await expect.poll(() => ours(urlOf('app'))).toBe('plain');
    await expectUnavailable(/read-only standby.*primary/);
    rmSync(standby);
    await restart();
    expect(await database.db.$executeRawUnsafe(WRITE)).toBe(1);
  });

  it('closes although Postgres hangs and a connection is checked out', async () => {
    const client = await database.pool.connect();
    const [{ pid }] = (await client.query('SELECT pg_backend_pid() AS pid')).rows;
    process.kill(pid, 'SIGSTOP');
    try {
      const waiting = client.query('SELECT 1').catch(isUnavailable);
      let isClosed = false;
      void database.close().then(() => {
        isClosed = true;
      });
      await expect.poll(() => isClosed).toBe(true);
      expect(await waiting).toBe(true);
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  });
});
