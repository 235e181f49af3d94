import fc from 'fast-check';
import { afterAll, expect, it } from 'vitest';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { toolOf } from '@/lib/domain/skill/tool';
import { readSettings } from '@/lib/platform/settings';
import { profileOf } from './profile';
import { Router } from './router';
import { skillsOf } from './snapshot';

const define = (fields) => definitionSchema.parse({ name: 'a_skill', kind: 'code', description: '', ...fields });
const catalogue = (all) => skillsOf(all.map((fields) => contentOf(define(fields), {})));
const router = new Router({ ...readSettings(), embeddings: null });
afterAll(() => router.close());

async function scores(skills, query) {
  const { candidates } = await router.route(() => skills, { query, top_k: 10 });
  return Object.fromEntries(candidates.map(({ skill, score }) => [skill.definition.name, score]));
}

it.each([
  ['Tracks parcels. Not for refunds; use query_refund. Fast.', 'Tracks parcels.  Fast.', ['refunds;']],
  ['Tracks parcels (not for refunds) by number', 'Tracks parcels ( by number', ['refunds)']],
  ['Do not use for refunds, but only for parcels.', ', but only for parcels.', ['for refunds']],
  ['Tracks parcels. For refunds, use query_refund instead.', 'Tracks parcels.', []],
  ['查询快递。不用于退款，那种情况请用 query_refund。', '查询快递。', ['退款，那种情况。']],
])('%j attracts only by what it is for', (description, kept, against) => {
  const profile = profileOf(define({ description }));
  expect([profile.description.replace(/\s+/g, ' '), profile.negatives]).toEqual([kept.replace(/\s+/g, ' '), against]);
});

it('a non-trigger pushes down, and all the way for the very same query', async () => {
  const skills = catalogue([
    { name: 'a', description: 'Where an order is', non_triggers: ['where is my order refund'] },
    { name: 'b', description: 'Where an order is' },
  ]);
  const near = await scores(skills, 'order refund');
  expect(near.a).toBeLessThan(near.b * 0.8);
  expect((await scores(skills, 'where is my order refund')).a ?? 0).toBeCloseTo(0);
});

it('case, width, invisible characters and order numbers change nothing', async () => {
  const skills = catalogue([
    { name: 'trackParcel', description: '查询快递' },
    { name: 'other', description: 'Track a refund' },
  ]);
  const plain = await scores(skills, 'track parcel 快递');
  expect(plain.trackParcel).toBeGreaterThan(0);
  expect(await scores(skills, 'ＴＲＡＣＫ par\u200bcel ORD202601010001 快递')).toEqual(plain);
});

it("a shadow or a switch never moves another skill's score, and scores stay within 0 and 1", async () => {
  const text = fc
    .array(fc.constantFrom('lamp', 'rug', 'the', 'return', '退货', '?'), { maxLength: 5 })
    .map((words) => words.join(' '));
  const skill = fc.record({
    description: text,
    triggers: fc.array(text, { maxLength: 3 }),
    non_triggers: fc.array(text, { maxLength: 2 }),
  });
  await fc.assert(
    fc.asyncProperty(skill, skill, skill, text, async (a, b, c, query) => {
      const { a: alone } = await scores(
        catalogue([
          { ...a, name: 'a' },
          { ...b, name: 'b' },
        ]),
        query,
      );
      const skills = catalogue([
        { ...a, name: 'a' },
        { ...b, name: 'b' },
        { ...c, name: 'c' },
      ]);
      skills.get('b').enabled = false;
      skills.get('c').stage = 'shadow';
      expect(await scores(skills, query)).toEqual(alone ? { a: alone } : {});
      expect(alone ?? 0).toBeLessThanOrEqual(1);
    }),
    { seed: 1 },
  );
});

