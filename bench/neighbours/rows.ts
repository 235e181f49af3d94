// The careless neighbours. Each has its skills, and the requests that it sends at once.
import type { Files } from '@/lib/testing/files';
import { skillFiles } from '@/lib/testing/skills';

export interface Neighbour {
  title: string;
  skills?: Files;
  path?: string;
  /** One for each connection. */
  bodies(): unknown[];
  /** Each connection sends its request again and again. Otherwise it sends it once. */
  repeats?: boolean;
  /** Its answers must all be successes, or refusals that say when to try again. */
  mustBeServed?: boolean;
  /** What the innocent key sends, if it does not call the no-op skill. */
  innocent?: { path: string; body: object };
}

/** `BENCH_SCALE=0.2` sends a fifth of the requests. */
const scaled = (count: number): number => Math.ceil(count * Number(process.env.BENCH_SCALE ?? 1));
const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

const ROWS = 72_000;
const ROW = '({ id, name: "customer " + id, amount: id + 0.5 })';
const rowsSchema = {
  type: 'array',
  items: {
    type: 'object',
    properties: { id: { type: 'integer' }, name: { type: 'string' }, amount: { type: 'number' } },
  },
};
const largeInput = () => ({ rows: times(ROWS, (id) => ({ id, name: `customer ${id}`, amount: id + 0.5 })) });
const code = (name: string, handler: string, fields = {}): Files =>
  skillFiles(name, { read_only: true, ...fields }, handler);
const countRows = code('count_rows', 'export default ({ rows }) => rows.length;', { parameters: { rows: rowsSchema } });
const listRows = code(
  'list_rows',
  `export default () => ({ rows: Array.from({ length: ${ROWS} }, (_, id) => ${ROW}) });`,
);
const overMcp = (name: string, input: unknown) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: input },
});
const thirty = (body: unknown): unknown[] => times(scaled(30), () => body);

const slowPattern = (callers: number): Neighbour => ({
  title: `${callers} calling a skill with a slow pattern`,
  skills: code('greet', 'export default () => null;', {
    parameters: { name: { type: 'string', pattern: '^([A-Za-z]+ ?)*$' } },
  }),
  bodies: () => times(callers, () => ({ skill: 'greet', input: { name: `${'Longname '.repeat(6)}Jr.` } })),
  repeats: true,
});

export const NEIGHBOURS: Record<string, Neighbour> = {
  pattern: slowPattern(1),
  'pattern-8': slowPattern(8),
  masking: {
    title: 'A slow pattern of field names, in masking',
    skills: code('label', 'export default () => null;', {
      parameters: {
        type: 'object',
        properties: { pin: { type: 'string', sensitive: true } },
        patternProperties: { '^([a-z]+_?)+$': { type: 'string' } },
      },
    }),
    bodies: () => [{ skill: 'label', input: { pin: '1234', [`${'a'.repeat(25)}1`]: 'x' } }],
    repeats: true,
  },
  route: {
    title: '32 connections routing 2,000 characters',
    skills: Object.assign(
      {},
      ...times(200, (n) =>
        skillFiles(`topic_${n}`, { description: `Use to find or cancel order type${n} of a customer.` }),
      ),
    ),
    path: '/api/v1/route',
    bodies: () =>
      times(scaled(32), (n) => ({
        query: times(200, (m) => `order type${m + n} cancel`)
          .join(' ')
          .slice(0, 2000),
      })),
    repeats: true,
  },
  runners: {
    title: '60 Python skills of 5 s each',
    skills: Object.assign(
      {},
      ...times(scaled(60), (n) => code(`slow_${n}`, 'import time\ndef run():\n    time.sleep(5)\n')),
    ),
    bodies: () => times(scaled(60), (n) => ({ skill: `slow_${n}` })),
    mustBeServed: true,
  },
  inputs: {
    title: '30 inputs of 3.8 MB',
    skills: countRows,
    bodies: () => thirty({ skill: 'count_rows', input: largeInput() }),
    mustBeServed: true,
  },
  results: {
    title: '30 results of 3.9 MB',
    skills: listRows,
    bodies: () => thirty({ skill: 'list_rows' }),
    mustBeServed: true,
  },
  cases: {
    title: 'Adding 10,000 eval cases',
    path: '/api/v1/evals/cases',
    bodies: () => [
      { cases: times(scaled(10_000), (n) => ({ query: `Where is my order ${n}?`, expect_skill: 'noop' })) },
    ],
    mustBeServed: true,
  },
};

/** These run only when they are named. */
export const VARIANTS: Record<string, Neighbour> = {
  'route-beside-route': {
    ...(NEIGHBOURS.route as Neighbour),
    title: '32 connections routing 2,000 characters, while the innocent key routes too',
    innocent: { path: '/api/v1/route', body: { query: 'cancel my order' } },
  },
  'mcp-inputs': {
    title: '30 inputs of 3.8 MB over MCP',
    skills: countRows,
    path: '/mcp',
    bodies: () => thirty(overMcp('count_rows', largeInput())),
    mustBeServed: true,
  },
  'mcp-results': {
    title: '30 results of 3.9 MB over MCP',
    skills: listRows,
    path: '/mcp',
    bodies: () => thirty(overMcp('list_rows', {})),
    mustBeServed: true,
  },
  'python-results': {
    title: '30 results of 3.9 MB from Python',
    skills: code(
      'list_rows_py',
      `def run():\n    return {"rows": [{"id": n, "name": f"customer {n}", "amount": n + 0.5} for n in range(${ROWS})]}\n`,
    ),
    bodies: () => thirty({ skill: 'list_rows_py' }),
    mustBeServed: true,
  },
};
