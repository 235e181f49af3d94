// Measures what the sandbox adds to a warm call, to a runner's start, and to a version's first start.
import { rmSync } from 'node:fs';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { contentOf, sha256 } from '@/lib/domain/skill/digest';
import { RunnerPool } from '@/lib/gateway/runtimes/process/pool';
import { readSettings } from '@/lib/platform/settings';
import { makeFolder } from '@/lib/testing/files';
import { getOrCreate } from '@/lib/util/collections';

const ROUNDS = 15;
const WARM_CALLS = 500;
const HANDLERS = [
  { runtime: 'node', entry: 'handler.ts', code: 'export default () => 1;' },
  { runtime: 'python', entry: 'handler.py', code: 'def run(): return 1' },
];

async function timeCalls(mode: string, dataDir: string, handler: (typeof HANDLERS)[number], count: number) {
  const [bytes, hash] = [Buffer.from(handler.code), sha256(handler.code)];
  const definition = definitionSchema.parse({ name: 'one', kind: 'code', description: 'One.', handler });
  const skill = contentOf(definition, { [handler.entry]: { hash, size: bytes.length } });
  const settings = readSettings({ SKILLOPS_SANDBOX: mode, SKILLOPS_DATA_DIR: dataDir });
  const pool = new RunnerPool({ ...settings, readBlobs: async () => new Map([[hash, bytes]]) });
  const times: number[] = [];
  while (times.length < count) {
    const began = performance.now();
    const result = await pool.run(skill, {
      mode: 'run',
      input: {},
      traceId: 'trc_1',
      idempotencyKey: null,
      shared: {},
      deadline: Infinity,
      nested: false,
      call: async () => ({ ok: true, data: null }),
    });
    if (!result.ok) throw new Error(result.failure.message);
    times.push(performance.now() - began);
  }
  await pool.close();
  return times;
}

const samples = new Map<string, number[]>();
// The two modes take turns, so that a busy moment slows both.
for (let round = 0; round < ROUNDS; round++)
  for (const handler of HANDLERS)
    for (const mode of ['off', 'bubblewrap']) {
      const dataDir = makeFolder();
      const first = await timeCalls(mode, dataDir, handler, 1);
      const later = await timeCalls(mode, dataDir, handler, WARM_CALLS);
      for (const [what, times] of Object.entries({
        'first start': first,
        start: later.slice(0, 1),
        warm: later.slice(1),
      }))
        getOrCreate(samples, `${handler.runtime}, ${what}, ${mode}`, (): number[] => []).push(...times);
      rmSync(dataDir, { recursive: true });
    }
for (const [name, times] of [...samples].sort(([a], [b]) => a.localeCompare(b)))
  console.log(`${name}: ${times.sort((a, b) => a - b)[times.length >> 1]?.toFixed(3)} ms`);
