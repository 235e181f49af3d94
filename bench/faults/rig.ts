import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { freshDatabase } from '@/lib/testing/database';
import type { Files } from '@/lib/testing/files';
import { type Process, treeOf } from '@/lib/testing/processes';
import { startServer, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import { report } from '../measure';

/** Stands between SkillOps and a Postgres server, so that it can be made to vanish or crawl. */
class Line {
  state: 'up' | 'down' | 'slow' = 'up';
  private readonly sockets = new Set<Socket>();

  async open(databaseUrl: string): Promise<string> {
    const url = new URL(databaseUrl);
    const target = { host: url.hostname, port: Number(url.port || 5432) };
    const server = createServer((near) =>
      this.state === 'down' ? near.resetAndDestroy() : this.join(near, connect(target)),
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    return url.href;
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private join(near: Socket, far: Socket): void {
    for (const socket of [near, far]) {
      this.sockets.add(socket.setNoDelay().on('error', () => {}));
      socket.once('close', () => this.sockets.delete(socket) && near.destroy() && far.destroy());
    }
    near.pipe(far);
    far.on('data', (chunk) => {
      if (this.state !== 'slow') return void near.write(chunk);
      far.pause();
      setTimeout(() => near.write(chunk, () => far.resume()), 500);
    });
  }
}

/** A server under load, which keeps account of every answer. */
export class Rig {
  /** The spans of the calls that were answered and not refused for want of a log. */
  readonly answered: string[] = [];
  readonly outcomes = new Map<string, number>();
  peakMegabytes = 0;
  server!: TestServer;
  private readonly line = new Line();
  private isLoading = false;
  private workers: Promise<void>[] = [];

  static async start(skills: Files = {}, env: Record<string, string> = {}): Promise<Rig> {
    const rig = new Rig();
    const own = await freshDatabase();
    const DATABASE_URL = own.DATABASE_URL && (await rig.line.open(own.DATABASE_URL));
    rig.server = await startServer({
      skills: { ...skillFiles('echo', { read_only: true }, ECHO), ...skills },
      env: { ...own, DATABASE_URL, ...env },
    });
    return rig;
  }

  /** Eight callers, each with a short pause between its calls. Returns once they are under way. */
  async load(skillOf: () => string = () => 'echo', pauseMs = 15): Promise<void> {
    this.isLoading = true;
    const call = async (): Promise<void> => {
      const answer = await this.server.execute(skillOf(), { at: Date.now() }).catch(() => null);
      const outcome = answer?.span_id ? (answer.error?.code ?? 'ok') : 'unanswered';
      this.outcomes.set(outcome, this.count(outcome) + 1);
      if (answer?.span_id && !answer.error?.message.includes('call log')) this.answered.push(answer.span_id);
      await sleep(answer ? pauseMs : 100);
    };
    const weigh = async (): Promise<void> => {
      this.peakMegabytes = Math.max(this.peakMegabytes, this.processes()[0]?.megabytes ?? 0);
      await sleep(1000);
    };
    this.workers = [weigh, ...Array.from({ length: 8 }, () => call)].map(async (work) => {
      while (this.isLoading) await work();
    });
    await this.until('the first calls', async () => this.count('ok') > 20);
  }

  count(outcome: string): number {
    return this.outcomes.get(outcome) ?? 0;
  }

  /** Of the calls so far, those that did not succeed. */
  get failures(): number {
    return [...this.outcomes.values()].reduce((sum, count) => sum + count, 0) - this.count('ok');
  }

  processes(named = ''): Process[] {
    return treeOf(this.server.child.pid).filter(({ command }) => command.includes(named));
  }

  /** Embedded Postgres is frozen, which is worse than stopped: it neither answers nor refuses. */
  setDatabase(state: Line['state']): void {
    this.line.state = state;
    if (state === 'down') this.line.cut();
    for (const { pid } of this.processes('postgres.main')) process.kill(pid, state === 'up' ? 'SIGCONT' : 'SIGSTOP');
  }

  killDatabase(): void {
    this.line.cut();
    for (const { pid } of this.processes('postgres.main')) process.kill(pid, 'SIGKILL');
  }

  async until(what: string, holds: () => Promise<unknown>, seconds = 120): Promise<void> {
    for (const deadline = Date.now() + 1000 * seconds; !(await holds().catch(() => false)); await sleep(100))
      if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.\n${this.server.output().slice(-3000)}`);
  }

  /** Ends the load, and compares what callers were told with what Postgres holds. */
  async audit(): Promise<void> {
    this.isLoading = false;
    await Promise.all(this.workers);
    await this.until('the log', async () => (await this.server.api('GET', '/status')).body.spool_bytes === 0);
    const [{ wrong, drift } = {}] = await this.server.sql(
      `SELECT (SELECT count(*)::int FROM unnest($1::uuid[]) AS id LEFT JOIN (SELECT id, count(*) FROM spans GROUP BY 1) AS logged USING (id)
          WHERE logged.count IS DISTINCT FROM 1) AS wrong,
        (SELECT max(abs(calls - (SELECT count(*) FROM spans WHERE kind = 'call')))::int
          FROM (SELECT sum(calls) AS calls FROM rollups GROUP BY width, skill = '') AS widths) AS drift`,
      [this.answered],
    );
    report('  answered calls', this.answered.length, JSON.stringify(Object.fromEntries(this.outcomes)), { atLeast: 1 });
    report('  not in the log exactly once', wrong, '', { atMost: 0 });
    report('  difference between rollups and rows', drift, '', { atMost: 0 });
    report("  the server's peak memory", this.peakMegabytes, 'MB', { atMost: 900 });
  }
}

export function check(label: string, holds: boolean, seen: unknown): void {
  console.log(`  ${label}: ${holds ? 'yes' : `NO (${JSON.stringify(seen)})`}`);
  if (!holds) process.exitCode = 1;
}
