import { createHmac, hash, randomBytes, randomUUID } from 'node:crypto';

/** A random id whose prefix says what it names. */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  return `${prefix}_${uuid.slice(0, 8)}${uuid.slice(-12)}`;
}

let last = { ms: 0, count: 0, prefix: '' };

/**
 * A UUID of version 7: the time, a counter and random bits, so the ids of one process sort in the order of their making.
 * The `uuid` package asks the system for random bytes each time, which costs a call more than its whole validation.
 */
export function orderedId(): string {
  const ms = Math.max(Date.now(), last.ms + (++last.count >> 12));
  if (ms > last.ms) {
    const hex = ms.toString(16).padStart(12, '0');
    last = { ms, count: 0, prefix: `${hex.slice(0, 8)}-${hex.slice(8)}-` };
  }
  return last.prefix + (0x7000 + last.count).toString(16) + randomUUID().slice(18);
}

/** The same UUID for the same text. */
export function uuidOf(text: string): string {
  return hash('sha256', text).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

/** A stable pseudonym. It needs `secret`, because a plain hash can be reversed by trying every phone number. */
export function pseudonymOf(secret: string, value: string): string {
  return `masked_${createHmac('sha256', secret).update(`pseudonym ${value}`).digest('hex').slice(0, 20)}`;
}

export const isPseudonym = (value: string): boolean => /^masked_[0-9a-f]{20}$/.test(value);

export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** Secrets are long and random, so a fast hash protects them. */
export function hashSecret(secret: string): string {
  return hash('sha256', secret);
}
