import { once } from 'node:events';
import { openSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { waitForLockSync } from 'fs-native-extensions';
import { BackgroundTask } from '@/lib/platform/background-task';
import { messageOf } from '@/lib/util/errors';
import { syncFile } from '../sync-file';
import { SocketBridge } from './bridge';
import { openDurable, syncTree } from './durable';
import { optimiseOnlyHotWasm } from './tiering';

const UPKEEP_MS = 30_000;
const NEEDS_VACUUM = `
  SELECT format('%I.%I', schemaname, relname) AS name FROM pg_stat_user_tables
  WHERE n_mod_since_analyze > 1000 + 0.2 * n_live_tup ORDER BY n_mod_since_analyze DESC LIMIT 1`;

async function create(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  rmSync(draft, { recursive: true, force: true });
  await (await PGlite.create(draft)).close();
  await syncTree(draft);
  renameSync(draft, folder);
  await syncFile(path.dirname(folder));
}

/** PGlite has no background processes: left alone, its write-ahead log and dead rows would grow for ever. */
async function upkeep(db: PGlite): Promise<void> {
  const { rows } = await db.query<{ name: string }>(NEEDS_VACUUM);
  for (const { name } of rows) await db.exec(`VACUUM (ANALYZE) ${name}`);
  await db.exec('CHECKPOINT');
}

async function serve(folder: string, socket: string): Promise<void> {
  const db = await openDurable(folder);
  const bridge = new SocketBridge(db);
  rmSync(socket, { force: true });
  await once(bridge.server.listen(socket), 'listening');
  // A failed checkpoint can be a panic too.
  const maintain = () =>
    upkeep(db).catch((error) => (error.severity === 'ERROR' ? Promise.reject(error) : process.exit(1)));
  new BackgroundTask('maintain_postgres', () => bridge.exclusively(maintain)).every(UPKEEP_MS);

  // A service manager sends SIGTERM to all processes, but the server still has calls to log. It sends SIGUSR2 when done.
  process.on('SIGTERM', () => {});
  process.once('SIGUSR2', async () => {
    bridge.server.close();
    await bridge.exclusively(() => db.close());
    process.exit(0);
  });
}

optimiseOnlyHotWasm();
const [task, folder = '', socket = ''] = process.argv.slice(2);
try {
  // PGlite would open a folder twice and lose rows. The lock waits until the Postgres of a killed server has exited.
  waitForLockSync(openSync(`${folder}.lock`, 'a'));
  await (task === 'create' ? create(folder) : serve(folder, socket));
  process.send?.('ready', () => task === 'create' && process.exit(0));
} catch (error) {
  process.send?.(messageOf(error), () => process.exit(1));
}
