// Starts a child under bubblewrap, where it sees only the files that it is given and no other process.
import type { ChildProcess, IOType } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import { spawnOwned } from './processes';
import { type Mounts, mountArguments } from './sandbox-mounts';

/** What every sandbox of a server has in common. */
export type SandboxSettings = Pick<Mounts, 'read' | 'hidden'>;

export interface Sandbox extends Mounts {
  network?: boolean;
  /** A folder on disk to show as `/tmp`. Without one, `/tmp` is in memory. */
  tmp?: string;
}

const TMP_BYTES = String(512 * 2 ** 20);

const ISOLATION = [
  ...['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--die-with-parent'],
  // The user of a server that runs as root owns the kernel's settings in /proc, even without capabilities.
  ...['--proc', '/proc', '--remount-ro', '/proc'],
  ...['--dev', '/dev', '--size', TMP_BYTES, '--tmpfs', '/dev/shm', '--remount-ro', '/dev'],
];

/** `base` with more files and rights. Null, for no sandbox, if `base` is. */
export function sandboxWith(base: Sandbox | null | undefined, more: Partial<Sandbox>): Sandbox | null {
  if (!base) return null;
  const both = (list: keyof Mounts) => [...(base[list] ?? []), ...(more[list] ?? [])];
  return { ...base, ...more, read: both('read'), write: both('write'), hidden: both('hidden') };
}

function argumentsOf(sandbox: Sandbox, cwd: string, env: NodeJS.ProcessEnv): string[] {
  const variables = { ...env, HOME: '/tmp', TMPDIR: '/tmp' };
  return [
    ...ISOLATION,
    ...(sandbox.network ? ['--share-net'] : []),
    ...(sandbox.tmp ? ['--bind', sandbox.tmp, '/tmp'] : ['--size', TMP_BYTES, '--tmpfs', '/tmp']),
    ...mountArguments(sandbox),
    ...['--remount-ro', '/', '--chdir', cwd, '--unsetenv', 'PATH'],
    ...Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : ['--setenv', name, value])),
  ];
}

/**
 * As `spawnOwned`, and inside the sandbox if there is one. `spawnOwned` starts a new session with no terminal.
 * Bubblewrap's `--new-session` would only take the child out of the process group that `killOwned` kills.
 */
export function spawnIn(
  sandbox: Sandbox | null | undefined,
  command: string,
  args: string[],
  { cwd, env, stdio }: { cwd?: string; env: NodeJS.ProcessEnv; stdio: IOType[] },
): ChildProcess {
  if (!sandbox) return spawnOwned(command, args, { cwd, env, stdio });
  const options = argumentsOf(sandbox, cwd ?? '/', env);
  if (options.some((option) => option.includes('\0'))) throw new Error('A variable holds a null character.');
  // The variables go through a pipe. `ps` would show them as arguments, and as bubblewrap's own variables, one such as
  // LD_PRELOAD would act outside the sandbox.
  const child = spawnOwned('bwrap', ['--args', String(stdio.length), '--', command, ...args], {
    env: { PATH: process.env.PATH } as unknown as NodeJS.ProcessEnv,
    stdio: [...stdio, 'pipe'],
  });
  (child.stdio[stdio.length] as Writable).on('error', () => {}).end(`${options.join('\0')}\0`);
  return child;
}

function firstChildOf(pid: number | undefined): number | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10) || undefined;
  } catch {
    return undefined;
  }
}

/** The id of a sandbox's program, once it runs. Bubblewrap starts an init process, and that starts the program. */
export const sandboxedPid = ({ pid }: ChildProcess): number | undefined => firstChildOf(firstChildOf(pid));

/** Bubblewrap reports that its program was killed as a shell does, with 128 plus the signal's number. */
export const signalInExitCode = (code: number | null): string | undefined =>
  Object.entries(constants.signals).find(([, number]) => number + 128 === code)?.[0];
