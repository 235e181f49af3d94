import { hash, randomBytes, randomUUID } from 'node:crypto';

/** A random id whose prefix says what it names. */
export function newId(prefix: string): string {
  const uuid = randomUUID();
  return `${prefix}_${uuid.slice(0, 8)}${uuid.slice(-12)}`;
}

export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

/** Secrets are long and random, so a fast hash protects them. */
export function hashSecret(secret: string): string {
  return hash('sha256', secret);
}
