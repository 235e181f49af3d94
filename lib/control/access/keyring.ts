import type { Actor } from '@/lib/domain/access/actor';
import type { Rights } from '@/lib/domain/access/authorize';
import { keyRoleSchema } from '@/lib/domain/access/roles';
import type { Database, Row } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { Refusal } from '@/lib/util/errors';
import { hashSecret } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';

function rightsOf({ role: stored, team, tags, groups }: Row.ApiKey): Rights {
  const role = keyRoleSchema.parse(stored);
  if (team && role !== 'agent') return { role: 'member', teams: [{ team, role }] };
  return { role, scope: team || tags.length + groups.length ? { tags, groups, team: team ?? undefined } : undefined };
}

/** The bearer tokens that are valid now, in memory, so that checking one needs no query. */
export class Keyring {
  private actors = new Map<string, Actor>();
  private readonly lastUsed = new Map<string, Date>();
  private second = { began: 0, requests: new Map<string, number>() };

  constructor(
    private readonly db: Database,
    private readonly settings: Pick<Settings, 'adminToken' | 'keyRate'>,
    private readonly now: () => Date,
  ) {}

  async reload(): Promise<void> {
    // Keys with a role that only a newer server knows are skipped, so that the other keys still load.
    const keys = await this.db.apiKey.findMany({ where: { revokedAt: null, role: { in: keyRoleSchema.options } } });
    const actors = new Map<string, Actor>();
    for (const key of keys)
      actors.set(key.hash, { type: 'key', id: key.id, name: key.name, personId: key.createdBy, ...rightsOf(key) });
    const { adminToken } = this.settings;
    if (adminToken) {
      const admin = await this.db.user.findFirst({ where: { role: 'admin' }, orderBy: { createdAt: 'asc' } });
      const name = admin ? `${admin.name} (admin token)` : 'Admin token';
      const personId = admin?.id ?? null;
      actors.set(hashSecret(adminToken), { type: 'token', id: 'admin-token', name, role: 'admin', personId });
    }
    this.actors = actors;
  }

  find(token: string): Actor | undefined {
    return this.actors.get(hashSecret(token));
  }

  /** Notes a key's use, and refuses the request if the key is over its rate limit for this second. */
  countRequest({ type, id }: Actor): void {
    if (type !== 'key') return;
    this.lastUsed.set(id, this.now());
    const now = performance.now();
    if (now - this.second.began >= 1000) this.second = { began: now, requests: new Map() };
    const count = (this.second.requests.get(id) ?? 0) + 1;
    this.second.requests.set(id, count);
    if (count > this.settings.keyRate)
      throw new Refusal('rate_limited', msg('request.rate_limited', { limit: this.settings.keyRate }));
  }

  /** Stores when each key was last used. */
  async saveUse(): Promise<void> {
    for (const [id, lastUsedAt] of [...this.lastUsed]) {
      await this.db.apiKey.updateMany({ where: { id }, data: { lastUsedAt } });
      if (this.lastUsed.get(id) === lastUsedAt) this.lastUsed.delete(id);
    }
  }
}
