import { createHash } from 'node:crypto';
import { onTestFinished } from 'vitest';
import type { z } from 'zod';
import { definitionSchema, type Handler, type SkillContent } from '@/lib/core/definition';
import type { JsonObject } from '@/lib/core/json';
import { type Files, makeFolder } from '@/lib/testing/files';
import { RunnerPool } from './pool';
import type { PoolOptions, RunRequest, RunResult } from './types';

const sha256 = (content: string | Uint8Array) => createHash('sha256').update(content).digest('hex');
const blobs = new Map<string, Uint8Array>();

type Changes = Omit<Partial<z.input<typeof definitionSchema>>, 'handler'> & { handler?: Partial<Handler> };

/** A version made of these files, of which the first is its handler. */
export function skillOf(contents: Files, changes: Changes = {}): SkillContent {
  const [entry = ''] = Object.keys(contents);
  const files: SkillContent['files'] = {};
  for (const [name, content] of Object.entries(contents)) {
    const bytes = Buffer.from(content);
    blobs.set(sha256(bytes), bytes);
    files[name] = { hash: sha256(bytes), size: bytes.length };
  }
  const handler = { runtime: entry.endsWith('.py') ? 'python' : 'node', entry, ...changes.handler };
  const definition = definitionSchema.parse({ name: 'sample', kind: 'code', description: 'A', ...changes, handler });
  return { hash: sha256(JSON.stringify([definition, files])), definition, files };
}

/** A pool that closes with the current test. Unless told otherwise, `ctx.call` is answered with what it asked. */
export function startPool(options: Partial<PoolOptions> = {}) {
  const pool = new RunnerPool({
    dataDir: makeFolder(),
    python: null,
    skillEnv: [],
    maxRunners: 8,
    idleMs: 60_000,
    readBlobs: async () => blobs,
    ...options,
  });
  onTestFinished(() => pool.close());
  const run = (skill: SkillContent, input: JsonObject = {}, request: Partial<RunRequest> = {}) =>
    pool.run(skill, {
      mode: 'run',
      input,
      traceId: 'trc_1',
      idempotencyKey: null,
      shared: {},
      deadline: Infinity,
      nested: false,
      call: async (name, asked) => ({ ok: true, data: { name, asked } }),
      ...request,
    });
  const data = async <Data>(...args: Parameters<typeof run>) => dataOf(await run(...args)) as Data;
  return { pool, run, data, dataDir: pool.options.dataDir };
}

function dataOf(result: RunResult): unknown {
  if (!result.ok) throw new Error(`${result.failure.kind}: ${result.failure.message}\n${result.printed}`);
  return result.data;
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
