import { existsSync } from 'node:fs';
import path from 'node:path';
import { SYSTEM } from '@/lib/domain/access/actor';
import type { ActorContext } from '@/lib/platform/context';
import { tryLockDataFolder } from '@/lib/platform/data-folder';
import { openDatabase } from '@/lib/platform/db';
import { Revisions } from '@/lib/platform/revisions';
import { readSettings, type Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';

/** For a command that must not create an empty database when it is run in the wrong folder. */
export function requireDatabase({ databaseUrl, dataDir }: Settings): void {
  if (!databaseUrl && !existsSync(path.join(dataDir, 'postgres')))
    throw new CommandError(
      `There is no database in ${dataDir}. Set SKILLOPS_DATA_DIR or DATABASE_URL as the server has it.`,
    );
}

/** Works on the database that the server's settings name, whether or not the server is running. */
export async function withDatabase(
  work: (context: ActorContext & { settings: Settings }) => Promise<void>,
): Promise<void> {
  const settings = readSettings();
  const { db, close } = await openDatabase(settings, {
    holdsFolder: !settings.databaseUrl && !!tryLockDataFolder(settings.dataDir),
  });
  await work({
    db,
    settings,
    revisions: new Revisions(db),
    actor: { ...SYSTEM, name: 'Command line' },
    now: () => new Date(),
  }).finally(close);
}
