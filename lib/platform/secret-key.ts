// Where a server's key comes from, and how it becomes the install's key.

import { existsSync, readFileSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { MessageError } from '@/lib/util/errors';
import { newSecret } from '@/lib/util/ids';
import type { Database, Transaction } from './db';
import { isAnythingEncrypted } from './encrypted-columns';
import type { Encryption } from './encryption';
import { incrementRevision, saveSecretKeyId } from './install';
import { countServers, type Lease } from './lease';
import { causeOf, log } from './log';
import type { Revisions } from './revisions';
import type { Settings } from './settings';
import { storedSecrets } from './stored-secrets';
import { syncFile } from './sync-file';

const SHORT_KEY_CHARS = 24;

export const keyFileOf = ({ dataDir }: { dataDir: string }): string => path.join(dataDir, 'secret.key');

/** One key on each line. There are two while the key is being changed. */
export function readKeyFile(settings: { dataDir: string }): string[] {
  const file = keyFileOf(settings);
  try {
    const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
    return lines.map((line) => line.trim()).filter(Boolean);
  } catch (error) {
    log.warn(`The key in ${file} cannot be read: ${causeOf(error)}`);
    return [];
  }
}

/** The file is whole and on the disk when this resolves, so nothing is ever encrypted under a key that could vanish. */
export async function writeKeyFile(settings: Settings, keys: string[]): Promise<void> {
  const file = keyFileOf(settings);
  const draft = `${file}.partial`;
  await rm(draft, { force: true });
  await writeFile(draft, `${keys.join('\n')}\n`, { mode: 0o600, flag: 'wx', flush: true });
  await rename(draft, file);
  await syncFile(settings.dataDir);
}

/** The keys that a server was given. The setting wins over the file, so that a mistake in it is noticed. */
export const keysOf = (settings: Settings): string[] => [
  ...(settings.secretKey ? [settings.secretKey] : readKeyFile(settings)),
  ...(settings.newSecretKey ? [settings.newSecretKey] : []),
];

/** Reads which key the install's data is under. The key file is read again too, since a change of key adds to it. */
export async function followInstallKey(db: Transaction, settings: Settings, encryption: Encryption): Promise<void> {
  const { secretKeyId } = await db.install.findFirstOrThrow({ select: { secretKeyId: true } });
  for (const key of keysOf(settings)) {
    encryption.addKey(key);
    storedSecrets.hideKey(key);
  }
  encryption.keyId = secretKeyId;
}

/** Makes this server's key the install's, unless some data or another server depends on a different one. */
async function offerKey(tx: Transaction, settings: Settings, encryption: Encryption, makesKey: boolean): Promise<void> {
  await incrementRevision(tx);
  await followInstallKey(tx, settings, encryption);
  const { keyId, hasKey } = encryption;
  if (hasKey || (keyId && ((await countServers(tx, keyId)).withKey || (await isAnythingEncrypted(tx))))) return;
  if (makesKey) await writeKeyFile(settings, [newSecret()]);
  const [key] = keysOf(settings);
  await saveSecretKeyId(tx, key ? encryption.addKey(key) : null);
}

interface KeyParts {
  db: Database;
  revisions: Revisions;
  settings: Settings;
  encryption: Encryption;
  lease: Lease;
}

/** For a server's start, once it has its lease. With embedded Postgres, it makes a key if the server was given none. */
export async function adoptKey({ db, revisions, settings, encryption, lease }: KeyParts): Promise<void> {
  if (keysOf(settings).some((key) => key.length < SHORT_KEY_CHARS))
    log.warn('The secret key is short, so it could be guessed. Make one with `openssl rand -base64 32`.');
  // It is still used as it is, since data may be encrypted under it.
  if (keysOf(settings).some((key) => key.includes('\0')))
    log.warn(`${keyFileOf(settings)} is not UTF-8 text. If it is a copy of an install's key, save it as UTF-8.`);
  const makesKey = !settings.databaseUrl && !encryption.keyIds.length && !existsSync(keyFileOf(settings));
  if (!encryption.hasKey && (encryption.keyId || encryption.keyIds.length || makesKey)) {
    await db.$transaction((tx) => offerKey(tx, settings, encryption, makesKey));
    await revisions.catchUp();
    await lease.renew([]);
  }
  await checkKeyIsKnown(db, encryption);
}

/** Throws if the install has a key that this server lacks. */
export function requireInstallKey({ keyId, problem }: Encryption): void {
  if (keyId && problem) throw new MessageError(problem);
}

/** Finds out whether every server has the key. Until then, what they share is stored so that all of them can read it. */
export async function checkKeyIsKnown(db: Database, encryption: Encryption): Promise<void> {
  const { keyId, hasKey } = encryption;
  if (keyId && hasKey && !(await countServers(db, keyId)).mayLackKey) encryption.isKnownToAll = true;
}
