import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { withTimeout } from '@/lib/util/async';
import { packagePath } from './paths';
import { killOwned } from './processes';
import { type Sandbox, sandboxWith, spawnIn } from './sandbox';

/** The arguments that start a program in `python/`. That folder is on `sys.path` only until the program is imported. */
export const pythonArguments = (program: string): string[] => [
  '-X',
  'utf8',
  '-c',
  `import sys; sys.path[0] = sys.argv.pop(); from ${program}.main import main; del sys.path[0]; main()`,
  packagePath('python'),
];

interface PythonChild {
  child: ChildProcess;
  channel: Socket;
  answers: AsyncIterator<string>;
  /** Says how the process ended. */
  ended: Promise<string>;
}

/** One of the programs in `python/`. It starts on the first question, and again after a question that ended it. */
export class PythonProcess {
  private running: PythonChild | null = null;

  constructor(
    private readonly program: string,
    private readonly python: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly sandbox?: Sandbox | null,
  ) {}

  /** Asks one question at a time. Rejects with the cause if the process ends or does not answer in time. */
  async ask<Answer>(question: object, timeoutMs: number): Promise<Answer> {
    this.running ??= this.start();
    const { channel, answers, ended } = this.running;
    channel.write(`${JSON.stringify(question)}\n`);
    const answer = answers.next().then<{ value: string } | string, string>(
      (next) => (next.done ? ended : next),
      () => ended,
    );
    const outcome =
      (await withTimeout(timeoutMs, answer)) ?? `Python gave no answer in ${Math.round(timeoutMs / 1000)} s`;
    if (typeof outcome !== 'string') return JSON.parse(outcome.value);
    this.stop();
    throw new Error(outcome);
  }

  stop(): void {
    if (this.running) killOwned(this.running.child);
    this.running = null;
  }

  private start(): PythonChild {
    const sandbox = sandboxWith(this.sandbox, { read: [packagePath('python')] });
    const child = spawnIn(sandbox, this.python, ['-B', ...pythonArguments(this.program)], {
      // A fixed seed keeps the order of sets, and so the hash of a definition, the same on every scan.
      env: { ...this.env, PYTHONHASHSEED: '0' },
      stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
    });
    const channel = child.stdio[3] as Socket;
    const ended = new Promise<string>((resolve) => {
      child.once('error', (error) => resolve(`Python could not be started (${error.message})`));
      child.once('exit', (code, signal) => resolve(`Python ended with ${signal ?? `exit code ${code}`}`));
    });
    const lines = createInterface({ input: channel });
    channel.on('error', () => {}).on('close', () => lines.close());
    return { child, channel, ended, answers: lines[Symbol.asyncIterator]() };
  }
}
