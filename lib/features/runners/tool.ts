import { once } from 'node:events';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { installerEnvironment } from './environment';

const LIMIT_MINUTES = 10;

export interface ToolOptions {
  /** Begins the error's message. */
  failure: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  /** How many characters to keep from the end of each stream. */
  keep?: number;
}

/** Runs a program to its end and gives its output; or throws, with the end of what the program said. */
export async function runTool(
  [command, ...args]: [string, ...string[]],
  { failure, cwd, env = installerEnvironment(), signal, keep = 2000 }: ToolOptions,
): Promise<string> {
  signal?.throwIfAborted();
  const child = spawnOwned(command, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const said = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name]?.setEncoding('utf8').on('data', (text: string) => {
      said[name] = (said[name] + text).slice(-keep);
    });
  const kill = () => killOwned(child);
  const timer = setTimeout(() => {
    said.stderr += `\nIt was stopped after ${LIMIT_MINUTES} minutes.`;
    kill();
  }, LIMIT_MINUTES * 60_000);
  signal?.addEventListener('abort', kill);
  try {
    const [code] = await once(child, 'close').catch((error: Error) => {
      throw new Error(`${failure}: ${command} could not be started (${error.message}).`);
    });
    if (code !== 0) throw new Error(`${failure}:\n${(said.stdout + said.stderr).trim()}`);
    return said.stdout.trim();
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', kill);
  }
}
