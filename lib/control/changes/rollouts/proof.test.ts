import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SAMPLE } from '@/lib/domain/access/actor';
import { bucketOf } from '@/lib/domain/rollout/bucket';
import { startChatReceiver } from '@/lib/testing/chat-receiver';
import { addKey } from '@/lib/testing/people';
import { rescan, says, ship } from '@/lib/testing/releases';
import { startServer, type TestServer } from '@/lib/testing/server';
import { skillFiles } from '@/lib/testing/skills';
import { advancingTogether } from './assess';

const NAMES = ['track', 'order', 'counted', 'sluggish', 'useless', 'direct', 'repeated'];
const PAIR = ['left', 'right'];
/** Skills that share an edited file are reviewed together. */
const USES_SHARED_FILE = "import { word } from '../word.ts'; export default () => word;";

let server: TestServer;
let agent: Awaited<ReturnType<typeof addKey>>;
let receiver: Awaited<ReturnType<typeof startChatReceiver>>;
beforeAll(async () => {
  receiver = await startChatReceiver();
  server = await startServer({
    skills: Object.assign(
      { 'word.ts': "export const word = 'old';" },
      ...NAMES.map((name) => skillFiles(name, { read_only: true }, says('old'))),
      ...PAIR.map((name) => skillFiles(name, {}, USES_SHARED_FILE)),
    ),
  });
  agent = await addKey(server, 'agent');
  await server.api('POST', '/webhooks', { name: 'json', url: receiver.urlOf('/json'), topics: ['proof', 'rollback'] });
});
afterAll(() => server.stop().then(() => receiver.close()));

const get = async (path) => (await server.api('GET', path)).body;
const post = async (path, body) => (await server.api('POST', path, body, agent.headers)).body;
const call = (skill, subject, more?) => post('/execute', { skill, subject, ...more });
const report = ({ trace_id }, expect_skill?) => post('/feedback', { trace_id, outcome: 'wrong_skill', expect_skill });
const latest = async (skill) => (await get(`/rollouts?skill=${skill}`)).items[0];
const until = (skill) => expect.poll(() => latest(skill));
const alerts = () => expect.poll(() => receiver.taken.map(({ body }) => body.text));

/** Starts a rollout, and gives a function that makes new subjects whose place in it is in a range. */
async function rollOut(skill, files, percent) {
  await ship(server, (await rescan(server, files))[0].id, { percent });
  const [{ salt }] = await server.sql("SELECT salt FROM rollouts WHERE skill = $1 AND status = 'running'", [skill]);
  let made = 0;
  const subjectAt = (from, to) => {
    const subject = `${skill} ${made++}`;
    const place = bucketOf(skill, salt, subject);
    return place >= from && place < to ? subject : subjectAt(from, to);
  };
  return { subjectAt, stable: () => subjectAt(percent, 100), candidate: () => subjectAt(0, percent) };
}
const reworded = (skill) => skillFiles(skill, { read_only: true, description: 'Reworded.' });

it('counts each conversation under the arm that it was assigned at the time, whatever it called', async () => {
  const earlier = await call('order', 'from before the rollout');
  const { subjectAt, stable, candidate } = await rollOut('counted', reworded('counted'), 30);
  const { id, version } = await latest('counted');
  const stranger = await addKey(server, 'agent');

  // None of these is a miss.
  await report(earlier, 'counted');
  await report(await call('order', stable(), { dry_run: true }), 'counted');
  const { trace_id } = await call('order', stable());
  await server.api(
    'POST',
    '/feedback',
    { trace_id, outcome: 'wrong_skill', expect_skill: 'counted' },
    stranger.headers,
  );

  // Right: a subject with two calls, and one that asked for the other arm's version.
  const twice = candidate();
  for (const subject of [twice, twice]) await call('counted', subject);
  await call('counted', stable(), { version });
  const regretted = await call('counted', candidate());
  await until('counted').toMatchObject({ selection: { stable: { right: 1 }, candidate: { right: 2 } } });

  await report(regretted, 'order');
  await report(await post('/route', { query: 'zzz', subject: stable() }), 'counted');
  const beforeTheMove = await call('order', subjectAt(30, 60));
  await server.api('PUT', '/skills/counted/rollout', { version, percent: 60 });
  await report(beforeTheMove, 'counted');
  await report(await call('order', subjectAt(30, 60)), 'counted');

  await report({ trace_id: 'early' }, 'counted');
  await expect
    .poll(() => server.sql('SELECT trace_id FROM feedback WHERE postponed_to IS NOT NULL'))
    .toEqual([{ trace_id: 'early' }]);
  await call('order', subjectAt(60, 100), { trace_id: 'early' });
  await expect
    .poll(() => get(`/rollouts/${id}`))
    .toMatchObject({
      selection: { stable: { right: 1, wrong: 3 }, candidate: { right: 1, wrong: 2 } },
      candidate: { calls: 3, subjects: 2, wrong_skill: 1 },
      stable: { calls: 0, subjects: 0 },
      proven_better: false,
    });
});

