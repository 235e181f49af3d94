import { expect, it } from 'vitest';
import { ACCESS_TOKEN_PREFIX, REFRESH_TOKEN_PREFIX } from '@/lib/domain/access/grant-tokens';
import { holdsOurCredential } from './forwarded-headers';

it.each([ACCESS_TOKEN_PREFIX, REFRESH_TOKEN_PREFIX])('knows a token by %s, whatever its length', (prefix) => {
  const token = `${prefix}a.b.c`;
  for (const value of [token, `Bearer ${token}`, `Basic ${btoa(`me:${token}`)}`, JSON.stringify({ token })])
    expect(holdsOurCredential(value, {})).toBe(true);
  expect(holdsOurCredential('Bearer a.b.c', {})).toBe(false);
});
