import type { Pool } from 'pg';
import PgBoss from 'pg-boss';
import { causeOf, warn } from './log';

export interface ScheduledJob {
  name: string;
  /** In UTC. */
  cron: string;
  run(): Promise<void>;
}

/** Runs each job on its schedule, on one replica. Gives the function that stops them. */
export async function startJobs(pool: Pool, jobs: ScheduledJob[]): Promise<() => Promise<void>> {
  // pg-boss polls through a pool that it is handed, so it needs no connection of its own and no LISTEN, neither of
  // which embedded Postgres can give.
  const boss = new PgBoss({ db: { executeSql: (text, values) => pool.query(text, values) } });
  let lastFault = '';
  boss.on('error', ({ message }) => {
    const fault = causeOf(message.replace(/ \(Queue: .*/, ''));
    if (fault !== lastFault) warn(`Scheduled jobs: ${fault}`);
    lastFault = fault;
  });
  await boss.start();
  for (const { name, cron, run } of jobs) {
    await boss.createQueue(name);
    await boss.schedule(name, cron);
    await boss.work(name, run);
  }
  return () => boss.stop({ timeout: 5000 });
}
