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
