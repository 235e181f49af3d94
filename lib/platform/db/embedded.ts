import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { BackgroundTask } from '@/lib/platform/background-task';
import { withTimeout } from '@/lib/util/async';
import { CommandError } from '@/lib/util/errors';
import { socketFolder } from '../data-folder';
import { programPath } from '../paths';
import { killOwned, spawnOwned } from '../processes';

const STOP_MS = 4000;

export const embeddedAddress = (dataDir: string) =>
  ({ host: socketFolder(dataDir), port: 5432, user: 'postgres', database: 'postgres', ssl: false }) as const;

/** The Postgres that the pinned PGlite is built from. */
export const EMBEDDED_MAJOR = '19';

function refuseOtherMajor(folder: string): void {
  const mark = path.join(folder, 'PG_VERSION');
  const major = existsSync(mark) ? readFileSync(mark, 'utf8').trim() : EMBEDDED_MAJOR;
  if (major !== EMBEDDED_MAJOR)
    throw new CommandError(
      `${folder} was written by Postgres ${major}, and this SkillOps embeds ${EMBEDDED_MAJOR}. It has not been touched. With the SkillOps that wrote it, run \`skillops backup FILE\`; then, with this one and a new SKILLOPS_DATA_DIR, \`skillops restore FILE\`.`,
    );
}

/** Runs PGlite in a process of its own, where a long statement cannot stall calls, and restarts it if it dies. */
export async function startEmbedded(dataDir: string): Promise<() => Promise<void>> {
  const { host, port } = embeddedAddress(dataDir);
  const [folder, socket] = [path.join(dataDir, 'postgres'), path.join(host, `.s.PGSQL.${port}`)];
  let running: ChildProcess | undefined;

  async function launch(task: 'create' | 'serve'): Promise<void> {
    const child = spawnOwned(process.execPath, [programPath('postgres'), task, folder, socket], {
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    running = child;
    const exited = once(child, 'exit').finally(() => {
      running = undefined;
    });
    const [answer] = await Promise.race([once(child, 'message'), exited.then(() => ['it stopped'])]);
    if (answer !== 'ready' || task === 'create') await exited;
    if (answer !== 'ready') {
      throw new CommandError(
        `Embedded Postgres did not start in ${folder} (${answer}). Check the disk, or restore that folder from a backup.`,
      );
    }
  }

  refuseOtherMajor(folder);
  // Creating takes memory that WebAssembly never gives back, so a process of its own does it.
  if (!existsSync(folder)) await launch('create');
  await launch('serve');
  let isStopping = false;
  const supervisor = new BackgroundTask('restart_postgres', async () => {
    if (!running && !isStopping) await launch('serve');
  });
  supervisor.every(250);

  return async () => {
    isStopping = true;
    void supervisor.stop();
    if (!running) return;
    const exited = once(running, 'exit');
    running.kill('SIGUSR2');
    await withTimeout(STOP_MS, exited);
    // What was committed is in the write-ahead log, from which the next start recovers.
    if (running) killOwned(running);
  };
}
