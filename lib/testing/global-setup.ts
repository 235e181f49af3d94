import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { prepare } from '@/bin/prepare.js';

export default async function setup(): Promise<() => void> {
  // Tests start the bundled programs, so those must match the source.
  await prepare({ withConsole: false });
  const scratch = mkdtempSync(path.join(tmpdir(), 'skillops-test-'));
  process.env.TEST_SCRATCH = scratch;
  return () => rmSync(scratch, { recursive: true, force: true });
}
