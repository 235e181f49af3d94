// A worker runs many test files, so that it loads each package once. This keeps one file's state from the next.
import { afterAll, vi } from 'vitest';
import { processes } from './processes';

const environment = { ...process.env };
vi.resetModules();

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
