import { Graph, layout } from '@dagrejs/dagre';
import type { SkillDetail } from '@/lib/control/registry/schema';

export const NODE = { width: 216, height: 36 };
const MARGIN = 8;

/** Places callers to the left of what they call. A node's `x` and `y` are its top left corner. */
export function layOutGraph({ nodes, edges }: SkillDetail['graph']) {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 56, marginx: MARGIN, marginy: MARGIN });
  // Dagre keeps nodes in plain objects, where a name such as `constructor` is already taken.
  const idOf = (name: string) => `skill:${name}`;
  const known = new Set(nodes.map(({ name }) => name));
  const drawable = edges.filter(({ from, to }) => known.has(from) && known.has(to));
  for (const { name } of nodes) graph.setNode(idOf(name), { ...NODE });
  for (const { from, to } of drawable) graph.setEdge(idOf(from), idOf(to), {});
  layout(graph);

  // Dagre's own height covers only the nodes, but a long edge may pass above or below them all.
  const edgeYs = graph.edges().flatMap((edge) => graph.edge(edge).points.map(({ y }: GraphPoint) => y));
  const top = Math.min(0, ...edgeYs.map((y) => y - MARGIN));
  const bottom = Math.max(graph.graph().height as number, ...edgeYs.map((y) => y + MARGIN));

  const cornerOf = (name: string) => {
    const { x, y } = graph.node(idOf(name));
    return { x: x - NODE.width / 2, y: y - NODE.height / 2 - top };
  };
  const pathOf = ({ from, to }: (typeof edges)[number]) => {
    const [start, end] = [cornerOf(from), cornerOf(to)];
    const bends: GraphPoint[] = graph.edge(idOf(from), idOf(to)).points.slice(1, -1);
    const middle = NODE.height / 2;
    return curveThrough([
      { x: start.x + NODE.width, y: start.y + middle },
      ...columnCrossings(bends.map(({ x, y }) => ({ x, y: y - top }))),
      { x: end.x, y: end.y + middle },
    ]);
  };
  return {
    width: graph.graph().width as number,
    height: bottom - top,
    nodes: nodes.map((node) => ({ ...node, ...cornerOf(node.name) })),
    paths: drawable.map(pathOf),
  };
}

type GraphPoint = { x: number; y: number };

/** Dagre's points alternate between gaps and columns. An edge crosses each column horizontally, between its nodes. */
function columnCrossings(bends: GraphPoint[]): GraphPoint[] {
  return bends
    .filter((_, index) => index % 2 === 1)
    .flatMap(({ x, y }) => [
      { x: x - NODE.width / 2, y },
      { x: x + NODE.width / 2, y },
    ]);
}

function curveThrough(points: GraphPoint[]): string {
  const segments = points.map(({ x, y }, index) => {
    const previous = points[index - 1];
    if (!previous) return `M${x} ${y}`;
    const halfway = (previous.x + x) / 2;
    return `C${halfway} ${previous.y} ${halfway} ${y} ${x} ${y}`;
  });
  return segments.join('');
}
