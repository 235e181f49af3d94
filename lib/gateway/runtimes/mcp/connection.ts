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
import type { McpAddress } from '@/lib/domain/skill/mcp-server';
import { CONTEXT_PLACEHOLDERS, PLACEHOLDER, placeholdersIn, readsContext } from '@/lib/domain/skill/remote';
import { runnerEnvironment } from '@/lib/gateway/runtimes/process';
import { declareSecrets, maskerFor } from '@/lib/platform/secrets';
import { withTimeout } from '@/lib/util/async';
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

/** One MCP server. It is connected when first needed, and again whenever the connection has been lost. */
export class McpConnection {
  private client?: Promise<Client>;
  private transport?: StdioTransport | StreamableHTTPClientTransport;
  private isClosed = false;
  private readonly secrets: string[];
  /** The headers that read a call's context. Only `tools/call` sends them. */
  private readonly callHeaders: [name: string, template: string][];

  constructor(
    readonly address: McpAddress,
    private readonly skillEnv: string[],
    private readonly onToolsChanged: () => void = () => {},
  ) {
    const named = placeholdersIn([address.url ?? '', address.headers]);
    this.secrets = [...address.secrets, ...named.filter((name) => !CONTEXT_PLACEHOLDERS.includes(name))];
    this.callHeaders = Object.entries(address.headers).filter(([, template]) => readsContext(template));
    declareSecrets(this.secrets);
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
          headers: this.headersFor(request),
        }),
      );
      const masked = this.masker('result').hide(result);
      return { ...resultOf(masked, this.masker('log')), warnings: masked === result ? [] : [SECRET_IN_RESULT] };
    } catch (error) {
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
        return failure('timeout', `The MCP server gave no answer in ${timeoutMs} ms.`);
      const wasRefused = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status < 500);
      return failure('threw', describeError(error, this.masker('log')), {
        reason: wasRefused ? undefined : (systemCodeOf(error) ?? 'ECONNRESET'),
      });
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.transport?.close();
  }

  private headersFor(request: RunRequest): Record<string, string> | undefined {
    if (!this.callHeaders.length) return undefined;
    const [context, secrets] = [contextValues(request), readSecretValues(this.secrets)];
    const fill = (template: string): string =>
      template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? inHeader(context[name]));
    return Object.fromEntries(this.callHeaders.map(([name, template]) => [name, fill(template)]));
  }

  private masker(use: 'result' | 'log'): Masker {
    return maskerFor([{ secrets: this.secrets, remote: this.address }], this.skillEnv, use);
  }

  /** A server that has forgotten our session ran nothing, so the request is sent again on a new one. */
  private async withClient<Result>(use: (client: Client) => Promise<Result>, mayRetry = true): Promise<Result> {
    const connecting = this.connected();
    const client = await connecting;
    try {
      return await use(client);
    } catch (error) {
      if (!mayRetry || !(error instanceof SdkHttpError) || ![400, 404].includes(error.status)) throw error;
      if (this.client === connecting) this.client = undefined;
      // Closing now would fail its other requests before they get the same error and reconnect.
      setTimeout(() => void client.close(), CONNECT_MS).unref();
      return this.withClient(use, false);
    }
  }

  private connected(): Promise<Client> {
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
    const secrets = readSecretValues(this.secrets);
    const fill = (template: string): string => template.replace(PLACEHOLDER, (_, name) => secrets[name] ?? '');
    const requestInit = {
      headers: Object.entries(headers)
        .filter(([, value]) => !readsContext(value))
        .map(([name, value]): [string, string] => [name, fill(value)]),
    };
    const transport = command
      ? new StdioTransport(command, runnerEnvironment(this.secrets, this.skillEnv))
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
