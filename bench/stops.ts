// How long a switch-off, a rollback or a key's revocation takes while a bulk change runs.
// Usage: npx tsx bench/stops.ts [SKILLS]
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runCli } from '@/lib/testing/cli';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { addKey } from '@/lib/testing/people';
import { startServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { withTimeout } from '@/lib/util/async';
import { begin, percentile, report, timed } from './measure';

const SIZE = Number(process.argv[2] ?? 5000);
const SPARES = 40;
/** A stop is sent once the lock has been held for this long. */
const HELD_MS = 300;

await begin(`Stops during changes of ${SIZE} skills`, false);
const server = await startServer({ skills: skillFiles('echo', {}, ECHO) });
const numbered = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

async function api(method: string, route: string, body?: object) {
  const answer = await server.api(method, route, body);
  if (answer.status !== 200) throw new Error(`${route} answered ${answer.status}: ${answer.body.detail}`);
  return answer.body;
}

async function importTools(names: string[], wording: string): Promise<string> {
  const inputSchema = { type: 'object', properties: { id: { type: 'string', description: 'The record to use.' } } };
  const tools = names.map((name) => ({ name, description: `${wording} ${name}.`, inputSchema }));
  const content = Buffer.from(JSON.stringify({ tools })).toString('base64');
  return `/reviews/${(await api('POST', '/import', { content })).review_id}`;
}

const approve = (review: string) => api('POST', `${review}/approve`, { comment: 'Agreed.' });
async function ship(names: string[], wording: string, percent = 100): Promise<void> {
  const review = await importTools(names, wording);
  await approve(review);
  await api('POST', `${review}/release`, { percent });
}

const spares = numbered(SPARES, (index) => `spare_${index}`);
for (const wording of ['Reads', 'Looks up']) await ship(spares, wording);
const keys = await Promise.all(spares.map(() => addKey(server, 'agent')));

/** Each says whether it held when it was answered. */
const STOPS = [
  async (index: number) => !(await api('PATCH', `/skills/${spares[index]}`, { enabled: false })).enabled,
  async (index: number) => (await api('POST', `/skills/${spares[index]}/rollback`, {})).description.startsWith('Reads'),
  async (index: number) => {
    await api('DELETE', `/keys/${keys[index]?.id}`);
    return (await server.api('GET', '/skills?limit=1', undefined, keys[index]?.headers)).status === 401;
  },
];
let sent = 0;
async function timeStop(): Promise<number> {
  const [seconds, holds] = await timed(async () => STOPS[sent % 3]?.(Math.floor(sent / 3)));
  if (!holds) throw new Error(`Stop ${sent} was answered, but did not hold.`);
  sent++;
  return seconds;
}

/** Sends a stop soon after the change begins, three while it holds the lock, and one just after it has committed. */
async function measure<Result>(label: string, bulk: () => Promise<Result>): Promise<Result> {
  let isDone = false;
  const working = timed(bulk).finally(() => {
    isDone = true;
  });
  const times = [await sleep(100).then(timeStop)];
  while (!isDone && times.length < 5) {
    const lock = server.sql('SELECT FROM install FOR SHARE');
    if (await withTimeout(HELD_MS, lock)) await sleep(100);
    else times.push(await (times.length < 4 ? timeStop() : lock.then(timeStop)));
  }
  const [seconds, result] = await working;
  report(`${label} (${seconds.toFixed(0)} s, ${times.length} stops)`, percentile(times, 1), 's', { atMost: 2 });
  return result;
}

const names = numbered(SIZE, (index) => `tool_${index}`);
const review = await measure('Import', () => importTools(names, 'Reads'));
await measure('Approval', () => approve(review));
await measure('Release to 10%', () => api('POST', `${review}/release`, { percent: 10 }));
await measure('Promotion', () => api('PUT', `${review}/rollout`, { percent: 100 }));
const edits = await importTools(names, 'Looks up');
await approve(edits);
await measure('Release of edits to everyone', () => api('POST', `${edits}/release`, { percent: 100 }));
report('With no change running', percentile([await timeStop(), await timeStop(), await timeStop()], 1), 's');

const cases = numbered(2 * SIZE, (index) => ({ query: `Show record ${index}`, expect_skill: names[index % SIZE] }));
await measure(`${cases.length} eval cases`, () => api('POST', '/evals/cases', { cases }));

const many = 40 * SIZE;
await server.sql('SELECT ensure_span_day(current_date)');
await server.sql(`
  INSERT INTO spans (id, started_at, trace_id, kind, skill, version, ok, fallback, dry_run, latency_ms, source, input, warnings, terms, end_user)
  SELECT gen_random_uuid(), now(), 'trace-' || n, 'call', 'echo', '1.0.0', true, false, false, 1, 'api', '{}', '{}', '{}', 'ada'
  FROM generate_series(1, ${SIZE}) AS n`);
await measure(`Erasure of ${SIZE} calls`, () => api('POST', '/end-users/erase', { user: 'ada' }));

await ship(['watched'], 'Reads');
await ship(['watched'], 'Looks up', 50);
await server.sql(`INSERT INTO rollout_subjects SELECT id, 'subject-' || n, 1
  FROM rollouts, generate_series(1, ${many}) AS n WHERE status = 'running'`);
await measure('Backup', async () => {
  const { code, output } = await runCli(['backup', path.join(makeFolder(), 'backup')], server.env);
  if (code) throw new Error(output);
});
const [ending] = await timed(() => api('POST', '/skills/watched/rollback', {}));
report(`Rolling back a rollout of ${many} subjects`, ending, 's', { atMost: 2 });

const [switching] = await timed(() => api('POST', '/switches', { skills: names, enabled: false, stage: 'deprecated' }));
report(`Switching ${SIZE} skills off`, switching, 's', { atMost: 2 });
await measure('Archive', () => api('POST', '/archive', { skills: names }));

for (let index = 0; index < SIZE; index++) writeFiles(server.skillsDir, skillFiles(`page_${index}`));
await measure('A scan of new skills', () => api('POST', '/sync', {}));
await server.stop();
