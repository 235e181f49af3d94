import { setTimeout as sleep } from 'node:timers/promises';
import { extractWWWAuthenticateParams, type FetchLike, OAuthError } from '@modelcontextprotocol/client';
import { Masker } from '@/lib/domain/call/mask';
import { retryForever } from '@/lib/platform/background-task';
import { type Database, messageForCaller, type Row } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import { excerptOf } from '@/lib/platform/responses';
import { succeeds } from '@/lib/util/async';
import { OAUTH_REQUEST_MS, type OAuthServer, refresh, type Tokens } from './oauth';
import { type AccountSecrets, seal, unseal } from './rows';

/** A token is refreshed in the last fifth of its life, and at most this early. */
const REFRESH_AHEAD_MS = 60_000;
/** If a server dies while it refreshes, another takes over after this time. */
const CLAIM_SECONDS = (2 * OAUTH_REQUEST_MS) / 1000;
const POLL_MS = 50;
/** Neither a failing authorization server nor an MCP server that refuses every token causes a refresh for each call. */
const PAUSE_MS = 2000;
const MAY_PASS = ['server_error', 'temporarily_unavailable', 'too_many_requests', 'slow_down'];
const CLIENT_ERRORS = ['invalid_client', 'unauthorized_client', 'incorrect_client_credentials'];

/** The account must be connected again. The server ran nothing. */
export class TokenRefused extends Error {
  /** `scope` is what the server asks for, if the token's own is too narrow. */
  constructor(readonly scope?: string) {
    super('The MCP server did not accept the token.');
  }
}

/** The authorization server could not give a new token, for a reason that may pass. The MCP server ran nothing. */
export class RefreshFailed extends Error {}

/** One connected account at an MCP server: its tokens, and the requests that carry them. */
export class Account {
  readonly id: string;
  /** It was removed or replaced, or the authorization server has ended it. */
  isGone = false;
  /** The latest few, to be masked. A running call may still have an older one. */
  tokens: string[] = [];
  masker = new Masker([]);
  refreshing?: Promise<void>;
  private readonly serverName: string;
  private refreshes: number;
  private lastRefresh: { at: number; error?: unknown } = { at: Number.NEGATIVE_INFINITY };

  constructor(
    private readonly parts: { db: Database; encryption: Encryption },
    row: Row.UpstreamAccount,
    private secrets: AccountSecrets,
    private readonly server: () => OAuthServer,
  ) {
    this.id = row.id;
    this.serverName = row.server;
    this.refreshes = row.refreshes;
    this.use(secrets, row.refreshes);
  }

  /** The URL of the MCP server for which it was connected. */
  get url(): string {
    return this.secrets.registration.url;
  }

  /** Sends a request with the token, and once more with a new token if the server refuses that one. */
  readonly fetch: FetchLike = async (url, init) => {
    if (new URL(url).origin !== new URL(this.url).origin) throw new Error('A token goes only to its own MCP server.');
    const send = (token: string): Promise<Response> => {
      const headers = new Headers(init?.headers);
      headers.set('authorization', `Bearer ${token}`);
      return fetch(url, { ...init, headers });
    };
    const token = await this.token();
    let response = await send(token);
    if (response.status === 401) {
      await response.body?.cancel();
      if (token === this.secrets.tokens.access && this.secrets.tokens.refresh) await this.refresh();
      const next = await this.token();
      if (next !== token) response = await send(next);
    }
    if (response.status !== 401 && response.status !== 403) return response;
    const { error, scope = '' } = extractWWWAuthenticateParams(response);
    if (response.status === 403 && error !== 'insufficient_scope') return response;
    await response.body?.cancel();
    throw new TokenRefused(response.status === 403 ? `${this.secrets.tokens.scope ?? ''} ${scope}`.trim() : undefined);
  };

  /** It waits for a refresh only if the token has expired. */
  async token(): Promise<string> {
    const { issuedAt, expiresAt = Number.POSITIVE_INFINITY, refresh } = this.secrets.tokens;
    const leftMs = expiresAt - Date.now();
    if (leftMs <= 0) await this.refresh(this.lastRefresh.error ? PAUSE_MS : 0);
    else if (refresh && leftMs < Math.min(REFRESH_AHEAD_MS, (expiresAt - issuedAt) / 5)) void succeeds(this.refresh());
    if (this.isGone) throw new TokenRefused();
    return this.secrets.tokens.access;
  }

