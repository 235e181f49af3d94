import { LRUCache } from 'lru-cache';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import type { Account } from '@/lib/gateway/upstream-accounts';
import type { McpLink } from './link';
import { UpstreamSession } from './session';

export class TooManySessions extends Error {}

interface PooledSession {
  session: UpstreamSession;
  owner: SessionOwner;
  idleTimer: NodeJS.Timeout;
}

const REMEMBERED_OWNERS = 4096;
const idOf = ({ callerId, subject, user }: SessionOwner): string => JSON.stringify([callerId, subject, user]);

/** The sessions of one MCP server, one for each owner. */
export class SessionPool {
  /** From the least to the most recently used. */
  private readonly open = new Map<string, PooledSession>();
  private readonly ended = new LRUCache<string, true>({ max: REMEMBERED_OWNERS });

  constructor(
    private readonly limits: { max: number; idleMs: number },
    private readonly newLink: (owner: SessionOwner, account?: Account) => McpLink,
  ) {}

  has(owner: SessionOwner): boolean {
    return this.open.size > 0 && this.open.has(idOf(owner));
  }

  sessionOf(owner: SessionOwner): UpstreamSession {
    const id = idOf(owner);
    const pooled = this.open.get(id) ?? this.create(id, owner);
    this.open.delete(id);
    this.open.set(id, pooled);
    return pooled.session;
  }

  retireAll(): void {
    for (const { session } of this.open.values()) session.retire();
  }

  /** A session with a running request is left to its idle limit. */
  endIdle(isOver: (owner: SessionOwner, session: UpstreamSession) => boolean): void {
    for (const [id, { owner, session }] of this.open) if (!session.isBusy && isOver(owner, session)) void this.end(id);
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.keys()].map((id) => this.end(id)));
  }

  private create(id: string, owner: SessionOwner): PooledSession {
    if (this.open.size >= this.limits.max) this.makeRoom(owner.callerId);
    const idleTimer = setTimeout(() => session.isBusy || this.end(id), this.limits.idleMs).unref();
    const session = new UpstreamSession(
      (account) => this.newLink(owner, account),
      () => idleTimer.refresh(),
    );
    session.hasLostState = this.ended.delete(id);
    return { session, owner, idleTimer };
  }

  /** Ends the oldest idle session of the caller who has most, so that a busy key cannot end the sessions of a quiet one. */
  private makeRoom(newcomer: string): void {
    const counts = new Map([[newcomer, 1]]);
    const countOf = (callerId: string): number => counts.get(callerId) ?? 0;
    for (const { owner } of this.open.values()) counts.set(owner.callerId, countOf(owner.callerId) + 1);
    const [oldest] = [...this.open]
      .filter(([, { session, owner }]) => !session.isBusy && countOf(owner.callerId) >= countOf(newcomer))
      .sort(([, a], [, b]) => countOf(b.owner.callerId) - countOf(a.owner.callerId));
    if (!oldest) throw new TooManySessions(`All ${this.limits.max} sessions with the MCP server are in use.`);
    void this.end(oldest[0]);
  }

  private async end(id: string): Promise<void> {
    const pooled = this.open.get(id);
    if (!pooled) return;
    this.open.delete(id);
    clearTimeout(pooled.idleTimer);
    if (pooled.session.latest?.wasOpened) this.ended.set(id, true);
    await pooled.session.close();
  }
}
