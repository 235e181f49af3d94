import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Keeps the latest list of process groups, and kills them when its input ends. The kernel ends that input however this
// process dies, so it also stops a child that is stuck in a loop, and whatever that child started.
const REAPER = 'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';

const groups = new Set<number>();
let reaper: ChildProcess | undefined;

function tellReaper(): void {
  if (!reaper) {
    reaper = spawn('/bin/sh', ['-c', REAPER], {
      detached: true,
      env: {} as NodeJS.ProcessEnv,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    reaper.once('exit', () => {
      reaper = undefined;
      tellReaper();
    });
    // If it could not start, the next start or exit of a child tries again.
    reaper.once('error', () => {
      reaper = undefined;
    });
    reaper.unref();
    (reaper.stdin as Socket | undefined)?.on('error', () => {}).unref();
  }
  reaper.stdin?.write(`${[...groups].join(' ')}\n`);
}

/**
 * Starts a child that cannot outlive this process. It leads its own process group, so Ctrl-C in the terminal does not
 * reach it before its work is done, and what it started ends with it.
 */
export function spawnOwned(command: string, args: string[], options: SpawnOptions): ChildProcess {
  const child = spawn(command, args, { ...options, detached: true });
  // Without free file descriptors, Node gives a child with no streams. Its `error` event would then end this process.
  if (!child.stdio) {
    child.on('error', () => {});
    throw new Error(`${command} could not be started, because the server has too many open files.`);
  }
  const { pid } = child;
  if (pid === undefined) return child;
  groups.add(pid);
  tellReaper();
  child.once('exit', () => {
    killOwned(child);
    groups.delete(pid);
    tellReaper();
  });
  return child;
}

/** Kills a child of `spawnOwned` with everything that it started. */
export function killOwned({ pid }: ChildProcess): void {
  if (pid === undefined || !groups.has(pid)) return;
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is already empty.
  }
}
