import type { Actor } from '@/lib/core/actor';
import { hashSecret } from '@/lib/core/ids';
import { roleSchema } from '@/lib/core/roles';
import type { Database } from '@/lib/platform/db';

/** The bearer tokens that are valid now, in memory, so that checking one needs no query. */
export class Keyring {
  private actors = new Map<string, Actor>();
  private readonly lastUsed = new Map<string, Date>();

  constructor(
    private readonly db: Database,
    private readonly adminToken: string | null,
    private readonly now: () => Date,
  ) {}

  async reload(): Promise<void> {
    const keys = await this.db.apiKey.findMany({ where: { revokedAt: null } });
    const actors = new Map<string, Actor>(
      keys.map(({ hash, id, name, role, createdBy }) => [
        hash,
        { type: 'key', id, name, role: roleSchema.parse(role), personId: createdBy },
      ]),
    );
    if (this.adminToken) {
      const admin = await this.db.user.findFirst({ where: { role: 'admin' }, orderBy: { createdAt: 'asc' } });
      const name = admin ? `${admin.name} (admin token)` : 'Admin token';
      actors.set(hashSecret(this.adminToken), {
        type: 'token',
        id: 'admin-token',
        name,
        role: 'admin',
        personId: admin?.id ?? null,
      });
    }
    this.actors = actors;
  }

  find(token: string): Actor | undefined {
    const actor = this.actors.get(hashSecret(token));
    if (actor?.type === 'key') this.lastUsed.set(actor.id, this.now());
    return actor;
  }

  /** Stores when each key was last used. */
  async saveUse(): Promise<void> {
    for (const [id, lastUsedAt] of [...this.lastUsed]) {
      await this.db.apiKey.updateMany({ where: { id }, data: { lastUsedAt } });
      if (this.lastUsed.get(id) === lastUsedAt) this.lastUsed.delete(id);
    }
  }
}
