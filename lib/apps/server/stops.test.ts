import { existsSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { removeEndedSubjects } from '@/lib/control/changes/rollouts';
import { SYSTEM } from '@/lib/domain/access/actor';
import { Catalogue } from '@/lib/gateway';
import { backUp } from '@/lib/platform/backup';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { connect, type OpenDatabase, openDatabase } from '@/lib/platform/db';
import { GIVE_WAY_MS } from '@/lib/platform/db/stop-signal';
import { Revisions } from '@/lib/platform/revisions';
import { readSettings } from '@/lib/platform/settings';
import { makeFolder } from '@/lib/testing/files';
import { addKey, addMember, addPerson } from '@/lib/testing/people';
import { rescan, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';

let server: TestServer;
let database: OpenDatabase;
let context: ActorContext;
beforeAll(async () => {
  server = await startServer({ skills: { ...skillFiles('one'), ...skillFiles('two'), ...skillFiles('three') } });
  database = await openDatabase(readSettings(server.env), { holdsFolder: false });
  context = { db: database.db, revisions: new Revisions(database.db), actor: SYSTEM, now: () => new Date() };
});
afterAll(() => database.close().then(() => server.stop()));

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** A change in this process that has written a row, and holds the lock until it is told to end. */
async function holdChange(name, inContext = context) {
  const [begun, end] = [gate(), gate()];
  let runs = 0;
  const done = change(inContext, async ({ tx, record }) => {
    runs++;
    await tx.report.create({ data: { week: name, madeAt: new Date() } });
    record('report.made', name);
    begun.open();
    await end.opened;
    await tx.report.count();
    return runs;
  });
  await begun.opened;
  return () => {
    end.open();
    return done;
  };
}

const edit = async (name, description, options?) =>
  ship(server, (await rescan(server, skillFiles(name, { description })))[0].id, options);
const lastEvents = async (count) =>
  (await server.sql(`SELECT action FROM audit_events ORDER BY id DESC LIMIT ${count}`)).map(({ action }) => action);

it("answers each kind of stop while another process's change is held open, and then makes that change once", async () => {
  await server.api('POST', '/teams', { name: 'shop' });
  const admin = await addPerson(server, 'admin', 'admin@example.com');
  const member = await addMember(server, 'shop', 'operator', 'member@example.com');
  const key = await addKey(server, 'agent');
  await edit('two', 'Use for the second form.');
  const asAdmin = { ...admin.headers, origin: server.url };
  await server.api('GET', '/me', undefined, asAdmin);
  const stops = [
    ['skill.disabled', 'PATCH', '/skills/one', { enabled: false }, asAdmin],
    ['skill.rolled_back', 'POST', '/skills/two/rollback', {}],
    ['key.revoked', 'DELETE', `/keys/${key.id}`],
    ['team.member_removed', 'DELETE', `/teams/shop/members/${member.id}`],
  ];
  for (const [action, ...request] of stops) {
    const end = await holdChange(action);
    expect((await server.api(...request)).status).toBe(200);
    expect(await server.sql('SELECT FROM reports WHERE week = $1', [action])).toEqual([]);
    expect(await end()).toBe(2);
    expect(await lastEvents(2)).toEqual(['report.made', action]);
  }
  expect((await server.execute('one')).error?.code).toBe('SKILL_DISABLED');
  expect((await server.api('GET', '/skills/two')).body.description).toBe('Use to two.');
  expect((await server.api('GET', '/skills', undefined, key.headers)).status).toBe(401);
});

it('lets a stop pass a change of its own process, and more waiting changes than there are connections', async () => {
  const end = await holdChange('own');
  const order = [];
  const waiting = Array.from({ length: 12 }, () => change(context, async () => order.push('other')));
  await change(context, async () => order.push('stop'), { isStop: true });
  expect(order).toEqual(['stop']);
  expect(await end()).toBe(2);
  await Promise.all(waiting);
  expect(order).toHaveLength(13);
});

it('answers a stop after a change has been open for so long that embedded Postgres seems to be down', async () => {
  const end = await holdChange('long');
  if (!server.env.DATABASE_URL) await expect.poll(server.output, { timeout: 60_000 }).toContain('has not answered');
  expect((await server.api('POST', '/switches', { skills: ['one'], enabled: false })).status).toBe(200);
  expect(await end()).toBe(2);
});

it('ends a change although stops never cease', async () => {
  let late = 0;
  const stops = gate();
  const end = await holdChange('patient', { ...context, now: () => new Date(Date.now() + late) });
  const endless = database.db.stops.announce(() => stops.opened);
  await change(context, async () => {}, { isStop: true });
  late = GIVE_WAY_MS;
  expect(await end()).toBe(2);
  stops.open();
  await endless;
});

it('sends no more statements of a transaction that has been rolled back', async () => {
  const client = await database.pool.connect();
  await client.query({ text: 'BEGIN' });
  const ending = client.query({ text: 'ROLLBACK' });
  await expect(client.query({ text: 'SELECT 1' })).rejects.toThrow('rolled back');
  await ending.then(() => client.release());
  expect(await database.db.install.count()).toBe(1);
});

it('answers a stop during a backup, which then ends', async () => {
  const settings = readSettings(server.env);
  const pool = connect(settings);
  const begun = gate();
  let isSlow = true;
  // The backup reads empty rows, slowly, until the stop has been answered.
  pool.on('connect', (client) => {
    const { query } = client;
    client.query = (text, ...rest) => {
      if (!isSlow || !String(text).startsWith('FETCH')) return query(text, ...rest);
      begun.open();
      return query("SELECT pg_sleep(0.02), '' AS text");
    };
  });
  const file = path.join(makeFolder(), 'backup');
  const backup = backUp(pool, settings, file).finally(() => pool.close());
  await begun.opened;
  expect((await server.api('PATCH', '/skills/one', { enabled: false })).status).toBe(200);
  expect(existsSync(file)).toBe(false);
  isSlow = false;
  await backup;
  expect(existsSync(file)).toBe(true);
});

it('applies stops while a large release is still being loaded, and that release all at once', async () => {
  await edit('two', 'Use for the third form.');
  await edit('three', 'Use for a trial.', { percent: 50 });
  await server.api('PATCH', '/skills/one', { enabled: true });
  const { db } = database;
  const loading = gate();
  const findMany = async (query) => {
    if (query.where.id.in.length > 100) await loading.opened;
    return db.version.findMany(query);
  };
  const catalogue = new Catalogue({ $queryRaw: db.$queryRaw.bind(db), version: { findMany } }, () => {});
  const revisions = new Revisions(db);
  await revisions.keepLoaded(
    () => catalogue.beginReload(),
    () => catalogue.finishReload(),
  );
  const tools = Array.from({ length: 201 }, (_, n) => ({ name: `tool_${n}`, description: 'Reads.', inputSchema: {} }));
  const content = Buffer.from(JSON.stringify({ tools })).toString('base64');
  await ship(server, (await server.api('POST', '/import', { content })).body.review_id);
  const whole = revisions.catchUp();

  await server.api('PATCH', '/skills/one', { enabled: false });
  for (const name of ['two', 'three']) await server.api('POST', `/skills/${name}/rollback`, {});
  expect(await revisions.catchUp({ isStop: true })).toBe(true);
  const stopped = {
    one: { enabled: false },
    two: { enabled: true, stable: { definition: { description: 'Use to two.' } } },
    three: { enabled: true, rollout: null },
  };
  expect(Object.fromEntries(catalogue.skills)).toMatchObject(stopped);
  expect(catalogue.skills.size).toBe(3);
  loading.open();
  await whole;
  expect(Object.fromEntries(catalogue.skills)).toMatchObject(stopped);
  expect([...catalogue.skills.values()].filter(({ stable }) => stable)).toHaveLength(204);
});

it('rebuilds only the skills that changed, and ends as a new catalogue would', async () => {
  const onServing = vi.fn();
  const catalogue = new Catalogue(database.db, onServing);
  const load = (one) => one.beginReload().then(() => one.finishReload());
  await load(catalogue);
  const steps = {
    one: () => server.api('PATCH', '/skills/one', { enabled: true }),
    three: () => edit('three', 'Use for another trial.', { percent: 10 }),
    added: () => rescan(server, skillFiles('added')),
    two: () => server.sql("UPDATE skills SET stage = 'archived' WHERE name = 'two'"),
  };
  onServing.mockClear();
  const { serving } = catalogue;
  for (const [name, step] of Object.entries(steps)) {
    const before = catalogue.skills;
    await step();
    await catalogue.beginReload();
    expect([...catalogue.skills.keys()].filter((one) => catalogue.skills.get(one) !== before.get(one))).toEqual([name]);
    expect(catalogue.serving === serving).toBe(name === 'one');
  }
  expect(onServing).toHaveBeenCalledTimes(2);
  const fresh = new Catalogue(database.db, () => {});
  await load(fresh);
  expect([...catalogue.skills]).toEqual([...fresh.skills]);
});

it("leaves most subjects of a large rollout to the clean-up, which spares a running rollout's", async () => {
  await edit('one', 'Use for a large trial.', { percent: 50 });
  await server.sql(`INSERT INTO rollout_subjects SELECT id, n::text, 1 FROM rollouts, generate_series(1, 5007) AS n
    WHERE status = 'running' AND (skill = 'one' OR n <= 2)`);
  await server.api('POST', '/skills/one/rollback', {});
  expect(await database.db.rolloutSubject.count()).toBe(9);
  await removeEndedSubjects(database.db);
  expect(await database.db.rolloutSubject.count()).toBe(2);
});
