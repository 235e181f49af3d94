import { parseArgs } from 'node:util';
import { DAY_MS, HOUR_MS } from '@/lib/core/time';
import { ROLL_UP } from '@/lib/features/traces/store';
import { startServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { begin, percentile, report, timed } from './measure';

const [SKILLS, DAYS, READS] = [140, 28, 15];
const { positionals } = parseArgs({ allowPositionals: true });
const sizes = positionals.length ? positionals.map(Number) : [1e6, 1e7];

await begin(`Reading ${sizes.join(' and ')} calls of ${SKILLS} skills over ${DAYS} days`);
const server = await startServer({
  skills: Object.assign(
    {},
    ...Array.from({ length: SKILLS }, (_, index) => skillFiles(`skill_${index}`, { group: `group_${index % 10}` })),
  ),
});
const now = Date.now();
const ago = (ms: number): string => new Date(now - ms).toISOString();

/** Some skills are ten times as busy as others, 3% of calls fail, and latencies spread over a factor of twenty. */
const calls = (count: number): string => `
  INSERT INTO spans (id, started_at, trace_id, kind, skill, version, ok, error_code, fallback, dry_run, latency_ms, source, input, warnings, terms)
  SELECT gen_random_uuid(), $1::timestamptz + interval '6 hours' * n / ${count + 1}, $2::text || '-' || n / 3, 'call', 'skill_' || floor(${SKILLS} * random() ^ 1.7), '1.0.0',
    luck > 0.03, CASE WHEN luck < 0.02 THEN 'INVALID_PARAMS' WHEN luck <= 0.03 THEN 'EXTERNAL_TIMEOUT' END, false, false,
    20 * exp(3 * random()), 'api', json_build_object('order_id', 'ORD' || n), '{}', ARRAY['ord' || n]
  FROM (SELECT n, random() AS luck FROM generate_series(1, ${count}) AS n) AS drawn`;

const PAGES = {
  'Overview, 24 hours': `/stats/health?from=${ago(DAY_MS)}`,
  'Overview, 30 days': `/stats/health?from=${ago(30 * DAY_MS)}`,
  "A skill's failed calls": `/traces?skill=skill_7&outcome=error&from=${ago(30 * DAY_MS)}`,
  'Their chart': `/stats/volume?skill=skill_7&outcome=error&from=${ago(30 * DAY_MS)}`,
  'One trace': `/traces/${sizes[0]}-50-7`,
  "Last week's report": '/reports/last',
  "This week's, with new calls": '/reports/current',
};

const first = new Map<string, number>();
let stored = 0;
for (const size of sizes) {
  for (let part = 1; part <= 4 * DAYS; part++) {
    const start = ago(part * 6 * HOUR_MS);
    await server.sql('SELECT ensure_span_day($1::date), ensure_span_day($1::date + 1)', [start.slice(0, 10)]);
    await server.sql(`WITH fresh AS (${calls(Math.round((size - stored) / (4 * DAYS)))} RETURNING *), ${ROLL_UP}`, [
      start,
      `${size}-${part}`,
    ]);
  }
  stored = size;
  await server.sql('VACUUM ANALYZE');
  for (const [label, path] of Object.entries(PAGES)) {
    const times: number[] = [];
    for (let read = 0; read <= READS; read++) {
      await server.execute('skill_1');
      const [seconds, { status }] = await timed(() => server.api('GET', path));
      if (status !== 200) throw new Error(`${path} answered ${status}.`);
      times.push(1000 * seconds);
    }
    const median = percentile(times.slice(1), 0.5);
    report(`${size}: ${label} (the first read took ${Math.round(times[0] ?? 0)})`, median, 'ms', { atMost: 500 });
    if (first.has(label))
      report('  against the smaller size', median / (first.get(label) ?? 0), 'times', { atMost: 1.5 });
    else first.set(label, median);
  }
}
await server.stop();