describe('a better description', () => {
  it('is held back for drawing more calls only until it is proven, which is recorded once', async () => {
    const { stable, candidate } = await rollOut('track', reworded('track'), 50);
    for (let count = 0; count < 30; count++) await call('track', candidate());
    await call('track', stable());
    await until('track').toMatchObject({ proven_better: false, assessment: { verdict: 'draws_more' } });
    for (let count = 0; count < 12; count++) await report(await call('order', stable()), 'track');
    await until('track').toMatchObject({
      selection: { stable: { right: 1, wrong: 12 }, candidate: { right: 30, wrong: 0 } },
      proven_better: true,
      story: { proven_better: true },
      assessment: { verdict: 'collecting', feedback_needed: 0 },
    });
    expect((await get('/audit?action=rollout.proven')).items).toMatchObject([{ target: 'track' }]);
    await alerts().toEqual([
      expect.stringMatching(
        /^track 1\.0\.1 is proven better\. The candidate had a miss in 0 of 30 conversations, stable in/,
      ),
    ]);
  });

  it('is in the weekly report with its gain, beside a change that was not measured and a sample', async () => {
    const { id, version } = await latest('track');
    await server.api('PUT', '/skills/track/rollout', { version, percent: 100 });
    await ship(server, (await rescan(server, reworded('direct')))[0].id);
    await server.api('POST', '/skills/direct/rollback');
    await ship(server, (await rescan(server, { 'order/handler.ts': says('only code') }))[0].id);
    await server.sql(
      `INSERT INTO audit_events (at, actor_type, actor_id, actor_name, action, target, after)
        SELECT at, 'system', $1, 'Sample', action, target, after FROM audit_events WHERE action = 'skill.released' AND target = 'track' AND after ? 'selection'`,
      [SAMPLE.id],
    );
    // All in one week, also if a new one begins during this test.
    await server.sql("UPDATE audit_events SET at = '2025-03-05' WHERE action ~ '^(rollout|skill)'");
    const { fixes, summary } = await get('/reports/2025-W10');
    const measured = { skill: 'track', version, state: 'released', proven_better: true, gain: 12 / 13 };
    expect(fixes).toMatchObject([
      { ...measured, sample: false, href: `/rollouts/${id}` },
      { ...measured, sample: true, href: null },
      { skill: 'direct', state: 'rolled_back', selection: null, gain: null, note: expect.stringContaining('at once') },
    ]);
    expect(summary).toContain('There were 3 routing fixes, and 2 are proven better.');
    for (const format of ['md', 'csv'])
      expect((await get(`/reports/2025-W10/export?format=${format}`)).content).toMatch(
        /track.*Released · Proven better.*92\.3% of conversations with stable \(12 of 13\), and 0% with the fix/,
      );
    expect((await get('/reports/2025-W11')).fixes).toEqual([]);
  });
});

