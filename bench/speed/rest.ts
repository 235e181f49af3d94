import { once } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import type { Files } from '@/lib/testing/files';
import { addKey, addTeamKey } from '@/lib/testing/people';
import { ship } from '@/lib/testing/releases';
import { type ServerOptions, startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { report } from '../measure';
import { load, type Speed, sideBySide, type Target } from './load';
import { WITH_CONSOLE } from './options';

const input = { order_id: 'ORD202601010001' };
const parameters = { order_id: { type: 'string', required: true, pattern: '^ORD[0-9]{12}$' } };
const WORDS =
  'order parcel refund invoice coupon address stock price review ticket account payment size colour store gift'.split(
    ' ',
  );
const BARE_ECHO = `
  const server = http.createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => {
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify(JSON.parse(Buffer.concat(chunks))));
    });
  }).listen(0, '127.0.0.1', () => console.log(String(server.address().port)));`;

const wordsOf = (number: number): string =>
  [1, 16, 256].map((place) => WORDS[Math.floor(number / place) % 16]).join(' ');

export function noOps(count: number): Files {
  const each = (number: number) =>
    skillFiles(
      `noop_${number}`,
      { parameters, description: `Use when a customer asks about ${wordsOf(number)}.` },
      ECHO,
    );
  return Object.assign({}, ...Array.from({ length: count }, (_, number) => each(number)));
}

export async function callsOf(
  skills: Files,
  spread = 1,
  options: ServerOptions = { console: WITH_CONSOLE },
): Promise<Target & { server: TestServer }> {
  const server = await startServer({ skills, ...options });
  const { headers } = await addKey(server, 'agent');
  return {
    server,
    headers,
    url: `${server.url}/api/v1/execute`,
    success: '"ok":true',
    body: (index) => ({ skill: `noop_${index % spread}`, input }),
  };
}

export async function againstEcho(): Promise<void> {
  const echo = spawnOwned(process.execPath, ['-e', BARE_ECHO], { stdio: ['ignore', 'pipe', 'inherit'] });
  const url = `http://127.0.0.1:${Number(await once(echo.stdout as NodeJS.ReadableStream, 'data'))}`;
  const ours = await callsOf(noOps(1));
  const speeds = await sideBySide({
    'bare node:http echo': (seconds) => load({ url, body: ours.body, success: 'ORD', pid: echo.pid }, seconds),
    'no-op skill over REST': (seconds) => load(ours, seconds),
  });
  report(
    'REST, as a share of the echo',
    speeds['no-op skill over REST'].perSecond / speeds['bare node:http echo'].perSecond,
    '',
    { atLeast: 0.3 },
  );
  killOwned(echo);
  await ours.server.stop();
}

/** Against another checkout of SkillOps, such as the commit before a change to the pipeline. */
export async function againstEarlier(peers: string): Promise<void> {
  const earlier = await callsOf(noOps(1), 1, { program: path.join(peers, 'skillops/bin/skillops.js') });
  const ours = await callsOf(noOps(1), 1, {});
  const speeds = await sideBySide({
    earlier: (seconds) => load(earlier, seconds),
    'this checkout': (seconds) => load(ours, seconds),
  });
  const share = speeds['this checkout'].perSecond / speeds.earlier.perSecond;
  report('REST, as a share of the earlier checkout', share, '', { atLeast: 1 });
  await Promise.all([earlier.server.stop(), ours.server.stop()]);
}

export async function largeCatalogue(): Promise<void> {
  const [small, large] = [await callsOf(noOps(50), 20), await callsOf(noOps(5000), 20)];
  const speeds = await sideBySide({
    '50 loaded': (seconds) => load(small, seconds),
    '5,000 loaded': (seconds) => load(large, seconds),
  });
  report(
    '20 skills among 5,000, as a share of among 50',
    speeds['5,000 loaded'].perSecond / speeds['50 loaded'].perSecond,
    '',
    { atLeast: 0.9 },
  );
  await Promise.all([small.server.stop(), large.server.stop()]);
}

/** 50 teams with one skill and 20 keys each, against the same skills with no team and one key. */
export async function manyTeams(): Promise<void> {
  const [plain, shared] = [await callsOf(noOps(50)), await callsOf(noOps(50))];
  const { server } = shared;
  for (let number = 49; number >= 0; number--) {
    const team = `team ${number}`;
    await server.api('POST', '/teams', { name: team });
    await server.api('PATCH', `/skills/noop_${number}`, { team });
    // The load is sent with the last key, which belongs to the team of the skill that it calls.
    for (let keys = 0; keys < 20; keys++) shared.headers = (await addTeamKey(server, team, 'agent')).headers;
  }
  const speeds = await sideBySide({
    'no team': (seconds) => load(plain, seconds),
    '50 teams and 1,000 keys': (seconds) => load(shared, seconds),
  });
  const share = speeds['50 teams and 1,000 keys'].perSecond / speeds['no team'].perSecond;
  report('REST with teams, as a share of without', share, '', { atLeast: 0.95 });
  await Promise.all([plain.server.stop(), server.stop()]);
}

/** Measures while each of `chores` is done again and again. */
async function during(chores: (() => Promise<unknown>)[], measure: () => Promise<Speed>): Promise<Speed> {
  let isOver = false;
  const loops = chores.map(async (chore) => {
    while (!isOver) await chore();
  });
  const speed = await measure();
  isOver = true;
  await Promise.all(loops);
  return speed;
}

export async function besideBackgroundWork(): Promise<void> {
  const target = { ...(await callsOf(noOps(500), 5)), rate: 500 };
  const { server } = target;
  const cases = Array.from({ length: 2000 }, (_, number) => ({
    query: `help with ${wordsOf(number % 500)} ${number}`,
    expect_skill: `noop_${number % 500}`,
  }));
  await server.api('POST', '/evals/cases', { cases });
  let edits = 0;
  const chores = [
    () => server.api('GET', '/reports/current').then(() => sleep(1000)),
    async () => {
      const { id } = (await server.api('POST', '/evals/runs', {})).body;
      while ((await server.api('GET', `/evals/runs/${id}`)).body.status === 'running') await sleep(250);
    },
    async () => {
      const { review_id } = (
        await server.api('POST', '/skills/noop_499/versions', { changes: { triggers: [`edit ${edits++}`] } })
      ).body;
      await ship(server, review_id).then(() => sleep(1000));
    },
  ];
  const speeds = await sideBySide({
    'calls alone': (seconds) => load(target, seconds),
    'beside a report, an eval and a re-index': (seconds) => during(chores, () => load(target, seconds)),
  });
  report(
    'p99 beside them, in times the usual',
    speeds['beside a report, an eval and a re-index'].p99 / speeds['calls alone'].p99,
    '',
    { atMost: 2 },
  );
  await server.stop();
}

export async function besideAHangingSkill(): Promise<void> {
  const hanging = skillFiles(
    'hanging',
    { read_only: true, timeout_ms: 3000 },
    'export default () => new Promise(() => {});',
  );
  const target = await callsOf({ ...noOps(1), ...hanging });
  // The log never empties while the other calls go on, so neither side waits for it.
  const unlogged = { ...target, server: undefined };
  async function beside(seconds?: number): Promise<Speed> {
    await target.server.api('POST', '/skills/hanging/reset');
    const calls: Promise<unknown>[] = [];
    const caller = setInterval(() => calls.push(target.server.execute('hanging')), 10);
    const speed = await load(unlogged, seconds).finally(() => clearInterval(caller));
    await Promise.all(calls);
    return speed;
  }
  const speeds = await sideBySide({
    alone: (seconds) => load(unlogged, seconds),
    'beside 100 calls a second that hang': beside,
  });
  report(
    'Throughput kept while one skill hangs',
    speeds['beside 100 calls a second that hang'].perSecond / speeds.alone.perSecond,
    '',
    { atLeast: 0.8 },
  );
  await target.server.stop();
}