  private use(secrets: AccountSecrets, refreshes: number): void {
    const { access, refresh = '' } = secrets.tokens;
    this.secrets = secrets;
    this.refreshes = refreshes;
    this.tokens = [access, refresh, ...this.tokens].filter(Boolean).slice(0, 6);
    this.masker = new Masker(this.tokens);
  }

  private async refresh(pauseMs = PAUSE_MS): Promise<void> {
    const { at, error } = this.lastRefresh;
    if (!this.refreshing && !this.isGone && performance.now() - at >= pauseMs) {
      this.refreshing = this.refreshOrWait()
        .then(
          () => undefined,
          (cause) => new RefreshFailed(`Its token could not be refreshed: ${this.describe(cause)}`),
        )
        .then((error) => {
          this.lastRefresh = { at: performance.now(), error };
          this.refreshing = undefined;
          if (error) throw error;
        });
    }
    if (this.refreshing) await this.refreshing;
    else if (error) throw error;
  }

  private describe(error: unknown): string {
    const { client_secret = '' } = this.secrets.registration.client;
    return excerptOf(messageForCaller(error), [...this.tokens, client_secret].filter(Boolean));
  }

  /**
   * A refresh token may work only once, and its second use may end the account. So the server that marks the row
   * refreshes, and the others read its result. A lock would hold a connection to the database during the request.
   */
  private async refreshOrWait(): Promise<void> {
    const { db, encryption } = this.parts;
    for (;;) {
      const claimed = await db.$executeRaw`
        UPDATE upstream_accounts SET refreshing_until = now() + ${CLAIM_SECONDS}::int * interval '1 second'
        WHERE id = ${this.id} AND refreshes = ${this.refreshes} AND sealed IS NOT NULL
          AND (refreshing_until IS NULL OR refreshing_until < now())`;
      if (claimed) return this.refreshClaimed();
      const row = await db.upstreamAccount.findUnique({ where: { id: this.id } });
      const secrets = unseal<AccountSecrets>(encryption, row?.sealed);
      if (!row || !secrets) {
        this.isGone = true;
        return;
      }
      if (row.refreshes === this.refreshes) await sleep(POLL_MS);
      else {
        this.use(secrets, row.refreshes);
        if ((secrets.tokens.expiresAt ?? Number.POSITIVE_INFINITY) > Date.now()) return;
      }
    }
  }

  private async refreshClaimed(): Promise<void> {
    const { db, encryption } = this.parts;
    const { registration } = this.secrets;
    const where = { id: this.id, refreshes: this.refreshes };
    const tokens = await this.newTokens().catch(async (error) => {
      await db.upstreamAccount.updateMany({ where, data: { refreshingUntil: null } });
      throw error;
    });
    // The old refresh token is used up, so losing the new one would end the account.
    await retryForever('save_token', () => {
      const sealed = tokens && seal(encryption, { registration, tokens });
      const data = { sealed, refreshes: where.refreshes + 1, refreshingUntil: null };
      return db.upstreamAccount.updateMany({ where, data });
    });
    if (tokens) this.use({ registration, tokens }, where.refreshes + 1);
    else this.isGone = true;
  }

  /** Null if there will never be any. */
  private async newTokens(): Promise<Tokens | null> {
    const [{ registration, tokens }, server] = [this.secrets, this.server()];
    if (!tokens.refresh) return null;
    try {
      return await refresh(server, registration, tokens);
    } catch (error) {
      // Not every authorization server says `invalid_grant` of a refresh token that has ended.
      if (!(error instanceof OAuthError) || MAY_PASS.includes(error.code)) throw error;
      const isAboutClient = CLIENT_ERRORS.includes(error.code);
      // An admin can correct a client that they gave. One that SkillOps registered is registered again.
      if (isAboutClient && server.clientId) throw error;
      if (isAboutClient) await this.parts.db.upstreamClient.deleteMany({ where: { id: this.serverName } });
      return null;
    }
  }
}
