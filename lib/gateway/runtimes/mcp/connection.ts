import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
} from '@modelcontextprotocol/client';
import { type Masker, SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import { type McpAddress, secretsOfServer } from '@/lib/domain/skill/mcp-server';
import { PLACEHOLDER, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import { declareSecrets, maskerFor } from '@/lib/platform/secrets';
import { type GrantedSecrets, type SecretHolder, storedSecrets } from '@/lib/platform/stored-secrets';
import { succeeds, withTimeout } from '@/lib/util/async';
import manifest from '@/package.json';
import type { RunRequest, RunResult } from '../handler-protocol';
import {
  describeError,
  failure,
  MAX_RESULT_BYTES,
  MESSAGE_CHARS,
  readSecretValues,
  success,
  systemCodeOf,
  tooLarge,
} from '../remote-results';
import { contextValues, inHeader } from '../templates';
import { StdioTransport } from './stdio';

/** `npx` and `uvx` may have to download the server first. */
const CONNECT_MS = 60_000;
const PAUSE_AFTER_FAILURE_MS = 1000;

function resultOf({ content = [], structuredContent, isError }: CallToolResult, masker: Masker): RunResult {
  const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []));
  if (isError)
    return failure('threw', masker.text(texts.join('\n')).slice(0, MESSAGE_CHARS) || 'The tool failed.', {
      reason: 'TOOL_ERROR',
    });
  const data = texts.length < content.length ? { content } : (structuredContent ?? texts.join('\n'));
  return JSON.stringify(data).length > MAX_RESULT_BYTES ? tooLarge() : success(data);
}

/** One MCP server. It is connected when first needed, and again whenever the connection is lost or its secrets change. */
export class McpConnection {
  private client?: Promise<Client>;
  private transport?: StdioTransport | StreamableHTTPClientTransport;
  private isClosed = false;
  private readonly holder: SecretHolder;
  /** The id of the stored secrets that `client` was opened with. */
  private secretsId = '';
  private readonly requests = new Set<Promise<unknown>>();
  /** The headers that read a call's context. Only `tools/call` sends them. */
  private readonly callHeaders: [name: string, template: string][];

  constructor(
    readonly address: McpAddress,
    private readonly skillEnv: string[],
    /** Whose secrets it gets: those of the team that this server has at the time, or of a team that is named. */
    owner: { server: string } | { team: string | null },
    private readonly onToolsChanged: () => void = () => {},
  ) {
    this.holder = { ...owner, secrets: secretsOfServer(address), remote: address };
    this.callHeaders = Object.entries(address.headers).filter(([, template]) => readsContext(template));
    declareSecrets(this.holder.secrets);
  }

  /** The error that it throws is masked, so it can be shown. */
  async listTools(): Promise<Tool[]> {
    try {
      const { tools } = await this.withClient((client) => client.listTools(undefined, { cacheMode: 'refresh' }));
      return this.masker('result').hide(tools);
    } catch (error) {
      throw new Error(describeError(error, this.masker('log')));
    }
  }

  async callTool(name: string, request: RunRequest, timeoutMs: number): Promise<RunResult> {
    const { input, idempotencyKey, traceId } = request;
    const deadline = performance.now() + timeoutMs;
    try {
      if (!(await withTimeout(timeoutMs, this.connected()))) throw new Error(`It did not connect in ${timeoutMs} ms.`);
    } catch (error) {
      const message = `The MCP server cannot be reached: ${describeError(error, this.masker('log'))}`;
      return failure('threw', message, { reason: 'NETWORK_UNAVAILABLE', started: false });
    }
    const params = {
      name,
      arguments: input,
      _meta: { trace_id: traceId, idempotency_key: idempotencyKey ?? undefined },
    };
    try {
      const result = await this.withClient((client) =>
        client.callTool(params, {
          timeout: Math.max(1, deadline - performance.now()),
          headers: request.forwarded ? { ...request.forwarded, ...this.headersFor(request) } : this.headersFor(request),
        }),
      );
      const masked = this.masker('result').hide(result);
      return { ...resultOf(masked, this.masker('log')), warnings: masked === result ? [] : [SECRET_IN_RESULT] };
    } catch (error) {
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
        return failure('timeout', `The MCP server gave no answer in ${timeoutMs} ms.`);
      const wasRefused = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status < 500);
      const refusedUser = request.forwarded && error instanceof SdkHttpError && [401, 403].includes(error.status);
      const refusal = refusedUser ? `HTTP_${error.status}` : undefined;
      return failure('threw', describeError(error, this.masker('log')), {
        reason: wasRefused ? refusal : (systemCodeOf(error) ?? 'ECONNRESET'),
      });
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.transport?.close();
  }

