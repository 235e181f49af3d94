import { lutimesSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { markInUse } from './clean-up';
import { WAITING_PER_VERSION } from './pool';
import { RunnerShares } from './runner-shares';
import { contractSkill, failure, gate, skillOf, startPool } from './testing';

const named = (name) => contractSkill('py', { name });
const PID = { do: 'pid' };
const [HEAVY, QUIET] = [{ caller: 'heavy' }, { caller: 'quiet' }];

test("leaves another caller's warm runner alone", async () => {
  const { run, data } = startPool({ maxRunners: 2 });
  const warm = await data(named('warm'), PID, QUIET);
  const { input, reached, open } = gate();
  const held = data(named('a'), input, HEAVY);
  await reached();
  const late = await run(named('b'), PID, { ...HEAVY, deadline: performance.now() + 1500 });
  expect(late).toMatchObject(failure({ kind: 'timeout', started: false }));
  expect(await data(named('warm'), PID, QUIET)).toBe(warm);
  open();
  await held;
});

test("serves a caller beside another's large input when the pool has no runner to give", async () => {
  const { data } = startPool({ maxRunners: 3 });
  const [first, second, third] = [gate(), gate(), gate()];
  const shared = contractSkill('js');
  const held = [
    data(shared, { ...first.input, padding: 'x'.repeat(300_000) }, HEAVY),
    data(named('a'), second.input, HEAVY),
    data(named('b'), third.input, HEAVY),
  ];
  for (const { reached } of [first, second, third]) await reached();
  expect(await data(shared, { do: 'echo', value: 1 }, QUIET)).toBe(1);
  for (const { open } of [first, second, third]) open();
  await Promise.all(held);
});

test('keeps runners free for a newcomer, and evens out the shares of two busy callers', () => {
  const held = (caller, count, load) =>
    Array.from({ length: count }, () => ({ state: 'ready', load, callers: new Map([[caller, 0]]) }));
  expect(new RunnerShares(held('a', 21, 1), 24).toEvictFor('a')).toEqual([]);
  const full = new RunnerShares(held('a', 22, 1), 24);
  expect([full.toEvictFor('a'), full.toEvictFor('b')]).toEqual([null, []]);
  const evicted = (idle, busy) => new RunnerShares([...held('a', idle, 0), ...held('b', busy, 1)], 24).toEvictFor('b');
  expect([evicted(13, 11)?.length, evicted(12, 12)]).toEqual([1, null]);
});

test('finds room for one more skill when two callers use all the same ones', () => {
  const callers = new Map([
    ['a', 0],
    ['b', 0],
  ]);
  const runners = Array.from({ length: 24 }, (_, lastUsed) => ({ state: 'ready', load: 0, lastUsed, callers }));
  expect(new RunnerShares(runners, 24).toEvictFor('a')).toEqual([runners[0]]);
});

test('a full queue refuses the caller that filled it', async () => {
  const { run } = startPool({ readBlobs: () => new Promise(() => {}) });
  const skill = named('never_ready');
  const waiting = Array.from({ length: WAITING_PER_VERSION }, () => run(skill, PID, HEAVY));
  const quiet = run(skill, PID, { ...QUIET, deadline: performance.now() + 200 });
  expect(await waiting.at(-1)).toMatchObject(failure({ kind: 'overloaded' }));
  expect(await run(skill, PID, HEAVY)).toMatchObject(failure({ kind: 'overloaded' }));
  expect(await quiet).toMatchObject(failure({ kind: 'timeout' }));
});

test.each([
  ['handler.js', 'export default () => Array(3900).fill(0).map((_, n) => Buffer.alloc(997, 97 + (n % 9)).toString());'],
  ['handler.py', 'def run():\n    return ["%997d" % n for n in range(3900)]\n'],
])('%s gives many large results at once within a small memory limit', async (file, source) => {
  const { data } = startPool();
  const skill = skillOf({ [file]: source }, { memory_mb: 128, timeout_ms: 60_000 });
  const lengths = await Promise.all(Array.from({ length: 24 }, async () => (await data(skill)).length));
  expect(lengths).toEqual(Array(24).fill(3900));
});

test('two pools share a data folder, and neither removes what the other uses', async () => {
  const first = startPool();
  const { dataDir } = first;
  const second = startPool({ dataDir });
  const [used, old] = [named('used'), named('old')];
  await Promise.all([first, second].flatMap(({ pool }) => [pool.prepare(used), pool.prepare(old)]));
  for (const { hash } of [used, old]) lutimesSync(`${dataDir}/versions/${hash}`, 0, 0);
  await markInUse(dataDir, [used.hash]);
  for (const { pool } of [first, second]) pool.setServing([]);
  await Promise.all([first.pool.cleanUp(), second.pool.cleanUp()]);
  expect(readdirSync(`${dataDir}/versions`)).toEqual([used.hash]);
  expect(await Promise.all([first, second].map(({ data }) => data(old, { do: 'echo', value: 1 })))).toEqual([1, 1]);
});
