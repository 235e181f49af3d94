// How the first process starts the others, and how they tell it that they are ready.

import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Server } from 'node:net';
import { BackgroundTask } from '@/lib/platform/background-task';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { CommandError } from '@/lib/util/errors';
import type { ServerProcess } from './roles';

const RESTART_MS = 1000;

/** `notice` is for the person who started the server. */
type ChildReport = { notice: string } | { failure: string };

/** A process that runs this same command with `--child`. It is started again whenever it dies. */
export class Child {
  private running?: { process: ChildProcess; isLoaded: Promise<unknown>; exited: Promise<unknown> };
  private supervisor?: BackgroundTask;
  private isStopping = false;

  /** It starts at once, so that it loads its code while the database opens. */
  constructor(private readonly plan: ServerProcess) {
    this.spawn();
  }

  get isGateway(): boolean {
    return this.plan.gateway;
  }

  /** Lets it use the database and, if it is a gateway, the port. Gives its notice once it is ready. */
  async start(port: number, listener: Server): Promise<string> {
    const begin = async (): Promise<string> => {
      const { process: child, isLoaded, exited } = this.running ?? this.spawn();
      const stopped = exited.then(() => [{ failure: `The ${this.plan.name} process stopped while it was starting.` }]);
      let [report] = (await Promise.race([isLoaded, stopped])) as [ChildReport];
      if ('notice' in report) {
        child.send({ port }, this.plan.gateway ? listener : undefined, () => {});
        [report] = (await Promise.race([once(child, 'message'), stopped])) as [ChildReport];
      }
      if ('failure' in report) throw await exited.then(() => new CommandError(report.failure));
      return report.notice;
    };
    const notice = await begin();
    this.supervisor = new BackgroundTask('restart_process', async () => {
      if (this.running || this.isStopping) return;
      // Control makes a new link for the first admin at each start, and the old one stops working.
      const notice = await begin();
      if (notice) console.log(`The ${this.plan.name} process has started again.${notice}`);
    });
    this.supervisor.every(RESTART_MS);
    return notice;
  }

  /** Resolves when it has finished its requests and ended. */
  async stop(): Promise<void> {
    void this.supervisor?.stop();
    // One that has never been ready has nothing to finish. For the others, a second signal would end them at once.
    if (this.running && !this.supervisor) killOwned(this.running.process);
    else if (!this.isStopping) this.running?.process.kill('SIGTERM');
    this.isStopping = true;
    await this.running?.exited;
  }

  private spawn(): NonNullable<Child['running']> {
    const args = [...process.execArgv, ...process.argv.slice(1), '--child', this.plan.name];
    const child = spawnOwned(process.execPath, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
    const exited = new Promise((resolve) => child.once('exit', resolve).on('error', resolve)).then(() => {
      this.running = undefined;
    });
    const isLoaded = new Promise((resolve) => child.once('message', (report) => resolve([report])));
    this.running = { process: child, isLoaded, exited };
    return this.running;
  }
}

export function tellParent(report: ChildReport): Promise<unknown> {
  return new Promise((resolve) => process.send?.(report, resolve));
}

/** In a child: waits until the first process has opened the database. */
export async function waitForParent(): Promise<{ port: number; listener?: Server }> {
  const [[{ port }, listener]] = await Promise.all([once(process, 'message'), tellParent({ notice: '' })]);
  return { port, listener };
}
