import { SdkHttpError, type Tool } from '@modelcontextprotocol/client';
import { Masker } from '@/lib/domain/call/mask';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import { type McpAddress, secretsOfServer, sessionLimitsOf } from '@/lib/domain/skill/mcp-server';
import { PLACEHOLDER, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import {
  type Account,
  type AccountParts,
  AccountRequired,
  Accounts,
  type OAuthServer,
  RefreshFailed,
  TokenRefused,
} from '@/lib/gateway/upstream-accounts';
import { declareSecrets, maskerFor } from '@/lib/platform/secrets';
import { type GrantedSecrets, type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { withTimeout } from '@/lib/util/async';
import { findCause } from '@/lib/util/errors';
import type { RunRequest } from '../handler-protocol';
import { describeError, MESSAGE_CHARS } from '../remote-results';
import { contextValues, inHeader, readSecretValues } from '../templates';
import { CONNECT_MS, McpLink, type McpTarget, roleOf } from './link';
import { hasLostSession, UpstreamSession } from './session';
import { SessionPool } from './session-pool';
import { SignIn } from './sign-in';
import { httpTarget, programTarget } from './target';

/** Nothing was sent. The message is masked, so it can be shown. */
export class NotConnected extends Error {}

/** The server answered 401. */
export class NotAuthorized extends NotConnected {}

const SAVE_TOKENS_MS = 5000;

interface LinkUse {
  /** Without one, the request is SkillOps's own, such as for the list of tools. */
  owner?: SessionOwner;
  connectMs?: number;
  /** Called if the owner had a session before, and now gets a new one. */
  onStateLost?(): void;
}

type SendOnLink<Result> = (link: McpLink, account?: Account) => Promise<Result>;

/** One MCP server: its address and secrets, and the sessions that SkillOps has with it. */
export class McpConnection {
  /** It lists the tools. It also serves all calls, unless each subject gets a session. */
  private readonly shared = new UpstreamSession(
    (account) => new McpLink(this.target(account), this.onListChanged, roleOf(this.address)),
  );
  private readonly sessions: SessionPool;
  private readonly signIn?: SignIn;
  private isClosed = false;
  private readonly holder: SecretHolder;
  /** The id of the stored secrets that the sessions were opened with. */
  private secretsId = '';
  /** The headers that read a call's context. Only `tools/call` sends them. */
  readonly callHeaders: [name: string, template: string][];
  private readonly setsTraceparent: boolean;

  constructor(
    readonly address: McpAddress,
    private readonly skillEnv: string[],
    /** Whose secrets it gets: those of the team that this server has at the time, or of a team that is named. */
    owner: { server: string } | { team: string | null },
    /** It has an owner if the change was announced in that owner's session. */
    private readonly onListChanged: (list: string, owner?: SessionOwner) => void = () => {},
    /** For an address with `oauth`: the server's name, and where its accounts are stored. */
    accounts?: AccountParts & { server: string },
  ) {
    // Every program gets variables such as HOME. They are not secrets, and must not be masked in its results.
    const basic = address.command ? runnerEnvironment([], []) : {};
    const secrets = secretsOfServer(address).filter((name) => address.secrets.includes(name) || !(name in basic));
    this.holder = { ...owner, secrets, remote: address };
    this.callHeaders = Object.entries(address.headers).filter(([, template]) => readsContext(template));
    this.setsTraceparent = Object.keys(address.headers).some((name) => /^traceparent$/i.test(name));
    this.sessions = new SessionPool(
      sessionLimitsOf(address),
      (owner, account) =>
        new McpLink(this.target(account), (list) => onListChanged(list, owner), roleOf(address, owner)),
    );
    if (address.oauth && accounts) {
      const { server } = accounts;
      this.signIn = new SignIn(new Accounts(accounts, server, () => this.httpTarget()), server, address.oauth);
    }
    declareSecrets(this.holder.secrets);
  }

  /** Whether each end user has their own account at the server. */
  get isPerUser(): boolean {
    return this.address.oauth?.account === 'per_user';
  }

  /** The error that it throws is masked, so it can be shown. */
  async listTools(): Promise<Tool[]> {
    try {
      const tools = await this.withLink({}, (link) => link.listTools());
      return this.masker('result').hide(tools);
    } catch (error) {
      if (error instanceof AccountRequired || error instanceof NotAuthorized) throw error;
      throw new Error(describeError(error, this.masker('log')));
    }
  }

  /** Sends a request. A server that has forgotten our session ran nothing, so it is sent again in a new one. */
  async withLink<Result>(use: LinkUse, send: SendOnLink<Result>): Promise<Result> {
    const { signIn } = this;
    if (!signIn) return this.inSession(use, send);
    let hasBegun = false;
    try {
      return await signIn.withAccount(use.owner, (account) => {
        hasBegun = true;
        return this.inSession(use, send, account);
      });
    } catch (error) {
      const unsent = hasBegun ? findCause(error, RefreshFailed) : !(error instanceof AccountRequired) && error;
      throw unsent ? new NotConnected(describeError(unsent, this.masker('log'))) : error;
    }
  }

  /** Call it after each change. */
  async dropRemovedAccounts(): Promise<void> {
    if (!this.signIn) return;
    await this.signIn.accounts.dropRemoved();
    if (this.shared.account?.isGone) this.shared.retire();
    this.sessions.endIdle((_, { account }) => Boolean(account?.isGone));
  }

  /** Ends the sessions of a conversation that is over, whichever end users it named. */
  endSessionsOf(callerId: string, subject: string): void {
    this.sessions.endIdle((owner) => owner.callerId === callerId && owner.subject === subject);
  }

  /** Its URL, headers and OAuth client. It throws if one of their secrets is not set. */
  httpTarget(): OAuthServer {
    return httpTarget(this.address, this.holder);
  }

  private inSession<Result>(use: LinkUse, send: SendOnLink<Result>, account?: Account): Promise<Result> {
    const { connectMs = CONNECT_MS, onStateLost } = use;
    const { isPerUser } = this;
    const { sessions } = this.address;
    // Two users never share a session that has an account, so `shared` then means one session for each user.
    const owner = use.owner && isPerUser && sessions === 'shared' ? { ...use.owner, subject: null } : use.owner;
    const connectBy = performance.now() + connectMs;
    const attempt = async (session: UpstreamSession, mayRetry: boolean): Promise<Result> => {
      const link = session.openLink(account) ?? (await this.connect(session, connectBy, connectMs, account));
      // The server may have gained sessions since the shared link was last opened.
      if (session === this.shared && owner && this.needsOwnSession(owner)) return start(mayRetry);
      if (onStateLost && session.hasLostState) {
        session.hasLostState = false;
        if (session !== this.shared && (link.hasSession || !isPerUser)) onStateLost();
      }
      try {
        return await send(link, account);
      } catch (error) {
        if (!mayRetry || !hasLostSession(error)) throw error;
        session.abandon(link);
        return attempt(session, false);
      }
    };
    const start = (mayRetry: boolean): Promise<Result> => {
      if (this.isClosed) throw new NotConnected('It has been removed.');
      const session = owner && this.needsOwnSession(owner) ? this.sessions.sessionOf(owner) : this.shared;
      return session.track(attempt(session, mayRetry));
    };
    this.retireIfSecretsChanged();
    return start(true);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.shared.close(), this.sessions.close()]);
    if (this.signIn) await withTimeout(SAVE_TOKENS_MS, this.signIn.accounts.settle());
  }

  headersFor(request: RunRequest): Record<string, string> | undefined {
    if (this.address.command) return undefined;
    const { traceparent, forwarded } = request;
    const headers = Object.assign(this.setsTraceparent || !traceparent ? {} : { traceparent }, forwarded) as Record<
      string,
      string
    >;
    if (!this.callHeaders.length) return headers;
    const [context, secrets] = [contextValues(request), readSecretValues(this.holder)];
    const fill = (template: string): string =>
      template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? inHeader(context[name]));
    return { ...headers, ...Object.fromEntries(this.callHeaders.map(([name, template]) => [name, fill(template)])) };
  }

  masker(use: 'result' | 'log', account?: Account): Masker {
    const secrets = maskerFor([this.holder], this.skillEnv, use);
    return account ? new Masker(account.tokens, secrets) : secrets;
  }

  /** A program also gets the names in `SKILLOPS_SKILL_ENV`. */
  private storedSecrets(): GrantedSecrets {
    return storedSecrets.grantedTo(this.holder, this.address.command ? this.skillEnv : []);
  }

  private retireIfSecretsChanged(): void {
    const { id } = this.storedSecrets();
    if (id === this.secretsId) return;
    this.secretsId = id;
    this.shared.retire();
    this.sessions.retireAll();
  }

  private needsOwnSession(owner: SessionOwner): boolean {
    const { sessions } = this.address;
    if (this.isPerUser) return true;
    return sessions ? sessions === 'per_subject' : Boolean(this.shared.latest?.hasSession) || this.sessions.has(owner);
  }

  private async connect(session: UpstreamSession, by: number, limitMs: number, account?: Account): Promise<McpLink> {
    const link = await withTimeout(by - performance.now(), session.connected(account)).catch((cause) => {
      if (findCause(cause, TokenRefused) || findCause(cause, RefreshFailed)) throw cause;
      const answer = findCause(cause, SdkHttpError);
      // The server is up, and only this account is not allowed in.
      if (account && answer?.status === 403) throw answer;
      const masker = this.masker('log', account);
      const stderr = masker.hide(session.latest?.stderrTail ?? '').slice(-MESSAGE_CHARS / 2);
      const Failure = answer?.status === 401 ? NotAuthorized : NotConnected;
      throw new Failure(`${describeError(cause, masker)} ${stderr.trim()}`.trim().slice(0, MESSAGE_CHARS));
    });
    if (link) return link;
    throw new NotConnected(`It did not connect in ${limitMs} ms.${session.latest?.troubleSince(by - limitMs) ?? ''}`);
  }

  private target(account?: Account): McpTarget {
    if (this.address.command) return programTarget(this.address, this.holder, this.skillEnv);
    const { url, headers } = this.httpTarget();
    return { url: new URL(url), headers, fetch: account?.fetch as typeof fetch | undefined };
  }
}
