import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { packagePath } from './paths';

const WITHOUT_DESCRIPTORS = `
  import { openSync } from 'node:fs';
  import { spawnOwned } from './lib/platform/processes.ts';
  const start = () => spawnOwned('true', [], { stdio: 'pipe' }).stdio[0].end();
  try { for (;;) openSync('/dev/null'); } catch {}
  try { start(); } catch (error) { setImmediate(console.log, error.message); }`;

it('says that it has too many open files to start a child, and goes on running', () => {
  const command = 'ulimit -n 256 && "$0" --import tsx --input-type module --eval "$1"';
  const args = ['-c', command, process.execPath, WITHOUT_DESCRIPTORS];
  expect(execFileSync('sh', args, { cwd: packagePath(), encoding: 'utf8' })).toContain('too many open files');
});
