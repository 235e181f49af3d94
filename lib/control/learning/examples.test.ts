import fc from 'fast-check';
import { expect, it } from 'vitest';
import { rankCrossValidated } from '@/lib/control/evals/cross-validate';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { MAX_LEARNT } from '@/lib/domain/skill/learnt';
import { queryKey } from '@/lib/gateway/routing/query-key';
import { Router } from '@/lib/gateway/routing/router';
import { skillsOf } from '@/lib/gateway/routing/snapshot';
import { readSettings } from '@/lib/platform/settings';
import { chooseExamples, withExamples } from './examples';
import { usableLabels } from './labels';
import { mostUseful } from './most-useful';

const router = new Router({ ...readSettings(), embeddings: null });
const skills = skillsOf(
  ['alpha', 'beta', 'gamma'].map((name) =>
    contentOf(definitionSchema.parse({ name, kind: 'code', description: name }), {}),
  ),
);
const label = (query, expected) => ({ query, expected, wrongChoice: null });
const words = (count) => [
  ...new Set(fc.sample(fc.stringMatching(/^[a-z]{9}$/), { seed: 1, numRuns: count, unbiased: true })),
];

it('labels that are random gain nothing, even where each query has copies', async () => {
  const names = [...skills.keys()];
  const labels = words(150).flatMap((word, index) =>
    [word, `${word.toUpperCase()}!`, `${word} 1234567`].map((query) => label(query, names[index % 3])),
  );
  const learnt = withExamples(skills, await chooseExamples(router, skills, usableLabels(skills, labels).usable));
  const queries = labels.map(({ query }) => query);
  const shareRight = (rankings) =>
    labels.filter(({ expected }, at) => rankings[at].decision === expected).length / labels.length;
  expect(
    shareRight(
      (
        await router.rankAll(
          [learnt],
          queries.map((query) => ({ query, top_k: 1 })),
        )
      ).rankings[0],
    ),
  ).toBe(1);
  expect(shareRight((await rankCrossValidated(router, learnt, queries, 1)).rankings)).toBeLessThan(0.4);
});

it('a skill keeps a bounded number of examples, and a rare kind of query is among them', async () => {
  const common = words(300).map((word) => label(`track the parcel ${word}`, 'alpha'));
  const rare = ['快递到哪了', '快递到哪里了', '我的快递到哪了'].map((query) => label(query, 'alpha'));
  const { routing_examples } = (await chooseExamples(router, skills, [...common, ...rare])).get('alpha');
  expect(routing_examples).toHaveLength(MAX_LEARNT.routing_examples);
  expect(routing_examples).toContain('快递到哪了');
});

it('the most useful queries come first: one of each kind before a near copy, and a heavier kind before a lighter', async () => {
  const weights = { 'red lamp': 1, 'red lamp now': 1, 'red lamp too': 1, 'dirty rug': 3, 'dirty rug now': 2, zebra: 1 };
  const queries = Object.entries(weights).map(([query, weight]) => ({ query, weight }));
  expect(await mostUseful(queries, 3)).toEqual([expect.stringContaining('rug'), 'red lamp', 'zebra']);
});

it.each([
  ['mail anna.berg@corp.example or ring 415-555-0123 now', 'mail or ring now'],
  ['card 4111 1111 1111 1111,\n please', 'card , please'],
  ['订单１２３４５６７８９到哪了，急', '订单 到哪了，急'],
  ['word '.repeat(300), 'word '.repeat(80).trim()],
])('the example of %j holds no value of its user, and is short', async (query, example) => {
  expect((await chooseExamples(router, skills, [label(query, 'alpha')])).get('alpha')).toEqual({
    routing_examples: [example],
  });
  expect(queryKey(example)).toBe(queryKey(query));
});
