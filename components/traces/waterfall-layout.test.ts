import fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOutWaterfall } from './waterfall-layout';

const span = (id: string, parent_id: string | null, start: number, latency_ms: number) => ({
  id,
  parent_id,
  started_at: new Date(start).toISOString(),
  latency_ms,
});

test('children follow their parent, on one scale', () => {
  const { rows, totalMs } = layOutWaterfall([
    span('late', null, 10, 90),
    span('child', 'root', 20, 25),
    span('root', null, 0, 50),
  ]);
  expect(totalMs).toBe(100);
  expect(rows.map(({ span, depth, offset, width }) => [span.id, depth, offset, width])).toEqual([
    ['root', 0, 0, 0.5],
    ['child', 1, 0.2, 0.25],
    ['late', 0, 0.1, 0.9],
  ]);
});

test('every span is drawn once and inside the scale, even with no length or no parent', () => {
  const shapes = fc.array(fc.tuple(fc.integer({ min: -2, max: 5 }), fc.nat(3), fc.nat(3)));
  fc.assert(
    fc.property(shapes, (drawn) => {
      const spans = drawn.map(([parent, start, ms], id) => span(`${id}`, parent < id ? `${parent}` : null, start, ms));
      const { rows } = layOutWaterfall(spans);
      expect(rows.map((row) => row.span.id).sort()).toEqual(spans.map(({ id }) => id).sort());
      expect(rows.filter(({ offset, width }) => !(offset >= 0 && offset + width <= 1.000001))).toEqual([]);
    }),
    { seed: 1 },
  );
});
