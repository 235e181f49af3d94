// A chat bot's address is a credential, so it is encrypted as well as the signing secret.

import { type Database, Prisma, type Row } from '@/lib/platform/db';
import { ENCRYPTED_COLUMNS, isPlainIn, rewriteColumn } from '@/lib/platform/encrypted-columns';
import { type Encryption, isEncrypted } from '@/lib/platform/encryption';

type WebhookCredentials = Pick<Row.Webhook, 'url' | 'secret'>;

/** The host stays readable, so that a webhook can be listed and removed without the key. */
const encryptUrl = (encryption: Encryption, url: string): string => `${new URL(url).origin}/${encryption.encrypt(url)}`;

/** The columns to store. Without a key, they are as they were given. */
export function encryptCredentials(
  encryption: Encryption,
  url: string,
  secret: string | null = null,
): WebhookCredentials {
  if (!encryption.encryptsShared) return { url, secret };
  return { url: encryptUrl(encryption, url), secret: secret && encryption.encrypt(secret) };
}

/** Null if they cannot be decrypted. */
export function decryptCredentials(encryption: Encryption, stored: WebhookCredentials): WebhookCredentials | null {
  const path = new URL(stored.url).pathname.slice(1);
  const url = isEncrypted(path) ? encryption.tryDecrypt(path) : stored.url;
  const secret = stored.secret && isEncrypted(stored.secret) ? encryption.tryDecrypt(stored.secret) : stored.secret;
  return url === null || (stored.secret !== null && secret === null) ? null : { url, secret };
}

/** Encrypts the webhooks that were added while there was no key. */
export async function encryptStoredWebhooks(db: Database, encryption: Encryption): Promise<void> {
  const { webhookUrls, webhookSecrets } = ENCRYPTED_COLUMNS;
  await rewriteColumn(db, webhookUrls, isPlainIn(webhookUrls), (url) => encryptUrl(encryption, url));
  const isPlain = Prisma.sql`secret <> '' AND ${isPlainIn(webhookSecrets)}`;
  await rewriteColumn(db, webhookSecrets, isPlain, (secret) => encryption.encrypt(secret));
}
