import { expect, test } from 'vitest';
import { layOutGraph, NODE } from './graph-layout';

test('callers stand left of what they call, whatever their names', () => {
  const names = ['constructor', '__proto__', '订单/查询'];
  const [a, b, c] = names;
  const { nodes, paths, width } = layOutGraph({
    nodes: names.map((name) => ({ name, enabled: true })),
    edges: [
      { from: a, to: b },
      { from: b, to: c },
      { from: a, to: c },
      { from: a, to: 'not there' },
    ],
  });
  expect(nodes[0].x + NODE.width).toBeLessThan(nodes[1].x);
  expect(nodes[1].x + NODE.width).toBeLessThan(nodes[2].x);
  expect(nodes[2].x + NODE.width).toBeLessThanOrEqual(width);
  expect(paths).toHaveLength(3);
  expect(paths[2]).toMatch(new RegExp(` ${nodes[2].x} ${nodes[2].y + NODE.height / 2}$`));
});

test('an edge that passes round the nodes stays inside the drawing', () => {
  const names = ['a', 'b', 'c', 'd'];
  const { paths, height } = layOutGraph({
    nodes: names.map((name) => ({ name, enabled: true })),
    edges: names.flatMap((from, index) => names.slice(index + 1).map((to) => ({ from, to }))),
  });
  const ys = paths.flatMap((path) => path.match(/-?[\d.]+/g).filter((_, index) => index % 2)).map(Number);
  expect(Math.min(...ys)).toBeGreaterThan(0);
  expect(Math.max(...ys)).toBeLessThan(height);
});
