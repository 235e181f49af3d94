import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Context } from './skill';

/** A `ctx` with a shop of its own. `answers` holds what each dependency gives, or the error that it throws. */
export function testContext(answers: Record<string, unknown> = {}): Context {
  const dataDir = mkdtempSync(path.join(tmpdir(), 'shop-'));
  process.once('exit', () => rmSync(dataDir, { recursive: true }));
  return {
    async call<Data>(skill: string) {
      const answer = answers[skill] ?? new Error(`The test gives no answer for ${skill}.`);
      if (answer instanceof Error) throw answer;
      return answer as Data;
    },
    log() {},
    signal: new AbortController().signal,
    traceId: 'trc_test',
    idempotencyKey: null,
    shared: {},
    dataDir,
  };
}
