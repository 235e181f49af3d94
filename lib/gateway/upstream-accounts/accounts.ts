import { LRUCache } from 'lru-cache';
import { getOrCreate } from '@/lib/util/collections';
import { Account } from './account';
import { createLink } from './links';
import type { OAuthServer } from './oauth';
import type { AccountParts } from './rows';
import { type AccountSecrets, unseal } from './rows';

const MAX_IN_MEMORY = 10_000;
/** An agent that calls again and again gets the same link for this long. */
const SAME_LINK_MS = 60_000;

/** Nothing was sent, because an account must be connected first. */
export class AccountRequired extends Error {
  /** `by` says who can fix it: the end user, an admin, or the agent by naming its user. */
  constructor(
    readonly by: 'user' | 'admin' | 'agent',
    message: string,
  ) {
    super(message);
  }
}

/** The accounts of one MCP server. Each is read at its first call, and then kept in memory until it is removed. */
export class Accounts {
  private readonly cached = new LRUCache<string, Account>({ max: MAX_IN_MEMORY });
  private readonly loading = new Map<string, Promise<Account | null>>();
  private readonly links = new LRUCache<string, Promise<string>>({ max: MAX_IN_MEMORY, ttl: SAME_LINK_MS });
  private changesSeen = 0;

  constructor(
    private readonly parts: AccountParts,
    private readonly name: string,
    private readonly server: () => OAuthServer,
  ) {}

  async find(user: string): Promise<Account | null> {
    const known = this.cached.get(user);
    const load = () => this.load(user).finally(() => this.loading.delete(user));
    const account = known && !known.isGone ? known : await getOrCreate(this.loading, user, load);
    // The URL may name a secret, which can change while the address stays the same.
    return account?.url === this.server().url ? account : null;
  }

  linkFor(user: string, scope?: string): Promise<string> {
    const key = JSON.stringify([user, scope]);
    const link = this.links.get(key) ?? createLink(this.parts, { server: this.name, user, scope });
    if (!this.links.has(key)) this.links.set(key, link);
    link.catch(() => this.links.delete(key));
    return link;
  }

  /** Call it after each change. It drops the accounts that were removed or replaced. */
  async dropRemoved(): Promise<void> {
    this.changesSeen++;
    this.links.clear();
    const cached = [...this.cached];
    if (!cached.length) return;
    const ids = cached.map(([, { id }]) => id);
    const rows: { id: string }[] = await this.parts.db.$queryRaw`
      SELECT unnest(${ids}::text[]) AS id EXCEPT SELECT id FROM upstream_accounts WHERE server = ${this.name}`;
    const removed = new Set(rows.map(({ id }) => id));
    for (const [user, account] of cached.filter(([, { id }]) => removed.has(id))) {
      account.isGone = true;
      if (this.cached.peek(user) === account) this.cached.delete(user);
    }
  }

  /** Resolves when the tokens that are being refreshed have been stored. */
  async settle(): Promise<void> {
    await Promise.allSettled([...this.cached.values()].map(({ refreshing }) => refreshing));
  }

  private async load(user: string): Promise<Account | null> {
    const { changesSeen, parts, name: server } = this;
    const row = await parts.db.upstreamAccount.findUnique({ where: { server_user: { server, user } } });
    // A change that came meanwhile may have removed this row.
    if (changesSeen !== this.changesSeen) return this.load(user);
    const secrets = unseal<AccountSecrets>(parts.encryption, row?.sealed);
    if (!row || !secrets) return null;
    const account = new Account(parts, row, secrets, this.server);
    this.cached.set(user, account);
    return account;
  }
}
