// A worker runs many test files, so that it loads each package once. This keeps one file's state from the next.
import path from 'node:path';
import { afterAll, expect, vi } from 'vitest';
import { processes } from './processes';

const environment = { ...process.env };
vi.resetModules();

/** What these files test passes between the gateway and control. The others save a second of processor time at each start. */
const IN_TWO_PROCESSES = 'serve stops tutorial upstreams oauth erase access telemetry secret-key upgrade'.split(' ');
const file = path.basename(String(expect.getState().testPath), '.test.ts');
if (!process.env.TEST_TWO_PROCESSES && !IN_TWO_PROCESSES.includes(file)) process.env.TEST_ONE_PROCESS = 'true';

/** What `spawnOwned` started, and a test left running. The shell is its reaper, which would only be started again. */
function killLeftovers(): void {
  for (const { pid, parent, command } of processes()) {
    if (parent !== process.pid || command.startsWith('/bin/sh -c while read')) continue;
    try {
      process.kill(-pid, 'SIGKILL');
    } catch {
      // It leads no group, as esbuild's service does not, which the next file needs.
    }
  }
}

// This is the first hook to be added, so it runs after the file's own.
afterAll(() => {
  vi.useRealTimers().unstubAllEnvs().unstubAllGlobals();
  for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
  Object.assign(process.env, environment);
  killLeftovers();
});
