import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { compileSchema } from './json-schema';
import { withTimeLimit } from './time-limit';

const UNIQUE = { type: 'array', uniqueItems: true };

it('finds a repeated item exactly when Ajv does', () => {
  const [ours, theirs] = [compileSchema(UNIQUE, 'result'), new Ajv2020().compile(UNIQUE)];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(0, -0, 1, '1', 'a,b', null, 'null', true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('a', 'b'), tie('value'), { noNullPrototype: true }),
    ),
  }));
  fc.assert(
    fc.property(fc.array(value), (items) => !ours(items).length === theirs(items)),
    { seed: 1, numRuns: 500 },
  );
  expect(ours([{ a: 1, b: 2 }, 3, { b: 2, a: 1 }])[0].message).toContain('items ## 0 and 2 are identical');
});

it('gives more time to work that was kept from the processor', () => {
  let tries = 0;
  const work = () => (++tries === 1 ? Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) : 'done');
  expect([withTimeLimit(work), tries]).toEqual(['done', 2]);
});
