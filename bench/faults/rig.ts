import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Files } from '@/lib/testing/files';
import { type Postgres, startPostgres } from '@/lib/testing/postgres';
import { type Process, treeOf } from '@/lib/testing/processes';
import { type SplitServer, startServer, startSplit, type TestServer } from '@/lib/testing/server';
import { ECHO, skillFiles } from '@/lib/testing/skills';
import en from '@/messages/en/shell.json';
import { report } from '../measure';

/** Stands between SkillOps and a Postgres server, so that its answers can be held back. */
class Relay {
  isSlow = false;

  async open({ url, port }: Postgres): Promise<string> {
    const server = createServer((near) => this.join(near, connect(port, '127.0.0.1')));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return url.replace(`:${port}/`, `:${(server.address() as AddressInfo).port}/`);
  }

  private join(near: Socket, far: Socket): void {
    for (const socket of [near, far])
      socket
        .setNoDelay()
        .on('error', () => {})
        .once('close', () => near.destroy() && far.destroy());
    near.pipe(far);
    far.on('data', (chunk) => {
      if (!this.isSlow) return void near.write(chunk);
      far.pause();
      setTimeout(() => near.write(chunk, () => far.resume()), 500);
    });
  }
}

/** A server under load, which keeps account of every answer. */
export class Rig {
  /** Runs the gateway, control and the worker as three commands. */
  static isSplit = false;
  static get needsServer(): boolean {
    return Rig.isSplit || Boolean(process.env.TEST_DATABASE_URL);
  }
  /** The spans of the calls that were answered and not refused for want of a log. */
  readonly answered: string[] = [];
  readonly outcomes = new Map<string, number>();
  peakMegabytes = 0;
  failedWithoutControl = 0;
  /** The server that takes the calls. */
  server!: TestServer;
  /** In the split form, the other two. */
  private others?: Omit<SplitServer, 'gateway'>;
  private postgres?: Postgres;
  private readonly relay = new Relay();
  private isLoading = false;
  private workers: Promise<void>[] = [];

  /** With `TEST_DATABASE_URL` set, it runs a Postgres server of its own, since it must be free to stop it. */
  static async start(skills: Files = {}, { maySlowDown = false, workers = 2 } = {}): Promise<Rig> {
    const rig = new Rig();
    const postgres = Rig.needsServer ? await startPostgres() : undefined;
    const DATABASE_URL = postgres && (maySlowDown ? await rig.relay.open(postgres) : postgres.url);
    rig.postgres = postgres;
    const options = { skills: { ...skillFiles('echo', { read_only: true }, ECHO), ...skills }, env: { DATABASE_URL } };
    if (Rig.isSplit) ({ gateway: rig.server, ...rig.others } = await startSplit(options, workers));
    else rig.server = await startServer(options);
    return rig;
  }

  get servers(): TestServer[] {
    return [this.server, ...Object.values(this.others ?? {})];
  }

  async killServer(): Promise<void> {
    await this.server.stop('SIGKILL');
    this.server = await this.server.restart();
  }

  /** Kills control and the worker, and sees that no call fails while they are down. */
  async killOthers(): Promise<void> {
    const [failures, calls] = [this.failures, this.count('ok')];
    const { control, worker } = this.others ?? {};
    await Promise.all([control?.stop('SIGKILL'), worker?.stop('SIGKILL')]);
    for (const { pid } of this.processes('--child control')) process.kill(pid, 'SIGKILL');
    await this.until('calls without control', async () => this.count('ok') > calls + 50);
    this.failedWithoutControl += this.failures - failures;
    if (control && worker) this.others = { control: await control.restart(), worker: await worker.restart() };
  }

  async stop(): Promise<void> {
    const said = this.servers.map((server) => server.output()).join('');
    check('nothing failed unheard', !said.includes(en.tasks.unexpected.name), said.slice(-3000));
    await Promise.all(this.servers.map((server) => server.stop()));
    await this.postgres?.remove();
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
    return this.servers.flatMap(({ child }) => treeOf(child.pid)).filter(({ command }) => command.includes(named));
  }

  /** A Postgres server is stopped. Embedded Postgres is frozen, which is worse: it neither answers nor refuses. */
  async setDatabaseUp(isUp: boolean): Promise<void> {
    this.freezeEmbedded(!isUp);
    await (isUp ? this.postgres?.start() : this.postgres?.stop());
  }

  setDatabaseSlow(isSlow: boolean): void {
    this.relay.isSlow = isSlow;
    this.freezeEmbedded(isSlow);
  }

  async killDatabase(): Promise<void> {
    for (const { pid } of this.processes('postgres.main')) process.kill(pid, 'SIGKILL');
    await this.postgres?.stop().then(() => this.postgres?.start());
  }

  private freezeEmbedded(isFrozen: boolean): void {
    for (const { pid } of this.processes('postgres.main')) process.kill(pid, isFrozen ? 'SIGSTOP' : 'SIGCONT');
  }

  async until(what: string, holds: () => Promise<unknown>, seconds = 120): Promise<void> {
    for (const deadline = Date.now() + 1000 * seconds; !(await holds().catch(() => false)); await sleep(100))
      if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.\n${this.server.output().slice(-3000)}`);
  }

  /** Ends the load, and compares what callers were told with what Postgres holds. */
  async audit(): Promise<void> {
    this.isLoading = false;
    await Promise.all(this.workers);
    const { url, token } = this.server;
    const metrics = async () =>
      (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();
    await this.until('the log', async () => /^skillops_spool_bytes 0$/m.test(await metrics()));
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
