import { type ChildProcess, execFile, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { packagePath } from '@/lib/platform/paths';
import { spawnOwned } from '@/lib/platform/processes';

export const run = promisify(execFile);

/** The command that runs `upstream.ts`, an MCP server with the tools in this file. */
export const upstreamCommand = (toolsFile: string): string[] => [
  process.execPath,
  String(process.env.TEST_UPSTREAM),
  toolsFile,
];

export type Environment = Record<string, string | undefined>;

export interface Running {
  child: ChildProcess;
  /** Everything printed so far, on either stream. */
  output(): string;
  exited: Promise<number | null>;
}

/** What a user runs. Tests run a bundle of the same source unless they name this, and benchmarks always run this. */
export const REAL_PROGRAM = packagePath('bin', 'skillops.js');

/** Starts `skillops` as a user would, with none of the SkillOps settings of whoever runs the tests. */
export function startCli(
  args: string[],
  env: Environment,
  program = process.env.TEST_QUICK_SERVER ?? REAL_PROGRAM,
): Running {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(SKILLOPS_|DATABASE_URL$|PORT$|NODE_ENV$|TEST$|VITEST)/.test(name),
  );
  const stdio: StdioOptions = ['ignore', 'pipe', 'pipe'];
  const child = spawnOwned(process.execPath, [program, ...args], {
    env: { ...Object.fromEntries(inherited), ...env } as NodeJS.ProcessEnv,
    stdio,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      output += text;
    });
  }
  return { child, output: () => output, exited: once(child, 'close').then(([code]) => code) };
}

export async function runCli(
  args: string[],
  env: Environment,
  program?: string,
): Promise<{ code: number | null; output: string }> {
  const { exited, output } = startCli(args, env, program);
  return { code: await exited, output: output() };
}
