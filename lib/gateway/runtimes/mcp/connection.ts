import { SdkError, SdkErrorCode, SdkHttpError, type Tool } from '@modelcontextprotocol/client';
import { type Masker, SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import {
  COMMAND_PLACEHOLDER,
  type McpAddress,
  secretsOfServer,
  variablesInCommand,
} from '@/lib/domain/skill/mcp-server';
import { PLACEHOLDER, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import { declareSecrets, maskerFor } from '@/lib/platform/secrets';
import { type GrantedSecrets, type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { succeeds, withTimeout } from '@/lib/util/async';
import { messageOf } from '@/lib/util/errors';
import type { RunRequest, RunResult } from '../handler-protocol';
import { describeError, failure, MESSAGE_CHARS, readSecretValues } from '../remote-results';
import { contextValues, inHeader } from '../templates';
import { CONNECT_MS, McpLink, type McpTarget } from './link';
import { failureOf, isInvalidParams, resultOf } from './results';

const PAUSE_AFTER_FAILURE_MS = 1000;

const hasLostSession = (error: unknown): boolean =>
  error instanceof SdkHttpError && [400, 404].includes(error.status) && !isInvalidParams(error);

/** One MCP server. It is connected when first needed, and again whenever the connection is lost or its secrets change. */
export class McpConnection {
  private link?: Promise<McpLink>;
  /** The latest link, even while it is still connecting. */
  private latest?: McpLink;
  private isClosed = false;
  private readonly holder: SecretHolder;
  /** The id of the stored secrets that `link` was opened with. */
  private secretsId = '';
  private readonly requests = new Set<Promise<unknown>>();
  /** The headers that read a call's context. Only `tools/call` sends them. */
  private readonly callHeaders: [name: string, template: string][];
  private readonly setsTraceparent: boolean;

  constructor(
    readonly address: McpAddress,
    private readonly skillEnv: string[],
    /** Whose secrets it gets: those of the team that this server has at the time, or of a team that is named. */
    owner: { server: string } | { team: string | null },
    private readonly onToolsChanged: () => void = () => {},
  ) {
    // Every program gets variables such as HOME. They are not secrets, and must not be masked in its results.
    const basic = address.command ? runnerEnvironment([], []) : {};
    const secrets = secretsOfServer(address).filter((name) => address.secrets.includes(name) || !(name in basic));
    this.holder = { ...owner, secrets, remote: address };
    this.callHeaders = Object.entries(address.headers).filter(([, template]) => readsContext(template));
    this.setsTraceparent = Object.keys(address.headers).some((name) => /^traceparent$/i.test(name));
    declareSecrets(this.holder.secrets);
  }

  /** The error that it throws is masked, so it can be shown. */
  async listTools(): Promise<Tool[]> {
    try {
      const tools = await this.withLink((link) => link.listTools());
      return this.masker('result').hide(tools);
    } catch (error) {
      throw new Error(describeError(error, this.masker('log')));
    }
  }

  async callTool(name: string, request: RunRequest, timeoutMs: number): Promise<RunResult> {
    const { input, idempotencyKey, traceId, traceparent, forwarded } = request;
    const began = performance.now();
    let link: McpLink | undefined;
    try {
      link = await withTimeout(timeoutMs, this.connected());
      if (!link) throw new Error(`It did not connect in ${timeoutMs} ms.${this.latest?.troubleSince(began) ?? ''}`);
    } catch (error) {
      const message = `The MCP server cannot be reached: ${describeError(error, this.masker('log'))}`;
      return failure('threw', message, { errorClass: 'unreachable', reason: 'NETWORK_UNAVAILABLE', started: false });
    }
    const params = {
      name,
      arguments: input,
      _meta: { trace_id: traceId, traceparent, idempotency_key: idempotencyKey ?? undefined },
    };
    try {
      const result = await this.withLink((current) => {
        link = current;
        const timeout = Math.max(1, began + timeoutMs - performance.now());
        return current.client.callTool(params, { timeout, headers: this.headersFor(request) });
      });
      const masked = this.masker('result').hide(result);
      return { ...resultOf(masked, this.masker('log')), warnings: masked === result ? [] : [SECRET_IN_RESULT] };
    } catch (error) {
      if (!(error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout))
        return failureOf(link.brokenBy ?? error, this.masker('log'), Boolean(forwarded));
      const message = `The MCP server gave no answer in ${timeoutMs} ms.${link.troubleSince(began)}`;
      return failure('timeout', message, { errorClass: 'timeout' });
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.latest?.close();
  }

  private headersFor(request: RunRequest): Record<string, string> | undefined {
    if (this.address.command) return undefined;
    const { traceparent, forwarded } = request;
    const headers = { ...(this.setsTraceparent || !traceparent ? {} : { traceparent }), ...forwarded };
    if (!this.callHeaders.length) return headers;
    const [context, secrets] = [contextValues(request), readSecretValues(this.holder)];
    const fill = (template: string): string =>
      template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? inHeader(context[name]));
    return { ...headers, ...Object.fromEntries(this.callHeaders.map(([name, template]) => [name, fill(template)])) };
  }

  /** A program also gets the names in `SKILLOPS_SKILL_ENV`. */
  private storedSecrets(): GrantedSecrets {
    return storedSecrets.grantedTo(this.holder, this.address.command ? this.skillEnv : []);
  }

  private masker(use: 'result' | 'log'): Masker {
    return maskerFor([this.holder], this.skillEnv, use);
  }

  /** A server that has forgotten our session ran nothing, so the request is sent again on a new one. */
  private async withLink<Result>(use: (link: McpLink) => Promise<Result>, mayRetry = true): Promise<Result> {
    const connecting = this.connected();
    const request = connecting.then(use);
    const forget = (): boolean => this.requests.delete(request);
    this.requests.add(request);
    request.then(forget, forget);
    const link = await connecting;
    try {
      return await request;
    } catch (error) {
      if (!mayRetry || !hasLostSession(error)) throw error;
      if (this.link === connecting) this.link = undefined;
      // Closing now would fail its other requests before they get the same error and reconnect.
      setTimeout(() => void link.close(), CONNECT_MS).unref();
      return this.withLink(use, false);
    }
  }

  /** The requests that have begun finish on the old link, which is then closed. */
  private retireLink(): void {
    const { link } = this;
    this.link = undefined;
    void succeeds(Promise.allSettled(this.requests).then(async () => (await link)?.close()));
  }

  private connected(): Promise<McpLink> {
    const { id } = this.storedSecrets();
    if (id !== this.secretsId) this.retireLink();
    this.secretsId = id;
    if (this.link) return this.link;
    const forget = (): void => {
      if (this.link === connecting) this.link = undefined;
    };
    const connecting = this.open();
    connecting.then(
      ({ client }) => Object.assign(client, { onclose: forget }),
      () => setTimeout(forget, PAUSE_AFTER_FAILURE_MS).unref(),
    );
    this.link = connecting;
    return connecting;
  }

  private async open(): Promise<McpLink> {
    if (this.isClosed) throw new Error('It has been removed.');
    const link = new McpLink(this.target(), this.onToolsChanged);
    this.latest = link;
    try {
      await link.open();
      return link;
    } catch (cause) {
      const excerpt = this.masker('log')
        .hide(link.stderrTail)
        .slice(-MESSAGE_CHARS / 2)
        .trim();
      throw new Error(`${messageOf(cause)} ${excerpt}`.trim(), { cause });
    }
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
