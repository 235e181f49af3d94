import fc from 'fast-check';
import { expect, it } from 'vitest';
import { clusterQueries } from './clusters';

it.each([
  [[['how do I get an invoice', 'can you send me the invoice'], ['how do I get a discount']]],
  [[['请问怎么开发票', '帮我开一张发票'], ['请问怎么改地址']]],
  [[['cancel order ORD1234567', 'cancel order ORD7654321'], ['weather tomorrow']]],
])('clusters by the words that carry meaning: %j', async (clusters) => {
  expect(await clusterQueries(clusters.flat())).toEqual(clusters);
});

it('puts every query in exactly one cluster', async () => {
  const query = fc.oneof(fc.string({ unit: 'binary' }), fc.lorem({ maxCount: 3 }));
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(query), async (queries) => {
      expect((await clusterQueries(queries)).flat().sort()).toEqual(queries.toSorted());
    }),
    { seed: 1 },
  );
});