it('a tool has its notes and its effects, and its examples only when asked', () => {
  const definition = define({
    name: '查询',
    description: 'Finds it.',
    humanized_params: 'id is on the receipt, such as ORD123. 例如 A-1。 Size (e.g. 42) too.',
    example: { id: 'ORD999' },
    side_effects: ['sends mail'],
    parameters: {
      properties: { id: { examples: ['ORD777'], sensitive: true, default: 'like 5' }, example: { type: 'string' } },
    },
  });
  expect(toolOf(definition, false)).toEqual({
    name: expect.stringMatching(/^skill_\w{8}$/),
    description: 'Finds it.\nParameters: id is on the receipt.。 Size too.\nIt may change data: sends mail.',
    parameters: { properties: { id: { default: 'like 5' }, example: { type: 'string' } } },
  });
  expect(JSON.stringify(toolOf(definition, true)).match(/ORD\d+/g)).toEqual(['ORD123', 'ORD999', 'ORD777']);
});

const LEARNT = [
  { name: 'pending_transfer', routing_examples: ['my transfer is pending', 'transfer still pending', 'card arrived'] },
  { name: 'declined_transfer', routing_examples: ['my transfer was declined', 'why is the transfer declined'] },
  { name: 'pending_card', routing_examples: ['card payment pending'], non_triggers: ['pending card fee'] },
  { name: 'weather', description: 'Why it is still raining' },
];

it('with learnt examples, scores stay between 0 and 1, in order, and do not depend on top_k', async () => {
  const skills = catalogue(LEARNT);
  const words = fc.constantFrom(
    ...LEARNT.flatMap((one) => one.routing_examples ?? [])
      .join(' ')
      .split(' '),
    '快递',
    '?',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(words, { minLength: 1 }), fc.integer({ min: 1, max: 3 }), async (some, top_k) => {
      const scoresOf = async (count) =>
        (await router.route(() => skills, { query: some.join(' '), top_k: count })).candidates.map(
          ({ score }) => score,
        );
      const all = await scoresOf(100);
      expect(all).toEqual(all.filter((score) => score > 0 && score <= 1).sort((a, b) => b - a));
      expect(await scoresOf(top_k)).toEqual(all.slice(0, top_k));
    }),
    { seed: 1 },
  );
});

it("a rival's example counts against a skill, but only while the rival is offered", async () => {
  const skills = catalogue(LEARNT);
  const query = 'why is the transfer declined';
  const before = await scores(skills, query);
  skills.get('declined_transfer').enabled = false;
  const after = await scores(skills, query);
  expect(Object.keys(before)[0]).toBe('declined_transfer');
  expect(before.pending_transfer).toBeLessThan(after.pending_transfer);
});

it('a non-trigger overrules a learnt example', async () => {
  const skills = catalogue([{ ...LEARNT[2], routing_examples: ['pending card fee'] }, LEARNT[0]]);
  expect((await scores(skills, 'pending card fee')).pending_card ?? 0).toBeCloseTo(0);
});

const fresh = () => new Router({ ...readSettings(), embeddings: null });
const LAMP = { name: 'lamp', description: 'Mends a lamp' };

it('offers no skill that was switched off or withdrawn while the query ran, from an index that still has it', async () => {
  const before = catalogue([...LEARNT, LAMP]);
  const after = catalogue([LEARNT[0], LEARNT[1], { ...LAMP, description: 'Mends a lamp again' }]);
  after.get('declined_transfer').enabled = false;
  const own = fresh();
  await own.reindex(before);
  let reads = 0;
  const request = { query: 'pending card transfer declined lamp', top_k: 10 };
  const { candidates } = await own.route(() => (reads++ ? after : before), request);
  await own.close();
  expect(new Set(candidates.map(({ skill }) => skill))).toEqual(
    new Set([after.get('pending_transfer').stable, after.get('lamp').stable]),
  );
});

it('ranks in the latest catalogue, also during the first build and after its thread has ended', async () => {
  const own = fresh();
  let skills = catalogue([LAMP]);
  const decide = async (query) => (await own.route(() => skills, { query, top_k: 1 })).decision;
  await own.reindex(skills);
  const early = decide('mend a lamp');
  for (const name of ['rug', 'sofa', 'kettle']) {
    skills = catalogue([LAMP, { name, description: `Cleans a ${name}` }]);
    await own.reindex(skills);
    expect(await decide(`clean ${name}`)).toBe(name);
    if (name === 'sofa') own.pool.thread.stop();
  }
  expect(await early).toBe('lamp');
  await own.close();
});