  private headersFor(request: RunRequest): Record<string, string> | undefined {
    if (!this.callHeaders.length) return undefined;
    const [context, secrets] = [contextValues(request), readSecretValues(this.holder)];
    const fill = (template: string): string =>
      template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? inHeader(context[name]));
    return Object.fromEntries(this.callHeaders.map(([name, template]) => [name, fill(template)]));
  }

  /** A program also gets the names in `SKILLOPS_SKILL_ENV`. */
  private storedSecrets(): GrantedSecrets {
    return storedSecrets.grantedTo(this.holder, this.address.command ? this.skillEnv : []);
  }

  private masker(use: 'result' | 'log'): Masker {
    return maskerFor([this.holder], this.skillEnv, use);
  }

  /** A server that has forgotten our session ran nothing, so the request is sent again on a new one. */
  private async withClient<Result>(use: (client: Client) => Promise<Result>, mayRetry = true): Promise<Result> {
    const connecting = this.connected();
    const request = connecting.then(use);
    const forget = (): boolean => this.requests.delete(request);
    this.requests.add(request);
    request.then(forget, forget);
    const client = await connecting;
    try {
      return await request;
    } catch (error) {
      if (!mayRetry || !(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) throw error;
      if (this.client === connecting) this.client = undefined;
      // Closing now would fail its other requests before they get the same error and reconnect.
      setTimeout(() => void client.close(), CONNECT_MS).unref();
      return this.withClient(use, false);
    }
  }

  /** The requests that have begun finish on the old connection, which is then closed. */
  private retireClient(): void {
    const { client } = this;
    this.client = undefined;
    void succeeds(Promise.allSettled(this.requests).then(async () => (await client)?.close()));
  }

  private connected(): Promise<Client> {
    const { id } = this.storedSecrets();
    if (id !== this.secretsId) this.retireClient();
    this.secretsId = id;
    if (this.client) return this.client;
    const forget = (): void => {
      if (this.client === connecting) this.client = undefined;
    };
    // A legacy stdio server may exit on the first request of the current protocol, so the legacy one is tried first.
    const connecting = this.address.command
      ? this.open('legacy').catch((error) =>
          error.cause instanceof ProtocolError ? this.open('auto') : Promise.reject(error),
        )
      : this.open('auto');
    connecting.then(
      (client) => Object.assign(client, { onclose: forget }),
      () => setTimeout(forget, PAUSE_AFTER_FAILURE_MS).unref(),
    );
    this.client = connecting;
    return connecting;
  }

  private async open(mode: 'legacy' | 'auto'): Promise<Client> {
    if (this.isClosed) throw new Error('It has been removed.');
    const { url = '', headers, command } = this.address;
    const { values, error } = this.storedSecrets();
    if (error) throw new Error(error);
    const secrets = readSecretValues(this.holder);
    const fill = (template: string): string => template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? '');
    const requestInit = {
      headers: Object.entries(headers)
        .filter(([, value]) => !readsContext(value))
        .map(([name, value]): [string, string] => [name, fill(value)]),
    };
    const transport = command
      ? new StdioTransport(command, { ...runnerEnvironment(this.holder.secrets, this.skillEnv), ...values })
      : new StreamableHTTPClientTransport(new URL(fill(url)), { requestInit });
    const client = new Client(
      { name: 'skillops', version: manifest.version },
      { versionNegotiation: { mode }, listChanged: { tools: { autoRefresh: false, onChanged: this.onToolsChanged } } },
    );
    this.transport = transport;
    try {
      await client.connect(transport, { timeout: CONNECT_MS });
      return client;
    } catch (cause) {
      await transport.close();
      const stderr = transport instanceof StdioTransport ? this.masker('log').hide(transport.stderrTail) : '';
      const excerpt = stderr.slice(-MESSAGE_CHARS / 2).trim();
      throw new Error(`${(cause as Error).message} ${excerpt}`.trim(), { cause });
    }
  }
}
