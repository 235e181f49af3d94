import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { MessageError } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';

const KEY_PROBLEMS = { none: 'secret.key_none', missing: 'secret.key_missing', wrong: 'secret.key_wrong' } as const;
const [IV_BYTES, TAG_BYTES] = [12, 16];

/** An encrypted value is `enc1:KEY_ID:DATA`. Postgres reads this pattern too. */
export const CIPHERTEXT = 'enc1:[0-9a-f]{16}:[A-Za-z0-9_-]+';
/** Stands where a value was given up, because its key was lost. */
export const DISCARDED = 'enc1:discarded';
const ENCRYPTED = new RegExp(`^(${CIPHERTEXT}|${DISCARDED})$`);

export const isEncrypted = (stored: string): boolean => ENCRYPTED.test(stored);

const derive = (secretKey: string, purpose: string, bytes: number): Buffer =>
  Buffer.from(hkdfSync('sha256', secretKey, '', `skillops ${purpose}`, bytes));

/** Tells one key from another, and may be stored beside the data. */
export const keyIdOf = (secretKey: string): string => derive(secretKey, 'key id', 8).toString('hex');

/** Encrypts what is stored, with AES-256-GCM under `SKILLOPS_SECRET_KEY`. */
export class Encryption {
  /** The id of the key that the install's data is under. This server encrypts with no other. */
  keyId: string | null;
  /** Set once every running server has the key. One of an earlier release has none. */
  isKnownToAll = false;
  /** By id. There are two while the key is being changed. */
  private readonly keys = new Map<string, Buffer>();

  constructor(secretKey: string | null) {
    this.keyId = secretKey ? this.addKey(secretKey) : null;
  }

  /** Whether this server has the install's key. */
  get hasKey(): boolean {
    return this.keyId !== null && this.keys.has(this.keyId);
  }

  /** Whether to encrypt values that other servers read, such as a flow's state. If not, they are stored as plain text. */
  get encryptsShared(): boolean {
    return this.isKnownToAll && this.hasKey;
  }

  get keyIds(): string[] {
    return [...this.keys.keys()];
  }

  /** `none` means that the install has no key, and `missing` that it has one and this server was given none. */
  get state(): 'ready' | 'none' | 'missing' | 'wrong' {
    if (this.keyId === null) return 'none';
    return this.hasKey ? 'ready' : this.keys.size ? 'wrong' : 'missing';
  }

  /** Why nothing can be encrypted, and what to do about it. */
  get problem(): Message | null {
    const { state } = this;
    return state === 'ready' ? null : msg(KEY_PROBLEMS[state]);
  }

  /** Gives the key's id. */
  addKey(secretKey: string): string {
    const id = keyIdOf(secretKey);
    this.keys.set(id, derive(secretKey, 'stored values', 32));
    return id;
  }

  /** Throws without a key. */
  encrypt(text: string): string {
    const key = this.keys.get(this.keyId ?? '');
    if (!key) throw new MessageError(this.problem ?? msg('secret.key_none'));
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key, iv);
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return `enc1:${this.keyId}:${Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url')}`;
  }

  /** Throws if the key is missing or wrong. */
  decrypt(stored: string): string {
    const text = this.tryDecrypt(stored);
    if (text === null) throw new MessageError(this.whyUnreadable());
    return text;
  }

  /** Null if the key is missing or wrong, or the value is damaged. */
  tryDecrypt(stored: string): string | null {
    const [, keyId = '', data = ''] = stored.split(':');
    const [key, bytes] = [this.keys.get(keyId), Buffer.from(data, 'base64url')];
    if (!key) return null;
    try {
      const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return null;
    }
  }

  /** Why `tryDecrypt` gave null. */
  whyUnreadable(): Message {
    return (this.keyId && this.problem) || msg('secret.value_lost');
  }
}
