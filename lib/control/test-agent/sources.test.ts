import { expect, it } from 'vitest';
import { findValues } from '@/lib/domain/call/find-values';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { choiceOf, refusalOf } from './sources';

const properties = {
  size: { enum: ['small', 'large'] },
  urgent: { type: 'boolean' },
  note: { type: 'string' },
  amount: { type: 'number' },
  order_id: { type: 'string', pattern: '^ORD[0-9]{12}$' },
};
const skillWith = (required: string[]) =>
  definitionSchema.parse({ name: 'pay', kind: 'code', description: 'Pays.', parameters: { properties, required } });
const earlier = { type: 'result', envelope: { ok: true, skill: 'find', data: { paid: true, count: 3, box: 'small' } } };

it.each([
  ['a large one', { size: 'large' }, true],
  ['any one', { size: 'small' }, false],
  ['it is urgent', { urgent: true }, true],
  ['it is not urgent', { urgent: true }, false],
  ['pay it', { urgent: true }, false],
  ['pay 12.5', { amount: 12.5 }, true],
  ['pay 12.5', { amount: 125 }, false],
  ['付两元', { amount: 2 }, true],
  ['pay it', { amount: 3 }, false],
  ['pay it', { note: 'count' }, false],
  ['the lid of my kettle came off today', { note: 'The lid of the kettle came off.' }, true],
  ['the lid of my kettle came off today', { note: 'The lid of the kettle came off in 2019.' }, false],
  ['my kettle', { note: 'The customer says that the item is damaged.' }, false],
  ['ord 2026-0101-0001', { order_id: 'ORD2026' }, false],
])('after "%s", %j has a source: %s', (text, input, hasSource) => {
  const steps = [earlier, { type: 'customer', text }];
  expect(refusalOf(input, skillWith(Object.keys(input)), steps)?.fields).toEqual(
    hasSource ? undefined : Object.keys(input),
  );
});

it('leaves out optional choices, flags and texts that were made up, and refuses the rest', () => {
  const [spare, kept] = [
    { size: 'large', urgent: true, note: 'Thanks' },
    { amount: 50, order_id: 'ORD1' },
  ];
  const steps = [{ type: 'customer', text: 'pay it' }];
  const { input, left_out } = choiceOf('pay', { ...spare, ...kept }, skillWith([]), steps);
  expect([input, left_out]).toEqual([kept, spare]);
  expect(refusalOf(input, skillWith([]), steps).fields).toEqual(['amount', 'order_id']);
});

it('finds an identifier wherever two gaps are typed in it', () => {
  const id = 'ORD202601010001';
  for (let first = 3; first < id.length; first++)
    for (let second = first + 1; second < id.length; second++) {
      const typed = `${id.slice(0, first).toLowerCase()} ${id.slice(first, second)}-${id.slice(second)}`;
      for (const text of [`it is ${typed} 2 days ago`, `订单${typed}到了`])
        expect(findValues({ properties }, text, true), text).toEqual({ order_id: id });
    }
});
