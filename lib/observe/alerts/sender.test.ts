import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { SYSTEM } from '@/lib/domain/access/actor';
import { type OpenDatabase, openDatabase } from '@/lib/platform/db';
import { Encryption } from '@/lib/platform/encryption';
import { readSettings } from '@/lib/platform/settings';
import { BOT_SECRET, startChatReceiver } from '@/lib/testing/chat-receiver';
import { type Postgres, startPostgres } from '@/lib/testing/postgres';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '@/lib/util/time';
import { AlertSender } from './sender';
import { testWebhook } from './webhooks';

let time = Date.parse('2026-01-01T00:00:00Z');
const now = () => new Date(time);
const encryption = new Encryption(null);
let postgres: Postgres;
let database: OpenDatabase;
let receiver: Awaited<ReturnType<typeof startChatReceiver>>;
/** Two replicas. */
let senders: AlertSender[];
let logged: string[];

beforeAll(async () => {
  postgres = await startPostgres();
  database = await openDatabase(readSettings({ DATABASE_URL: postgres.url }), { holdsFolder: false });
});
beforeEach(async () => {
  logged = [];
  vi.spyOn(console, 'error').mockImplementation((line) => logged.push(line));
  receiver = await startChatReceiver(() => time);
  senders = [1, 2].map(() => new AlertSender({ db: database.db, now, encryption }));
});
afterEach(async () => {
  receiver.close();
  await Promise.all(senders.map((sender) => sender.stop()));
  await database.db.webhook.deleteMany();
});
afterAll(() => database.close().then(postgres.remove));

/** Adds a webhook for which alerts are waiting. */
async function add(path, count = 1, text = 'News') {
  const [id, format] = [randomUUID(), path.split('/')[1]];
  const alert = { topic: 'review', at: now().toISOString(), install: null, url: 'http://localhost/', data: {} };
  const data = Array.from({ length: count }, (_, index) => ({
    id: randomUUID(),
    alert: { ...alert, text: `${index} ${text}` },
    createdAt: new Date(time - count + index),
    nextTryAt: now(),
  }));
  const webhook = { id, name: path, url: receiver.urlOf(path), format, secret: BOT_SECRET, locale: 'en', cursor: 0 };
  await database.db.webhook.create({ data: { ...webhook, topics: ['review'], deliveries: { createMany: { data } } } });
  return id;
}
/** Lets time pass, then both replicas send what is due. */
async function pass(ms, some = senders) {
  time += ms;
  await Promise.all(some.map((sender) => sender.sendDue().then(() => sender.settle())));
}
const deliveries = () => database.db.delivery.findMany({ orderBy: { createdAt: 'asc' } });
const sendTest = (id) =>
  testWebhook({ db: database.db, actor: SYSTEM, now, encryption, origin: '', settings: { name: null } }, { id });

it.each([
  ['slack', 6, 350, 1050],
  ['feishu', 102, 325, 650],
  ['dingtalk', 24, 1550, 3100],
  ['wecom', 24, 1550, 3100],
])("keeps to %s's rate, with two replicas and two webhooks of one address", async (format, count, stepMs, gapMs) => {
  for (const _ of [1, 2]) await add(`/${format}`, count / 2, '😀'.repeat(600));
  for (let ms = 0; ms < (count + 2) * gapMs; ms += stepMs) await pass(stepMs);
  await expect
    .poll(() => pass(gapMs).then(deliveries))
    .toMatchObject(Array(count).fill({ status: 'delivered', attempts: 1 }));
  expect([receiver.posts.length, receiver.taken.length]).toEqual([count, count]);
});

