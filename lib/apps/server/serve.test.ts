import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packagePath } from '@/lib/platform/paths';
import { runCli } from '@/lib/testing/cli';
import { migratedDatabase } from '@/lib/testing/database';
import { makeFolder } from '@/lib/testing/files';
import { processes, treeOf } from '@/lib/testing/processes';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';

const skills = {
  ...skillFiles('echo', {}, ECHO),
  ...skillFiles(
    'nap',
    {},
    'import pathlib, time\ndef run(params, ctx):\n    pathlib.Path(ctx.data_dir, "napping").touch()\n    time.sleep(1.5)\n    return "rested"',
  ),
  ...skillFiles(
    'spin',
    { timeout_ms: 60_000 },
    `import { spawn } from 'node:child_process';
    import { writeFileSync } from 'node:fs';
    export default (_, ctx) => { spawn('sleep', ['60']); writeFileSync(ctx.dataDir + '/spinning', ''); for (;;); };`,
  ),
};

const survivorsOf = (before) => () => processes().filter(({ pid }) => before.some((other) => other.pid === pid));

let server: TestServer;
beforeAll(async () => {
  // The first start is a user's: the real program, on an empty database.
  server = await startServer({ skills, program: packagePath('bin/skillops.js') });
});
afterAll(() => server.stop());

const hasBegun = (mark) => () => existsSync(path.join(server.dataDir, 'skill-data', mark));

describe('a start that cannot work gives one line that says what to do', () => {
  async function refusal(env, args = []) {
    const { code, output } = await runCli(['serve', '--no-console', ...args], {
      ...server.env,
      SKILLOPS_DATA_DIR: makeFolder(),
      ...env,
    });
    expect(code).toBe(1);
    return output
      .split('\n')
      .filter((line) => line && !line.endsWith('...'))
      .join('\n');
  }

  it('for a taken port', async () => {
    expect(await refusal({ PORT: new URL(server.url).port })).toMatch(
      /^Port \d+ is already in use\..*put PORT=\d+ before this command to use another\.$/,
    );
  });

  it('for a locked data folder', async () => {
    expect(await refusal({ SKILLOPS_DATA_DIR: server.dataDir })).toMatch(
      new RegExp(`^The data folder .* locked .*process ${server.child.pid}.*SKILLOPS_DATA_DIR.*$`),
    );
  });

  it('for an unreachable database, without its password', async () => {
    const hangsUp = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    await once(hangsUp, 'listening');
    const line = await refusal({ DATABASE_URL: `postgres://me:hunter2@127.0.0.1:${hangsUp.address().port}/db` });
    hangsUp.close();
    expect(line).toMatch(/^Cannot use the database \(.+\)\. Check DATABASE_URL.*$/);
    expect(line).not.toContain('hunter2');
  });

  it('for a bad setting', async () => {
    expect(await refusal({ PORT: 'eighty' })).toBe('PORT must be a whole number from 0 to 65535.');
  });

  it('for a broken skill, with --strict', async () => {
    const SKILLOPS_SKILLS_DIR = makeFolder({ 'bare/SKILL.md': '---\nname: bare\n---\n' });
    expect(await refusal({ ...(await migratedDatabase()), SKILLOPS_SKILLS_DIR }, ['--strict'])).toMatch(
      /bare\/SKILL.md.*description.*\nNot starting, because of --strict.*$/s,
    );
  });
});

describe('stopping', () => {
  it('finishes a running call, logs it and leaves no process', async () => {
    const running = server.execute('nap', {}, { trace_id: 'last' });
    await expect.poll(hasBegun('napping')).toBe(true);
    const children = treeOf(server.child.pid);
    expect(await server.stop()).toBe(0);
    expect((await running).data).toBe('rested');
    await expect.poll(survivorsOf(children)).toEqual([]);
    server = await server.restart();
    expect((await server.api('GET', '/traces/last')).body.spans).toMatchObject([{ ok: true }]);
  });

  it('leaves no process after kill -9, not even a spinning runner or its child', async () => {
    const running = server.execute('spin').catch(() => 'cut off');
    await expect.poll(hasBegun('spinning')).toBe(true);
    const children = treeOf(server.child.pid);
    expect(children.map(({ command }) => command)).toContain('sleep 60');
    await server.stop('SIGKILL');
    expect(await running).toBe('cut off');
    await expect.poll(survivorsOf(children)).toEqual([]);
    server = await server.restart();
    expect((await server.execute('echo')).ok).toBe(true);
  });
});

describe('the database', () => {
  it('can drop every connection, or die if embedded, and no call fails or goes unlogged', async () => {
    const embedded = treeOf(server.child.pid).find(({ command }) => command.includes('postgres.main'));
    if (embedded) process.kill(embedded.pid, 'SIGKILL');
    else
      await server.sql(
        'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()',
      );
    expect((await server.execute('echo', {}, { trace_id: 'during' })).ok).toBe(true);
    expect([200, 503]).toContain((await server.api('PATCH', '/skills/nap', { enabled: false })).status);
    await expect.poll(async () => (await server.api('GET', '/traces/during')).status).toBe(200);
  });

  it('keeps transactions apart when several connections write at once', async () => {
    await server.sql('CREATE TABLE tally (n int)');
    const writes = Array.from({ length: 10 }, (_, n) =>
      // The second of these is dropped inside its transaction, and the third fails.
      [
        server.sql('INSERT INTO tally VALUES ($1)', [n]),
        server.sql('BEGIN; INSERT INTO tally VALUES (-1)'),
        server.sql('INSERT INTO tally VALUES (1 / $1)', [0]),
      ],
    );
    await Promise.allSettled(writes.flat());
    expect(await server.sql('SELECT count(*)::int, min(n) FROM tally')).toEqual([{ count: 10, min: 0 }]);
  });

  it('is refused, untouched, when a newer SkillOps has migrated it', async () => {
    await server.sql("INSERT INTO _prisma_migrations (id, checksum, migration_name) VALUES ('x', 'x', '9999_later')");
    await expect(server.restart()).rejects.toThrow(/does not know \(9999_later\)\. Upgrade SkillOps/);
  });

  it('starts in a data folder whose path is too long for a socket', async () => {
    const deep = await startServer({
      skills,
      env: { SKILLOPS_DATA_DIR: path.join(makeFolder(), '很长的 name '.repeat(10).trim()) },
    });
    expect((await deep.api('GET', '/keys')).status).toBe(200);
    await deep.stop();
  });
});
