import { setTimeout as sleep } from 'node:timers/promises';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Prisma, type Transaction } from '@/lib/platform/db';
import { ENCRYPTED_COLUMNS, isEncryptedIn, replaceEncrypted, rewriteColumn } from '@/lib/platform/encrypted-columns';
import { DISCARDED, Encryption } from '@/lib/platform/encryption';
import { saveSecretKeyId } from '@/lib/platform/install';
import { countServers } from '@/lib/platform/lease';
import { followInstallKey, keyFileOf, readKeyFile, writeKeyFile } from '@/lib/platform/secret-key';
import type { Settings } from '@/lib/platform/settings';
import { CommandError } from '@/lib/util/errors';
import { newSecret } from '@/lib/util/ids';

/** A running server sees a change well within this. */
const SERVERS_FOLLOW_MS = 2000;
const LONGEST_CHANGE_MS = 3_600_000;

interface KeyChange {
  /** The file that holds the new key, if SkillOps made it. */
  file: string | null;
  encrypted: number;
  /** How many values were given up, by table. */
  discarded: Record<string, number>;
}

/** Brings every value under the key that `encryption` now uses, and adds to the counts in `result`. */
async function encryptAgain(tx: Transaction, encryption: Encryption, mayDiscard: boolean, result: KeyChange) {
  for (const place of Object.values(ENCRYPTED_COLUMNS)) {
    function convert(stored: string): string {
      const text = encryption.tryDecrypt(stored);
      if (text === null && !mayDiscard)
        throw new CommandError(
          `A value in ${place.table} cannot be decrypted, so the key was not changed. Run this with the key that the server has. If that key is lost for good, add --discard-unreadable.`,
        );
      if (text === null) result.discarded[place.table] = (result.discarded[place.table] ?? 0) + 1;
      else result.encrypted++;
      return text === null ? DISCARDED : encryption.encrypt(text);
    }
    // A damaged value may also be under the current key.
    const where = mayDiscard
      ? isEncryptedIn(place)
      : Prisma.sql`${isEncryptedIn(place)} AND NOT ${isEncryptedIn(place, encryption.keyId ?? '')}`;
    await rewriteColumn(tx, place, where, (text) => replaceEncrypted(text, convert));
  }
}

/**
 * Encrypts everything under a new key, in one transaction. Running servers must hold both keys, and so can read each
 * value before and after it. With embedded Postgres and no key in the settings, the new key is made here.
 */
export async function changeKey(
  context: ActorContext & { settings: Settings },
  { discardUnreadable = false },
): Promise<KeyChange> {
  const { db, settings } = context;
  const given = settings.newSecretKey ?? (discardUnreadable ? settings.secretKey : null);
  if (!given && (settings.secretKey || settings.databaseUrl))
    throw new CommandError('Set SKILLOPS_NEW_SECRET_KEY to the new key. `openssl rand -base64 32` makes one.');
  const newKey = given ?? newSecret();
  const encryption = new Encryption(null);
  const result: KeyChange = { file: given ? null : keyFileOf(settings), encrypted: 0, discarded: {} };
  const keyId = encryption.addKey(newKey);
  const work = async ({ tx, record }: Change): Promise<number> => {
    // It starts again after giving way to a stop.
    Object.assign(result, { encrypted: 0, discarded: {} });
    await followInstallKey(tx, settings, encryption);
    if (encryption.keyId && !encryption.hasKey && (await countServers(tx, encryption.keyId)).withKey)
      throw new CommandError(
        "A running server has the key, and this command does not. Run it with that server's settings.",
      );
    const { running, withKey } = await countServers(tx, keyId);
    if (given && withKey < running)
      throw new CommandError(
        `${running - withKey} of ${running} running server processes could not read what the new key encrypts, so the key was not changed. Restart them with SKILLOPS_NEW_SECRET_KEY, or stop them.`,
      );
    encryption.keyId = keyId;
    await encryptAgain(tx, encryption, discardUnreadable, result);
    await saveSecretKeyId(tx, keyId);
    record('secret.key_changed', 'SKILLOPS_SECRET_KEY', { after: { discarded: result.discarded } });
    // The file has both keys until the commit is certain. The server reads the new one from there.
    if (!given) await writeKeyFile(settings, [...new Set([newKey, ...readKeyFile(settings)])]);
    return running;
  };
  if (await change(context, work, { timeoutMs: LONGEST_CHANGE_MS })) {
    // The servers wrote under the old key until they saw the change.
    await sleep(SERVERS_FOLLOW_MS);
    await encryptAgain(db, encryption, false, result);
  }
  // Under the lock, and only if no later change of key has begun.
  if (!given)
    await change(context, async () => readKeyFile(settings)[0] === newKey && (await writeKeyFile(settings, [newKey])));
  return result;
}
