// How the first process starts the others, and how they tell it that they are ready.

import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { withFailureNoted } from '@/lib/platform/failures';
import { log } from '@/lib/platform/log';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { succeeds } from '@/lib/util/async';
import { CommandError } from '@/lib/util/errors';
import type { ServerProcess } from './roles';

/** The pause before a restart doubles with each crash. It starts again from `first` once the child has run for `STABLE_MS`. */
const PAUSE_MS = { first: 500, longest: 30_000 };
const STABLE_MS = 60_000;

/** `notice` is for the person who started the server. */
type ChildReport = { notice: string } | { failure: string };

/** A process that runs this same command with `--child`. It is started again whenever it dies. */
export class Child {
  private running?: { process: ChildProcess; isLoaded: Promise<unknown>; exited: Promise<unknown> };
  private wasReady = false;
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
    const notice = await this.makeReady(port, listener);
    this.wasReady = true;
    void this.keepRunning(async () => {
      // Control makes a new link for the first admin at each start, and the old one stops working.
      const newNotice = await this.makeReady(port, listener);
      if (newNotice) console.log(`The ${this.plan.name} process has started again.${newNotice}`);
    });
    return notice;
  }

  /** Resolves when it has finished its requests and ended. */
  async stop(): Promise<void> {
    // A child that was never ready has nothing to finish. Any other gets one signal, since a second would end it at once.
    if (this.running && !this.wasReady) killOwned(this.running.process);
    else if (!this.isStopping) this.running?.process.kill('SIGTERM');
    this.isStopping = true;
    await this.running?.exited;
  }

  private async makeReady(port: number, listener: Server): Promise<string> {
    const { process: child, isLoaded, exited } = this.running ?? this.spawn();
    const stopped = exited.then(() => [{ failure: `The ${this.plan.name} process stopped while it was starting.` }]);
    let [report] = (await Promise.race([isLoaded, stopped])) as [ChildReport];
    if ('notice' in report) {
      child.send({ port }, this.plan.gateway ? listener : undefined, () => {});
      [report] = (await Promise.race([once(child, 'message'), stopped])) as [ChildReport];
    }
    if ('notice' in report) return report.notice;
    await exited;
    throw new CommandError(report.failure);
  }

  private async keepRunning(restart: () => Promise<void>): Promise<void> {
    const { name } = this.plan;
    for (let pauseMs = PAUSE_MS.first; ; pauseMs = Math.min(2 * pauseMs, PAUSE_MS.longest)) {
      const readyAt = performance.now();
      await this.running?.exited;
      if (this.isStopping) return;
      if (performance.now() - readyAt > STABLE_MS) pauseMs = PAUSE_MS.first;
      log.warn(`The ${name} process has ended. It starts again in ${pauseMs / 1000} s.`);
      await sleep(pauseMs, null, { ref: false });
      if (this.isStopping) return;
      await succeeds(withFailureNoted('restart_process', restart, name));
    }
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