describe('the guard', () => {
  it('withdraws a much slower candidate, and leaves out the start of its runner', async () => {
    const wait = (ms) => `await new Promise((done) => setTimeout(done, ${ms}));`;
    const handler = `${wait(300)} export default async ({ ms }) => { ${wait('ms')} };`;
    const { stable, candidate } = await rollOut('sluggish', { 'sluggish/handler.ts': handler }, 5);
    for (let count = 0; count < 120; count++) await call('sluggish', stable());
    await until('sluggish').toMatchObject({ stable: { calls: 120 } });
    const ms = Math.ceil(2 * (await latest('sluggish')).slow_over_ms);
    for (let count = 0; count < 12; count++) await call('sluggish', candidate(), { input: { ms } });
    await until('sluggish').toMatchObject({ status: 'withdrawn', cause: { signal: 'slow' } });
    await alerts().toContainEqual(
      expect.stringMatching(/sluggish 1\.0\.1\. The candidate was slow in (\d+) of \1 calls, stable in \d+ of 100\.$/),
    );
    const starts = await server.sql(
      "SELECT startup_ms FROM spans WHERE skill = 'sluggish' AND arm = 'candidate' AND startup_ms IS NOT NULL",
    );
    expect(starts.map(({ startup_ms }) => startup_ms >= 290)).toEqual([true]);
  });

  it("counts a subject's miss once, also when it is reported again at a later reading", async () => {
    const subject = (await rollOut('repeated', reworded('repeated'), 50)).candidate();
    const answers = [await call('repeated', subject), await call('repeated', subject)];
    await until('repeated').toMatchObject({ candidate: { calls: 2 } });
    for (const [index, answer] of answers.entries()) {
      await report(answer, 'order');
      await until('repeated').toMatchObject({ candidate: { wrong_skill: index + 1 } });
    }
    expect((await latest('repeated')).selection.candidate).toEqual({ right: 0, wrong: 1 });
  });

  it('withdraws a candidate whose tasks are reported as failed', async () => {
    const { stable, candidate } = await rollOut('useless', { 'useless/handler.ts': says('new') }, 20);
    for (let count = 0; count < 40; count++) await call('useless', stable());
    const answers = [];
    for (let count = 0; count < 10; count++) answers.push(await call('useless', candidate()));
    for (const { trace_id } of answers) await post('/feedback', { trace_id, outcome: 'failed' });
    await until('useless').toMatchObject({
      status: 'withdrawn',
      candidate: { failures: 0 },
      story: { removals: [{ cause: { signal: 'failed' } }] },
    });
    expect((await get('/skills/useless/history')).items[0].reason).toMatch(
      /^The candidate’s task was reported as failed after \d+ of 10 calls, stable after 0 of 40\.$/,
    );
  });
});

describe('the skills of one review', () => {
  const everyone = Array.from({ length: 40 }, (_, index) => `user ${index}`);
  const wordsOf = (skill) => Promise.all(everyone.map(async (subject) => (await call(skill, subject)).data));
  async function shipWord(word) {
    const [{ id }] = await rescan(server, { 'word.ts': `export const word = '${word}';` });
    await ship(server, id, { percent: 50 });
    return id;
  }

  it('serve the same subjects, also after a hotfix, and are moved together', async () => {
    await shipWord('new');
    const words = await wordsOf('left');
    expect(new Set(words)).toEqual(new Set(['old', 'new']));
    expect(await wordsOf('right')).toEqual(words);

    const id = await shipWord('fixed');
    for (const skill of PAIR) expect(await wordsOf(skill)).toEqual(words.map((word) => word.replace('new', 'fixed')));
    await server.api('PUT', `/reviews/${id}/rollout`, { percent: 70 });
    for (const skill of PAIR) expect(await latest(skill)).toMatchObject({ percent: 70, shares_subjects: true });
    await server.api('PUT', `/reviews/${id}/rollout`, { percent: 100 });
    for (const skill of PAIR) expect(new Set(await wordsOf(skill))).toEqual(new Set(['fixed']));
  });

  it('are rolled back together, once', async () => {
    const id = await shipWord('broken');
    const answers = await Promise.all([1, 2].map(() => server.api('POST', `/reviews/${id}/rollback`)));
    expect(answers.map(({ status }) => status).toSorted()).toEqual([200, 409]);
    for (const skill of PAIR) expect((await latest(skill)).status).toBe('rolled_back');
  });

  it('advance their routing changes only when none would be left behind', () => {
    const ready = { id: 'ready', salt: 'shared::1', reroutes: true, percent: 20, next: 50 };
    const advances = (other) =>
      advancingTogether([ready, { ...ready, id: 'other', next: undefined, ...other }]).has('ready');
    expect([{}, { next: 50 }, { percent: 50 }, { salt: 'shared::2' }, { reroutes: false }].map(advances)).toEqual([
      false,
      true,
      true,
      true,
      true,
    ]);
  });
});
