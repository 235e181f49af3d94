import { expect, it, onTestFinished } from 'vitest';
import { openDatabase } from '@/lib/platform/db';
import { readSettings } from '@/lib/platform/settings';
import { migratedDatabase } from '@/lib/testing/database';
import { addMs, DAY_MS } from '@/lib/util/time';
import { removeExpiredSessionsAndLinks } from '../accounts';

it('removes the grants that can give no more tokens, and the stored answers to refreshes', async () => {
  const { db, close } = await openDatabase(readSettings(await migratedDatabase()), { holdsFolder: true });
  onTestFinished(close);
  const now = new Date();
  const inDays = (days) => addMs(now, days * DAY_MS);
  const userId = 'ada';
  await db.user.create({
    data: { id: userId, name: 'Ada', email: 'ada@example.com', role: 'author', createdAt: now, updatedAt: now },
  });
  for (const [id, allowed, expires] of [
    ['renewed', -90, 1],
    ['expired', -90, -1],
    ['just allowed', 0],
    ['never used', -2],
  ]) {
    const times = { createdAt: inDays(allowed), updatedAt: inDays(allowed) };
    const ofGrant = { id, referenceId: id, clientId: id, userId };
    await db.oauthClient.create({ data: { id, clientId: id, name: id, ...times } });
    await db.oauthConsent.create({ data: { ...ofGrant, redirectUri: 'app://back', ...times } });
    const replay = { rotationReplayResponse: 'an answer', rotationReplayExpiresAt: inDays(-1) };
    if (expires)
      await db.oauthRefreshToken.create({
        data: { ...ofGrant, ...replay, token: id, createdAt: now, expiresAt: inDays(expires) },
      });
  }
  await removeExpiredSessionsAndLinks(db, now);
  expect((await db.oauthConsent.findMany()).map(({ id }) => id).sort()).toEqual(['just allowed', 'renewed']);
  expect(await db.oauthRefreshToken.findMany()).toMatchObject([{ id: 'renewed', rotationReplayResponse: null }]);
});
