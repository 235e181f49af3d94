import { once } from 'node:events';
import { MASK, Masker } from '@/lib/domain/call/mask';
import { killOwned } from '@/lib/platform/processes';
import { type Sandbox, spawnIn } from '@/lib/platform/sandbox';
import { withTimeout } from '@/lib/util/async';
import { credentialsIn, installerEnvironment } from './installer-environment';

const LIMIT_MINUTES = 10;
const PIPES_MS = 1000;
/** Kept beyond what is shown, so that a credential which the cut would halve is still recognised. */
const MARGIN_CHARS = 8000;
/** A shorter value is a switch such as `true`. */
const SHORTEST_CREDENTIAL = 6;

function withoutCredentials(output: string, env: NodeJS.ProcessEnv): string {
  const masker = new Masker(credentialsIn(env).filter(({ length }) => length >= SHORTEST_CREDENTIAL));
  // Credentials from a configuration file or a package list can only be recognised by the text around them.
  return masker.text(output).replace(/(?<=:\/\/)[^\s/]+(?=@)|(?<=_(authToken|auth|password)=)\S+/g, MASK);
}

export interface ProgramOptions {
  /** Begins the error's message. */
  failure: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  sandbox?: Sandbox | null;
  signal?: AbortSignal;
  /** How many characters to keep from the end of each stream. */
  keep?: number;
}

/** Runs a program to its end and gives its output; or throws, with the end of that output. */
export async function runProgram(
  [command, ...args]: [string, ...string[]],
  { failure, cwd, env = installerEnvironment(), sandbox, signal, keep = 2000 }: ProgramOptions,
): Promise<string> {
  signal?.throwIfAborted();
  const child = spawnIn(sandbox, command, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name]?.setEncoding('utf8').on('data', (text: string) => {
      output[name] = (output[name] + text).slice(-keep - MARGIN_CHARS);
    });
  const kill = () => killOwned(child);
  const timer = setTimeout(() => {
    output.stderr += `\nIt was stopped after ${LIMIT_MINUTES} minutes.`;
    kill();
  }, LIMIT_MINUTES * 60_000);
  signal?.addEventListener('abort', kill);
  const closed = new Promise((resolve) => child.once('close', resolve));
  try {
    const [code] = await once(child, 'exit').catch((error: Error) => {
      throw new Error(`${failure}: ${child.spawnfile} could not be started (${error.message}).`);
    });
    // Its last output is still in the pipes. A daemon that it started may hold them open, so the wait is limited.
    await withTimeout(PIPES_MS, closed);
    if (code === 0) return output.stdout.slice(-keep).trim();
    const shown = Object.values(output).map((text) => withoutCredentials(text, env).slice(-keep));
    throw new Error(`${failure}:\n${shown.join('').trim()}`);
  } finally {
    for (const stream of child.stdio) stream?.destroy();
    clearTimeout(timer);
    signal?.removeEventListener('abort', kill);
  }
}
