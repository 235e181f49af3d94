import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import type { Rights } from '@/lib/domain/access/authorize';
import { isLimited } from '@/lib/domain/access/key-scope';
import { isProgramRole, keyRoleSchema } from '@/lib/domain/access/roles';
import { type Database, Prisma, type Row } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { RateLimited, Refusal } from '@/lib/util/errors';
import { hashSecret } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { ActiveGrants } from '../grants/active-grants';
import { WatchedPeople } from '../watched-people';
import { RateWindow } from './rate-window';

const LIMITED = 'limited:';

/** An older server would ignore a key's team and skills, and give it more rights. With this prefix it does not know the key. */
export const storedHashOf = (token: string, { team, skills }: Pick<Row.ApiKey, 'team' | 'skills'>): string =>
  (team || skills.length ? LIMITED : '') + hashSecret(token);

function rightsOf({ role: stored, team, tags, groups, skills }: Row.ApiKey): Rights {
  const role = keyRoleSchema.parse(stored);
  if (team && !isProgramRole(role)) return { role: 'member', teams: [{ team, role }] };
  const scope = { tags, groups, skills, team: team ?? undefined };
  return { role, scope: team || isLimited(scope) ? scope : undefined };
}

interface LoadedKey {
  actor: Actor;
  expiresAt?: Date | null;
  rate?: RateWindow;
}

/** The bearer tokens that are not revoked, in memory, so that checking one needs no query. */
export class Keyring {
  readonly grants: ActiveGrants;
  readonly people: WatchedPeople;
  /** Has the gateways of this server store the uses that they have noted. */
  alsoSaves?: () => Promise<unknown>;
  private byHash = new Map<string, LoadedKey>();
  private byId = new Map<string, LoadedKey>();
  /** A key shares its window with the keys that it replaced, so an overlap does not double its rate. */
  private rates = new Map<string, RateWindow>();
  private readonly lastUsed = { api_keys: new Map<string, Date>(), oauth_grants: new Map<string, Date>() };
  private second = { began: 0, requests: new Map<string, number>() };

  constructor(
    private readonly db: Database,
    private readonly settings: Pick<Settings, 'adminToken' | 'keyRate'>,
    private readonly now: () => Date,
  ) {
    this.grants = new ActiveGrants(db, now);
    this.people = new WatchedPeople(db, now);
  }

  async reload(): Promise<void> {
    // Keys with a role that only a newer server knows are skipped, so that the other keys still load.
    const rows = await this.db.apiKey.findMany({ where: { revokedAt: null, role: { in: keyRoleSchema.options } } });
    const [byHash, rates] = [new Map<string, LoadedKey>(), new Map<string, RateWindow>()];
    for (const row of rows) {
      const { id, name, createdBy: personId, replaces, expiresAt, ratePerMinute } = row;
      const actor: Actor = { type: 'key', id, name, personId, ...rightsOf(row), ...(replaces.length && { replaces }) };
      const first = originalIdOf(actor);
      if (ratePerMinute && !rates.has(first)) rates.set(first, this.rates.get(first) ?? new RateWindow(ratePerMinute));
      byHash.set(row.hash.replace(LIMITED, ''), { actor, expiresAt, rate: rates.get(first) });
    }
    const { adminToken } = this.settings;
    if (adminToken) {
      const admin = await this.db.user.findFirst({ where: { role: 'admin' }, orderBy: { createdAt: 'asc' } });
      const name = admin ? `${admin.name} (admin token)` : 'Admin token';
      const actor: Actor = { type: 'token', id: 'admin-token', name, role: 'admin', personId: admin?.id ?? null };
      byHash.set(hashSecret(adminToken), { actor });
    }
    this.byHash = byHash;
    this.byId = new Map([...byHash.values()].map((key) => [key.actor.id, key]));
    this.rates = rates;
    await this.grants.reload();
    await this.people.reload();
  }

  /** Refuses a token that is unknown, revoked or expired. */
  requireActor(token: string): Actor {
    const key = this.byHash.get(hashSecret(token));
    if (!key) throw new Refusal('unauthenticated', msg('access.unknown_key'));
    if (key.expiresAt && key.expiresAt <= this.now())
      throw new Refusal('unauthenticated', msg('access.key_expired', { time: key.expiresAt.toISOString() }));
    return key.actor;
  }

  /** The present actor of a key or of the admin token. Undefined if it is revoked or expired. */
  actorOf(id: string): Actor | undefined {
    return this.timeLeft(id) > 0 ? this.byId.get(id)?.actor : undefined;
  }

  /** How many milliseconds a key stays valid: 0 or less if it is not valid now, and `Infinity` if it never expires. */
  timeLeft(id: string): number {
    const key = this.byId.get(id);
    return key ? (key.expiresAt?.getTime() ?? Number.POSITIVE_INFINITY) - this.now().getTime() : 0;
  }

  /** How many milliseconds a stream that this actor has opened may stay open. */
  streamTimeLeft(actor: Actor): number {
    if (actor.grant) return this.grants.timeLeft(actor.grant.id, actor);
    return actor.type === 'person' ? this.people.timeLeft(actor) : this.timeLeft(actor.id);
  }

  /** Notes the use of a key or grant, and refuses the request if that is over the server's rate or its own. */
  countRequest(actor: Actor): void {
    const { type, grant } = actor;
    if (type !== 'key' && !grant) return;
    const { id } = grant ?? actor;
    const at = this.now();
    this.lastUsed[grant ? 'oauth_grants' : 'api_keys'].set(id, at);
    const now = performance.now();
    if (now - this.second.began >= 1000) this.second = { began: now, requests: new Map() };
    const count = (this.second.requests.get(id) ?? 0) + 1;
    this.second.requests.set(id, count);
    if (count > this.settings.keyRate)
      throw new Refusal('rate_limited', msg('request.rate_limited', { limit: this.settings.keyRate }));
    const rate = this.byId.get(id)?.rate;
    const seconds = rate ? Math.ceil(rate.admit(at.getTime()) / 1000) : 0;
    if (rate && seconds)
      throw new RateLimited(msg('request.key_rate_limited', { limit: rate.limit, seconds }), seconds);
  }

  /** Stores when each key and grant was last used, unless another server has stored a later time. */
  async saveUse(): Promise<void> {
    // A revoked grant has no row any more.
    for (const id of this.lastUsed.oauth_grants.keys())
      if (!this.grants.actorOf(id)) this.lastUsed.oauth_grants.delete(id);
    for (const [table, unsaved] of Object.entries(this.lastUsed)) await this.saveUseIn(Prisma.raw(table), unsaved);
    await this.alsoSaves?.();
  }

  private async saveUseIn(table: Prisma.Sql, unsaved: Map<string, Date>): Promise<void> {
    const used = new Map(unsaved);
    if (!used.size) return;
    const [ids, times] = [[...used.keys()], [...used.values()]];
    // A locked row waits for the next time, so that this cannot deadlock with a change or with another server.
    const saved = await this.db.$queryRaw<{ id: string }[]>`
      UPDATE ${table} SET last_used_at = greatest(last_used_at, (${times}::timestamptz[])[array_position(${ids}::text[], id)])
      WHERE id IN (SELECT id FROM ${table} WHERE id = ANY (${ids}::text[]) FOR UPDATE SKIP LOCKED) RETURNING id`;
    for (const { id } of saved) if (unsaved.get(id) === used.get(id)) unsaved.delete(id);
  }
}
