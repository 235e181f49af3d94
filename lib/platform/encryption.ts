import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

const PREFIX = 'enc1:';
const [IV_BYTES, TAG_BYTES] = [12, 16];

/** Encrypts what is stored, with AES-256-GCM under `SKILLOPS_SECRET_KEY`. */
export class Encryption {
  private readonly key: Buffer | null;

  constructor(secretKey: string | null) {
    this.key = secretKey ? Buffer.from(hkdfSync('sha256', secretKey, '', 'skillops stored values', 32)) : null;
  }

  get hasKey(): boolean {
    return this.key !== null;
  }

  /** Throws without a key. */
  encrypt(text: string): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.requireKey(), iv);
    const body = Buffer.concat([cipher.update(text), cipher.final()]);
    return PREFIX + Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url');
  }

  /** Throws if the key is missing or wrong. */
  decrypt(stored: string): string {
    const bytes = Buffer.from(stored.slice(PREFIX.length), 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', this.requireKey(), bytes.subarray(0, IV_BYTES));
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
  }

  private requireKey(): Buffer {
    if (!this.key) throw new Error('SKILLOPS_SECRET_KEY is not set.');
    return this.key;
  }
}
