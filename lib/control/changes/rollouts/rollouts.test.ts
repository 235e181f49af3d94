import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { routes } from '@/lib/domain/console-routes';
import { emptyTally } from '@/lib/domain/rollout/tally';
import { callsAt } from '@/lib/testing/links';
import { addKey } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { nextPlannedPercent } from './assess';
import { CALLS_PER_STEP } from './schema';

const BROKEN = "export default () => { throw new Error('broken'); };";
const subjects = (count, prefix = 'user') => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
beforeAll(async () => {
  const names = ['split', 'worse', 'strict', 'greedy', 'planned', 'unseen', 'reworded'];
  const slowOutage =
    'export default async () => { await new Promise((done) => setTimeout(done, 2500)); throw new Error("down"); };';
  server = await startServer({
    skills: Object.assign(
      skillFiles('down', { read_only: true }, slowOutage),
      ...names.map((name) => skillFiles(name, {}, says('old'))),
    ),
  });
  agent = await addKey(server, 'agent');
});
afterAll(() => server.stop());

const get = async (path, headers?) => (await server.api('GET', path, undefined, headers)).body;
const call = async (skill, subject) => (await server.api('POST', '/execute', { skill, subject }, agent.headers)).body;
const callAll = (skill, some) => Promise.all(some.map((subject) => call(skill, subject)));
const latest = async (skill) => (await get(`/rollouts?skill=${skill}`)).items[0];
const until = (skill) => expect.poll(() => latest(skill), { timeout: 20_000 });
const move = (skill, version, percent, more?) =>
  server.api('PUT', `/skills/${skill}/rollout`, { version, percent, ...more });
async function rollOut(files, options = {}) {
  const [{ id, version }] = await rescan(server, files);
  await ship(server, id, { percent: 20, ...options });
  return version;
}

describe('assignment', () => {
  const everyone = subjects(200);
  const getting = async (word) =>
    (await callAll('split', everyone)).flatMap(({ data }, index) => (data === word ? everyone[index] : []));
  let chosen: string[];

  it('gives a subject one version throughout, across a restart, and only adds subjects', async () => {
    const version = await rollOut(skillFiles('split', { description: 'Newer.' }, says('new')));
    const first = await getting('new');
    expect(first.length).toBeGreaterThan(14);
    expect(first.length).toBeLessThan(70);
    const other = everyone.find((subject) => !first.includes(subject));
    expect(await get(`/skills/split?subject=${first[0]}`, agent.headers)).toMatchObject({
      version,
      description: 'Newer.',
    });
    expect(await get(`/skills/split?subject=${other}`, agent.headers)).toMatchObject({ version: '1.0.0' });
    server = await server.restart();
    expect(await getting('new')).toEqual(first);
    await until('split').toMatchObject({
      candidate: { calls: first.length * 2, subjects: first.length, failures: 0 },
      stable: { calls: (200 - first.length) * 2 },
    });
    await move('split', version, 50);
    chosen = await getting('new');
    expect(chosen).toEqual(expect.arrayContaining(first));
    expect(chosen.length).toBeGreaterThan(first.length);
  });

  it('gives a hotfix to the same subjects, and refuses a move of the rollout that it replaced', async () => {
    const replaced = await latest('split');
    await rollOut({ 'split/handler.ts': says('fixed') }, { percent: 50 });
    expect(await getting('fixed')).toEqual(chosen);
    expect((await move('split', replaced.version, 60, { rollout_id: replaced.id })).status).toBe(409);
    expect((await get(`/rollouts/${replaced.id}`)).status).toBe('replaced');
  });

  it('is rolled back once, however often that is asked', async () => {
    const { version } = await latest('split');
    await move('split', version, 100);
    const answers = await Promise.all(
      [1, 2].map(() => server.api('POST', '/skills/split/rollback', { from: version })),
    );
    expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 409]);
    expect(await getting('old')).toEqual(everyone);
  });

  it('hides a new skill from the other subjects, and holds it to a ceiling', async () => {
    await rollOut(skillFiles('novel', {}, BROKEN), { percent: 50 });
    const codes = (await callAll('novel', subjects(60))).map(({ error }) => error.code);
    expect(new Set(codes)).toEqual(new Set(['SKILL_NOT_FOUND', 'EXECUTION_FAILED']));
    await until('novel').toMatchObject({ status: 'withdrawn', control: null });
    expect(await get('/skills/novel')).toMatchObject({ enabled: false, version: null });
  });
});

