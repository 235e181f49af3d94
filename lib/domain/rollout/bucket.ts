import { hash } from 'node:crypto';

const SHARED = 'shared:';

export const isSharedSalt = (salt: string): boolean => salt.startsWith(SHARED);

/** A salt that gives any skill the subjects that `salt` gives to `skill`. */
export const sharedSaltOf = (skill: string, salt: string): string =>
  isSharedSalt(salt) ? salt : `${SHARED}${skill}:${salt}`;

/** What is hashed with a subject. The clients get it, and repeat `bucketOf` for wrapped functions. */
export const seedOf = (skill: string, salt: string): string =>
  isSharedSalt(salt) ? salt.slice(SHARED.length).replace(/:(?=[^:]*$)/, '\0') : `${skill}\0${salt}`;

/** A subject's place in a rollout, from 0 up to 100. Those below the percentage get the candidate. */
export function bucketOf(skill: string, salt: string, subject: string): number {
  const seed = seedOf(skill, salt);
  return (Number.parseInt(hash('sha256', `${seed}\0${subject}`).slice(0, 8), 16) / 2 ** 32) * 100;
}
