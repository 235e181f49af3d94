import type { Database } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import { followInstallKey } from '@/lib/platform/secret-key';
import type { Settings } from '@/lib/platform/settings';
import { storedSecrets } from '@/lib/platform/stored-secrets';

/** Decrypts the secrets into this server's memory, so that a call waits on no query. */
export async function loadSecrets(db: Database, settings: Settings, encryption: Encryption): Promise<void> {
  const rows = await db.secret.findMany({ orderBy: { id: 'asc' } });
  // After the rows, so that it knows of any key that they can be under.
  await followInstallKey(db, settings, encryption);
  const withTeam = {
    where: { team: { not: null } },
    select: { name: true, team: true },
    orderBy: { name: 'asc' },
  } as const;
  // As one text, because Prisma is slow to build thousands of rows and this runs after every change.
  const owned = db.$queryRaw<[{ json: string }]>`
    SELECT to_json(ARRAY(SELECT json_build_object('name', name, 'team', team) FROM skills WHERE team IS NOT NULL ORDER BY name))::text AS json`;
  const [[{ json }], servers] = await Promise.all([owned, db.upstream.findMany(withTeam)]);
  const skills: typeof servers = JSON.parse(json);
  const secrets = rows.map(({ name, team, value }) => ({ name, team, value: encryption.tryDecrypt(value) }));
  storedSecrets.load({ secrets, skills, servers, whyUnreadable: String(encryption.whyUnreadable()) });
}