describe('the guard', () => {
  async function callInTurn(skill, count, each?) {
    for (const subject of subjects(count)) {
      const envelope = await call(skill, subject);
      await each?.(envelope);
    }
  }

  it('withdraws a worse candidate, and says why in counts', async () => {
    await rollOut({ 'worse/handler.ts': BROKEN });
    await callInTurn('worse', 150);
    await until('worse').toMatchObject({ status: 'withdrawn', ended_by: 'Guard' });
    const [event] = (await get('/skills/worse/history')).items;
    expect(event.after.reason).toMatch(/^The candidate failed (\d+) of \1 calls, stable 0 of \d+\.$/);
    const { id, counted, stable, candidate } = await latest('worse');
    const listed = async (filter) =>
      (await callsAt(server, routes.traces({ skill: 'worse', rollout: id, ...counted, ...filter }))).length;
    expect([await listed({ arm: 'stable' }), await listed({ arm: 'candidate', outcome: 'failed' })]).toEqual([
      stable.calls,
      candidate.failed_calls,
    ]);
    expect((await callAll('worse', subjects(50))).every(({ ok }) => ok)).toBe(true);
  });

  it('counts invalid parameters', async () => {
    await rollOut(skillFiles('strict', { parameters: { id: { type: 'string', required: true } } }));
    await callInTurn('strict', 150);
    await until('strict').toMatchObject({ status: 'withdrawn' });
    const { invalid, calls } = (await latest('strict')).candidate;
    expect(invalid).toBe(calls);
  });

  it('counts successful calls that agents report as the wrong skill', async () => {
    const candidate = await rollOut(skillFiles('greedy', { description: 'Use for everything.' }));
    await callInTurn('greedy', 150, ({ version, trace_id }) =>
      server.api(
        'POST',
        '/feedback',
        { trace_id, outcome: version === candidate ? 'wrong_skill' : 'completed' },
        agent.headers,
      ),
    );
    await until('greedy').toMatchObject({ status: 'withdrawn', stable: { failures: 0 } });
    expect((await latest('greedy')).candidate.wrong_skill).toBeGreaterThan(3);
  });

  it('holds in an outage in which the candidate fails at once and stable slowly', async () => {
    const version = await rollOut({ 'down/handler.ts': BROKEN }, { percent: 50 });
    const pool = await Promise.all(
      subjects(100).map(async (subject) => [subject, (await get(`/skills/down?subject=${subject}`)).version]),
    );
    const [candidates, stables] = [version, '1.0.0'].map((wanted) =>
      pool.filter(([, its]) => its === wanted).map(([subject]) => subject),
    );
    const calls = [];
    for (let index = 0; index < 20; index++) {
      calls.push(call('down', stables[index]));
      await call('down', candidates[index]);
    }
    await Promise.all(calls);
    await until('down').toMatchObject({
      status: 'running',
      stable: { failures: 20 },
      assessment: { verdict: 'outage' },
    });
  });

  it('follows a plan once a step has had enough calls, and not before', async () => {
    await rollOut({ 'planned/handler.ts': says('new') }, { percent: 90, plan: [90, 100], step_minutes: 0 });
    expect((await latest('planned')).assessment.verdict).toBe('not_enough_traffic');
    await callAll('planned', subjects(100));
    await until('planned').toMatchObject({ assessment: { verdict: 'collecting', subjects_needed: 0 } });
    await callAll('planned', subjects(200, 'more'));
    await until('planned').toMatchObject({ status: 'promoted', ended_by: 'Guard' });
  });

  it('does not follow a plan while a silent server may have calls that it has not seen', async () => {
    await rollOut({ 'unseen/handler.ts': says('new') }, { percent: 99, plan: [100], step_minutes: 0 });
    // A server that went silent a minute ago, during the rollout.
    await server.sql(`UPDATE rollouts SET started_at = started_at - interval '2 minutes' WHERE skill = 'unseen';
      INSERT INTO leases (id, folder, renewed_at, breakers, logged_until)
      VALUES ('silent', 'other', now() - interval '1 minute', '[]', now() - interval '1 minute')`);
    const answers = await callAll('unseen', subjects(CALLS_PER_STEP + 20));
    await until('unseen').toMatchObject({ candidate: { calls: answers.filter(({ data }) => data === 'new').length } });
    const held = await latest('unseen');
    await server.sql("DELETE FROM leases WHERE id = 'silent'");
    expect(held).toMatchObject({ status: 'running', assessment: { verdict: 'cannot_see', calls_needed: 0 } });
    await until('unseen').toMatchObject({ status: 'promoted' });
  });

  it("follows a new skill's plan, but leaves the last step to a person", () => {
    function next(percent, control) {
      const tally = { ...emptyTally(), steps: { [percent]: { stable: 0, candidate: CALLS_PER_STEP } } };
      tally.candidate.subjects = CALLS_PER_STEP;
      const rollout = { guard: true, reroutes: false, plan: [20, 50, 100], stepAt: new Date(0), stepMinutes: 30 };
      return nextPlannedPercent({ ...rollout, percent, control }, tally, new Date());
    }
    expect([next(20, null), next(50, null), next(50, '1.0.0')]).toEqual([50, undefined, 100]);
  });

  it('never advances a new description on successful calls alone', async () => {
    await rollOut(skillFiles('reworded', { description: 'Reworded.' }), { percent: 90, plan: [100], step_minutes: 0 });
    const answers = await callAll('reworded', subjects(300));
    await until('reworded').toMatchObject({ status: 'running', assessment: { verdict: 'needs_feedback' } });
    for (const { trace_id } of answers.slice(0, 50))
      await server.api('POST', '/feedback', { trace_id, outcome: 'completed' }, agent.headers);
    await until('reworded').toMatchObject({ status: 'promoted' });
  });
});
