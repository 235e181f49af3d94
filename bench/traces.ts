import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startOfLast } from '@/lib/domain/metrics/time-ranges';
import { CHART_CALLS } from '@/lib/domain/traces/schema';
import { LOG_SKILLS, loadCalls, logSkillFiles } from '@/lib/testing/call-log';
import { startServer } from '@/lib/testing/server';
import { DAY_MS } from '@/lib/util/time';
import { begin, percentile, report, timed } from './measure';

const [DAYS, READS, SEARCHERS] = [28, 3, 4];
const { positionals, values } = parseArgs({ allowPositionals: true, options: { only: { type: 'string' } } });
const [small = 1e5, large = 1e6] = positionals.map(Number);

/** lib/testing/call-log.ts says how common each value is. */
const FILTERS = `
  source=production skill=skill_0 skill=skill_${LOG_SKILLS - 1} skill=absent group=group_3 owner=absent team=small
  version=1.0.0 version=0.9.0 version=absent version=(none) source=api source=playground source=trial source=sample
  outcome=succeeded outcome=ok outcome=failed outcome=error outcome=fallback outcome=refused
  error_code=INVALID_PARAMS error_code=CANCELLED error_code=absent error_code=(none)
  trace_id=trace-77 trace_id=absent subject=busy subject=subject-7 subject=absent user=busy user=user-7 user=absent
  value=common value=uncommon value=ord77 value=absent arm=candidate arm=pinned rollout=rollout_1 rollout=absent
  feedback=completed feedback=wrong_skill feedback=failed meant_for=skill_1 meant_for=absent
  failed_in=skill_0 failed_in=absent basis=hints basis=completion basis=refusals basis=selection&skill=skill_9
  finished_by=${new Date().toISOString()} skill=skill_7&source=production&outcome=failed skill=skill_0&outcome=refused
  skill=skill_0&value=absent value=common&version=absent value=common&outcome=failed group=group_3&outcome=fallback
  member:source=production member:value=common member:value=absent member:subject=busy`
  .trim()
  .split(/\s+/)
  .filter((filter) => filter.match(values.only ?? ''));

await begin(`Searching ${small} and ${large} calls of ${LOG_SKILLS} skills over ${DAYS} days`, false);
const server = await startServer({ skills: logSkillFiles() });
const now = Date.now();
const from = startOfLast(30 * DAY_MS, new Date(now)).toISOString();

async function ask(method: string, path: string, body?: object, headers?: Record<string, string>) {
  const answer = await server.api(method, path, body, headers);
  if (answer.status >= 300) throw new Error(`${path} answered ${answer.status}: ${JSON.stringify(answer.body)}`);
  return answer.body;
}

await ask('POST', '/teams', { name: 'small' });
await ask('POST', '/switches', { skills: ['skill_50'], team: 'small' });
const member = await ask('POST', '/keys', { name: 'member', role: 'operator', team: 'small' });
const idle = await ask('POST', '/keys', { name: 'idle', role: 'agent' });
await server.sql(`UPDATE api_keys SET created_at = $1`, [from]);

/** Unlike a time, this does not depend on what else the machine does. */
async function rowsRead(): Promise<number> {
  // A connection reports its reads when it closes, and on embedded Postgres when it is asked to.
  if (server.env.DATABASE_URL)
    await server.sql(`SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
      WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'idle' AND backend_type = 'client backend'`);
  else await server.sql('SELECT pg_stat_force_next_flush()');
  const [row] = await server.sql(`SELECT sum(pg_stat_get_tuples_returned(pg_class.oid)) AS rows
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = 'span_days' OR relname ~ '^(rollups|feedback)'`);
  return Number(row?.rows);
}

async function costOf(path: string, headers?: Record<string, string>) {
  const before = await rowsRead();
  const { cut_off } = await ask('GET', path, undefined, headers);
  const rows = (await rowsRead()) - before;
  const times: number[] = [];
  for (let read = 0; read < READS; read++) times.push((await timed(() => ask('GET', path, undefined, headers)))[0]);
  return { ms: 1000 * percentile(times, 0.5), rows, isCut: Boolean(cut_off) };
}

async function measure() {
  // The server may still be counting the new rows for its reports, which does not belong to a search.
  for (let before = await rowsRead(); ; before = await rowsRead())
    if ((await sleep(3000).then(rowsRead)) - before < 5000) break;
  const costs = new Map<string, Awaited<ReturnType<typeof costOf>>>();
  for (const filter of FILTERS) {
    const query = `${filter.replace('member:', '')}&from=${from}`;
    const headers = filter.startsWith('member:') ? { authorization: `Bearer ${member.key}` } : undefined;
    costs.set(`List ${filter}`, await costOf(`/traces?${query}`, headers));
    costs.set(`Chart ${filter}`, await costOf(`/stats/volume?${query}&max_calls=${CHART_CALLS}`, headers));
  }
  return costs;
}

/** The longest wait of a call with an idempotency key while `work` runs. */
async function longestWait(work: () => Promise<unknown>): Promise<number> {
  let [isDone, longest] = [false, 0];
  const working = work().finally(() => {
    isDone = true;
  });
  while (!isDone) {
    const [seconds, { ok }] = await timed(() => server.execute('write', {}, { idempotency_key: randomUUID() }));
    if (!ok) throw new Error('The call with an idempotency key failed.');
    longest = Math.max(longest, 1000 * seconds);
    await sleep(10);
  }
  await working;
  return longest;
}

await loadCalls(server, { first: 0, count: small, days: DAYS, now });
const before = await measure();
await loadCalls(server, { first: small, count: large - small, days: DAYS, now });
for (const [label, { ms, rows, isCut }] of await measure()) {
  const base = before.get(label) ?? { ms, rows };
  const figures = `${Math.round(base.ms)} to ${Math.round(ms)} ms, ${base.rows} to ${rows} rows${isCut ? ', cut off' : ''}`;
  report(`${label.slice(0, 52).padEnd(53)}${figures.padEnd(50)}`, ms / base.ms, 'times', { atMost: 2 });
}

const get = (path: string) => () => ask('GET', path);
const slowSearch = get(`/traces?value=common&finished_by=${from}`);
const NEIGHBOURS = {
  nothing: () => sleep(1000),
  [`${SEARCHERS} searches that are cut off`]: () => Promise.all(Array.from({ length: SEARCHERS }, slowSearch)),
  'a whole count of a common value': get(`/stats/volume?value=common&from=${from}`),
  'a count of feedback': get(`/stats/volume?feedback=completed&from=${from}&max_calls=${CHART_CALLS}`),
  'the inbox of misses': get('/misses'),
  "last week's report": get('/reports/last'),
  'the overview of 30 days': get(`/stats/health?from=${from}`),
  'what keys send': get('/stats/context'),
  'the last call of an idle key': get(`/keys/${idle.id}`),
  "a skill's callers": get('/skills/skill_0/callers'),
  'a dry run of erasing a busy user': () => ask('POST', '/end-users/erase', { user: 'busy', dry_run: true }),
  'erasing a user': () => ask('POST', '/end-users/erase', { user: 'user-7' }),
};
await server.execute('write', {}, { idempotency_key: randomUUID() });
for (const [label, work] of Object.entries(NEIGHBOURS))
  report(`Longest keyed call beside ${label}`, await longestWait(work), 'ms', { atMost: 500 });
await server.stop();
