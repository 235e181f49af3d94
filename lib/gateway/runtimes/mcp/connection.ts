import type { Tool } from '@modelcontextprotocol/client';
import type { Masker } from '@/lib/domain/call/mask';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import {
  COMMAND_PLACEHOLDER,
  type McpAddress,
  secretsOfServer,
  sessionLimitsOf,
  variablesInCommand,
} from '@/lib/domain/skill/mcp-server';
import { PLACEHOLDER, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import { declareSecrets, maskerFor } from '@/lib/platform/secrets';
import { type GrantedSecrets, type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { withTimeout } from '@/lib/util/async';
import type { RunRequest } from '../handler-protocol';
import { describeError, MESSAGE_CHARS, readSecretValues } from '../remote-results';
import { contextValues, inHeader } from '../templates';
import { CONNECT_MS, McpLink, type McpTarget, roleOf } from './link';
import { hasLostSession, UpstreamSession } from './session';
import { SessionPool } from './session-pool';

/** Nothing was sent. The message is masked, so it can be shown. */
export class NotConnected extends Error {}

interface LinkUse {
  /** Without one, the request is SkillOps's own, such as for the list of tools. */
  owner?: SessionOwner;
  connectMs?: number;
  /** Called if the owner had a session before, and now gets a new one. */
  onStateLost?(): void;
}

/** One MCP server: its address and secrets, and the sessions that SkillOps has with it. */
export class McpConnection {
  /** It lists the tools. It also serves all calls, unless each subject gets a session. */
  private readonly shared = new UpstreamSession(
    () => new McpLink(this.target(), this.onListChanged, roleOf(this.address)),
  );
  private readonly sessions: SessionPool;
  private isClosed = false;
  private readonly holder: SecretHolder;
  /** The id of the stored secrets that the sessions were opened with. */
  private secretsId = '';
  /** The headers that read a call's context. Only `tools/call` sends them. */
  private readonly callHeaders: [name: string, template: string][];
  private readonly setsTraceparent: boolean;

  constructor(
    readonly address: McpAddress,
    private readonly skillEnv: string[],
    /** Whose secrets it gets: those of the team that this server has at the time, or of a team that is named. */
    owner: { server: string } | { team: string | null },
    /** It has an owner if the change was announced in that owner's session. */
    private readonly onListChanged: (list: string, owner?: SessionOwner) => void = () => {},
  ) {
    // Every program gets variables such as HOME. They are not secrets, and must not be masked in its results.
    const basic = address.command ? runnerEnvironment([], []) : {};
    const secrets = secretsOfServer(address).filter((name) => address.secrets.includes(name) || !(name in basic));
    this.holder = { ...owner, secrets, remote: address };
    this.callHeaders = Object.entries(address.headers).filter(([, template]) => readsContext(template));
    this.setsTraceparent = Object.keys(address.headers).some((name) => /^traceparent$/i.test(name));
    this.sessions = new SessionPool(
      sessionLimitsOf(address),
      (user) => new McpLink(this.target(), (list) => onListChanged(list, user), roleOf(address, user)),
    );
    declareSecrets(this.holder.secrets);
  }

  /** The error that it throws is masked, so it can be shown. */
  async listTools(): Promise<Tool[]> {
    try {
      const tools = await this.withLink({}, (link) => link.listTools());
      return this.masker('result').hide(tools);
    } catch (error) {
      throw new Error(describeError(error, this.masker('log')));
    }
  }

  /** Sends a request. A server that has forgotten our session ran nothing, so it is sent again in a new one. */
  async withLink<Result>(use: LinkUse, send: (link: McpLink) => Promise<Result>): Promise<Result> {
    const { owner, connectMs = CONNECT_MS, onStateLost } = use;
    const connectBy = performance.now() + connectMs;
    const attempt = async (session: UpstreamSession, mayRetry: boolean): Promise<Result> => {
      const link = await this.connect(session, connectBy, connectMs);
      // The server may have gained sessions since the shared link was last opened.
      if (session === this.shared && owner && this.needsOwnSession(owner)) return start(mayRetry);
      if (session !== this.shared && session.hasLostState) onStateLost?.();
      session.hasLostState = false;
      try {
        return await send(link);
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
  }

  headersFor(request: RunRequest): Record<string, string> | undefined {
    if (this.address.command) return undefined;
    const { traceparent, forwarded } = request;
    const headers = { ...(this.setsTraceparent || !traceparent ? {} : { traceparent }), ...forwarded };
    if (!this.callHeaders.length) return headers;
    const [context, secrets] = [contextValues(request), readSecretValues(this.holder)];
    const fill = (template: string): string =>
      template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? inHeader(context[name]));
    return { ...headers, ...Object.fromEntries(this.callHeaders.map(([name, template]) => [name, fill(template)])) };
  }

  masker(use: 'result' | 'log'): Masker {
    return maskerFor([this.holder], this.skillEnv, use);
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
    return sessions ? sessions === 'per_subject' : Boolean(this.shared.latest?.hasSession) || this.sessions.has(owner);
  }

  private async connect(session: UpstreamSession, by: number, limitMs: number): Promise<McpLink> {
    const link = await withTimeout(by - performance.now(), session.connected()).catch((cause) => {
      const masker = this.masker('log');
      const stderr = masker.hide(session.latest?.stderrTail ?? '').slice(-MESSAGE_CHARS / 2);
      throw new NotConnected(`${describeError(cause, masker)} ${stderr.trim()}`.trim().slice(0, MESSAGE_CHARS));
    });
    if (link) return link;
    throw new NotConnected(`It did not connect in ${limitMs} ms.${session.latest?.troubleSince(by - limitMs) ?? ''}`);
  }

  private target(): McpTarget {
    const { address, holder } = this;
    const { values, error } = this.storedSecrets();
    if (error) throw new Error(error);
    if (!address.command) {
      const secrets = readSecretValues(holder);
      const fill = (template: string): string => template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? '');
      const shared = Object.entries(address.headers).filter(([, value]) => !readsContext(value));
      return { url: new URL(fill(address.url ?? '')), headers: shared.map(([name, value]) => [name, fill(value)]) };
    }
    // A server is added only if all of its secrets are set. In a stored command, an unknown `{NAME}` may be plain text.
    readSecretValues('server' in holder ? { ...holder, secrets: address.secrets } : holder);
    const env = { ...runnerEnvironment(holder.secrets, this.skillEnv), ...values };
    const names = variablesInCommand(address);
    const fill = (argument: string): string =>
      argument.replace(COMMAND_PLACEHOLDER, (whole, name) => (names.includes(name) && env[name]) || whole);
    return { command: address.command.map(fill), env };
  }
}
