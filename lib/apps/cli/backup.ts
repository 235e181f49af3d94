import { backUp, restore } from '@/lib/platform/backup';
import { tryLockDataFolder } from '@/lib/platform/data-folder';
import { connect, type DatabasePool } from '@/lib/platform/db';
import { explainFailure } from '@/lib/platform/db/diagnose';
import { startEmbedded } from '@/lib/platform/db/embedded';
import { keyIdOf } from '@/lib/platform/encryption';
import { causeOf } from '@/lib/platform/log';
import { keyFileOf, keysOf } from '@/lib/platform/secret-key';
import { readSettings, type Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';
import { requireDatabase } from './local-database';

/** The database as it is, with no migration, so that a backup can be made before an upgrade. */
async function withPool(settings: Settings, work: (pool: DatabasePool) => Promise<void>): Promise<void> {
  const stop =
    !settings.databaseUrl && tryLockDataFolder(settings.dataDir) ? await startEmbedded(settings.dataDir) : null;
  const pool = connect(settings);
  try {
    await pool.query('SELECT').catch((error) => Promise.reject(explainFailure(error, settings.databaseUrl)));
    await work(pool);
  } catch (error) {
    throw error instanceof CommandError
      ? error
      : new CommandError(`It failed, and nothing was changed: ${causeOf(error)}`);
  } finally {
    await pool.close();
    await stop?.();
  }
}

export async function backUpTo(file: string): Promise<void> {
  const settings = readSettings();
  requireDatabase(settings);
  await withPool(settings, (pool) => backUp(pool, settings, file));
  console.log(`Backed up to ${file}. It holds password hashes and other credentials, so keep it private.`);
  if (keysOf(settings).length)
    console.log(
      `It does not hold the key that decrypts its secrets and webhooks. Keep a copy of ${settings.secretKey ? 'SKILLOPS_SECRET_KEY' : keyFileOf(settings)} in another place.`,
    );
}

export async function restoreFromFile(file: string): Promise<void> {
  const settings = readSettings();
  await withPool(settings, async (pool) => {
    await restore(pool, settings.dataDir, file);
    console.log('Restored. Start the server with these settings.');
    const keyId = (await pool.query('SELECT secret_key_id FROM install')).rows[0]?.secret_key_id;
    if (keyId && !keysOf(settings).map(keyIdOf).includes(keyId))
      console.log(
        `Any secrets and webhooks in it need the key that they were encrypted with. Set SKILLOPS_SECRET_KEY, or copy the old data folder's secret.key to ${keyFileOf(settings)}.`,
      );
  });
}