it.each([
  ['/slack', 429, 'rate_limited', () => '30', 30_000],
  ['/json/date', 429, '', () => new Date(time + 120_000).toUTCString(), 120_000],
  ['/json/years', 429, '', () => '999999999', HOUR_MS],
  ['/json/nonsense', 429, '', () => 'soon', MINUTE_MS],
  ['/feishu', 200, '{"code":11232,"msg":"frequency limited"}', () => '', MINUTE_MS],
  ['/dingtalk/new', 200, '{"errcode":410100,"errmsg":"send too fast"}', () => '', 10 * MINUTE_MS],
  ['/dingtalk/old', 200, '{"errcode":130101,"errmsg":"send too fast"}', () => '', 10 * MINUTE_MS],
  ['/wecom', 200, '{"errcode":45009,"errmsg":"api freq out of limit"}', () => '', MINUTE_MS],
])('waits as long as %s asks, and uses up no try', async (path, status, body, retryAfter, waitMs) => {
  receiver.overrides.set(path, (response) => response.writeHead(status, { 'retry-after': retryAfter() }).end(body));
  time = Math.ceil(time / 1000) * 1000;
  await add(path, 2);
  await pass(0);
  await pass(waitMs - 1);
  expect(receiver.posts).toHaveLength(1);
  receiver.overrides.clear();
  await pass(1);
  await expect.poll(() => receiver.taken[0]?.raw).toContain('0 News');
  await expect
    .poll(() => pass(5000).then(deliveries))
    .toMatchObject(Array(2).fill({ status: 'delivered', attempts: 1 }));
});

it('gives up after nine tries in half an hour, or after more than a day of being told to wait', async () => {
  receiver.overrides.set('/json/down', (response) => response.writeHead(500).end('Oops'));
  receiver.overrides.set('/json/busy', (response) => response.writeHead(429).end());
  await add('/json/down');
  time++;
  await add('/json/busy');
  for (let minute = 0; minute < 25; minute++) await pass(MINUTE_MS);
  expect(await deliveries()).toMatchObject([{ status: 'pending' }, { status: 'pending' }]);
  for (let minute = 25; minute < 40; minute++) await pass(MINUTE_MS);
  const failed = { status: 'failed', attempts: 9 };
  expect(await deliveries()).toMatchObject([{ ...failed, error: 'HTTP 500: Oops' }, { attempts: 0 }]);
  await expect.poll(() => pass(DAY_MS).then(deliveries)).toMatchObject([failed, failed]);
});

it('serves the others while a receiver hangs, and sends it no test meanwhile', async () => {
  receiver.overrides.set('/json/hangs', () => {});
  const id = await add('/json/hangs', 30);
  await add('/json/works', 30);
  await senders[0].sendDue();
  await expect.poll(() => receiver.taken.length).toBe(30);
  expect(await database.db.delivery.count({ where: { webhookId: id, attempts: 0 } })).toBe(30);
  const busy = await add('/dingtalk/busy', 0);
  expect((await sendTest(busy)).error).toBeNull();
  expect(String((await sendTest(busy)).error)).toMatch(/^The test was not sent/);
});

it.each([
  ['another replica delivers', () => pass(MINUTE_MS, [senders[1]])],
  ['a test succeeds', (id) => sendTest(id)],
  ['it is removed', (id) => database.db.webhook.delete({ where: { id } })],
])('reports a failing webhook until %s', async (name, recover) => {
  const path = `/json/${name.length}`;
  receiver.overrides.set(path, (response) => response.destroy());
  const id = await add(path);
  for (const _ of [1, 2]) await pass(0, [senders[0]]);
  expect(logged).toEqual([expect.stringContaining(`Delivering alerts (${path}) failed: other side closed`)]);
  receiver.overrides.clear();
  await recover(id);
  // A sender also looks again by itself, so the delivery may still be under way at the first look.
  const lastLogged = () => pass(0, [senders[0]]).then(() => logged.at(-1));
  await expect.poll(lastLogged).toContain(`Delivering alerts (${path}) works again`);
});

it('posts an alert once although Postgres stops during the post', async () => {
  const answers = [];
  receiver.overrides.set('/json/slow', (response) => answers.push(response));
  await add('/json/slow');
  await senders[0].sendDue();
  await expect.poll(() => answers.length).toBe(1);
  await postgres.stop();
  answers[0].end();
  await expect.poll(() => logged.join()).toContain('Preparing alerts failed');
  await postgres.start();
  await senders[0].settle();
  await pass(HOUR_MS);
  expect(await deliveries()).toMatchObject([{ status: 'delivered', attempts: 1 }]);
  expect(receiver.posts).toHaveLength(1);
});
