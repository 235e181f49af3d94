import {
  Client,
  type JSONRPCMessage,
  type jsonSchemaValidator,
  ProtocolError,
  type Request,
  type RequestOptions,
  SdkHttpError,
  type StandardSchemaV1,
  type Tool,
} from '@modelcontextprotocol/client';
import { CAPABILITIES, type Capability, declareCapabilities } from '@/lib/domain/call/mcp-client';
import { isPlainResult } from '@/lib/domain/call/plain-result';
import type { SessionOwner } from '@/lib/domain/call/session-owner';
import type { McpAddress } from '@/lib/domain/skill/mcp-server';
import { succeeds, withTimeout } from '@/lib/util/async';
import { messageOf } from '@/lib/util/errors';
import manifest from '@/package.json';
import { HttpTransport } from './http-transport';
import { ReadThrottle, UnreadableAnswer } from './limits';
import { Relay } from './relay';
import { isMalformed } from './results';
import { StdioTransport } from './stdio';

/** `npx` and `uvx` may have to download the server first. */
export const CONNECT_MS = 60_000;
const END_MS = 1000;
const MAX_LIST_CHARS = 32 * 2 ** 20;

/** An address with its secrets filled in. */
export type McpTarget =
  | { command: string[]; env: NodeJS.ProcessEnv; cwd?: string }
  | { url: URL; headers: [string, string][]; fetch?: typeof fetch };

/** Whom a link speaks for. */
interface LinkRole {
  /** Set if it serves this owner alone. */
  owner?: SessionOwner;
  /** What a legacy server is told in the handshake. Later servers are told with each request. */
  capabilities?: readonly Capability[];
  passesRoots?: boolean;
}

/**
 * The gateway checks a result against the reviewed `returns`, within a time limit. The SDK's own check would report a
 * bad result, or a pattern that it cannot read, as a bad argument.
 */
const ACCEPT_ANY_RESULT: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** The SDK's extension for tasks would declare them with every request, and SkillOps takes one only where it must. */
class TaskClient extends Client {
  constructor(...options: ConstructorParameters<typeof Client>) {
    super(...options);
    this.acceptResultType('tools/call', 'task');
  }

  /** Skips a slow step of the SDK, which parses `undefined` for each request only to find the result's schema. */
  override request(request: Request, ...rest: unknown[]): Promise<never> {
    const isToolCall = request.method === 'tools/call' && rest.length === 1;
    return isToolCall
      ? this._requestWithSchema(request, this.toolResult, rest[0] as RequestOptions)
      : Reflect.apply(super.request, this, [request, ...rest]);
  }

  private readonly toolResult: StandardSchemaV1<unknown, never> = {
    '~standard': {
      version: 1,
      vendor: 'skillops',
      validate: (value) => {
        if (isPlainResult(value) && !value._meta) return { value: value as never };
        const checked = this._wireCodec().validateResult('tools/call', value);
        return checked.ok ? { value: checked.value as never } : { issues: [{ message: Object(checked).message }] };
      },
    },
  };
}

/** One connection to an MCP server, from its handshake until it is lost. It is never opened again. */
export class McpLink {
  client!: Client;
  relay!: Relay;
  /** Why SkillOps dropped the connection, if the server's output was the cause. */
  brokenBy?: Error;
  /** Its handshake has succeeded. */
  wasOpened = false;
  /** The server keeps a session for this link, and so may keep state in it. A program gives no sign of that. */
  hasSession = false;
  private transport?: HttpTransport | StdioTransport;
  private isClosed = false;
  private readonly throttle = new ReadThrottle();
  private malformedAt = 0;
  private listedChars = 0;
  private taskOnlyTools?: Promise<Set<string>>;

  constructor(
    private readonly target: McpTarget,
    private readonly onListChanged: (list: 'tools' | 'prompts' | 'resources') => void,
    private readonly role: LinkRole = {},
  ) {}

  /** What a program last wrote to stderr, not masked. */
  get stderrTail(): string {
    return this.transport instanceof StdioTransport ? this.transport.stderrTail : '';
  }

  /** Finds the transport and the era of the protocol that the server speaks. */
  async open(): Promise<void> {
    const { target, throttle, drop } = this;
    if ('command' in target) {
      const start = () => new StdioTransport(target.command, target.env, throttle, drop, target.cwd);
      // A legacy stdio server may exit on the first request of the current protocol, so the legacy one is tried first.
      return this.connect(start(), 'legacy').catch((error) =>
        error instanceof ProtocolError ? this.connect(start(), 'auto') : Promise.reject(error),
      );
    }
    const over = (kind: 'streamable' | 'sse') =>
      new HttpTransport(kind, target.url, target.headers, throttle, drop, target.fetch);
    try {
      await this.connect(over('streamable'), 'auto');
    } catch (error) {
      // The specification names these statuses as the sign of a server with only the older transport.
      if (!(error instanceof SdkHttpError && [400, 404, 405].includes(error.status))) throw error;
      await this.connect(over('sse'), 'legacy').catch((ofSse) => {
        const both = `Over the older SSE transport: ${messageOf(ofSse)}. Over Streamable HTTP (${error.status}): ${error.message}`;
        throw new Error(`It does not answer as an MCP server. ${both}`, { cause: ofSse });
      });
    }
  }

  async listTools(): Promise<Tool[]> {
    this.listedChars = 0;
    const options = { cacheMode: 'refresh', signal: AbortSignal.timeout(CONNECT_MS) } as const;
    const { tools } = await this.client.listTools(undefined, options).catch((error) => {
      throw this.brokenBy ?? error;
    });
    return tools;
  }

  get hasTasks(): boolean {
    return Boolean(this.client.getServerCapabilities()?.tasks?.requests?.tools?.call);
  }

  /** Only the server's list of tools says which need a task. It is read once for each link. */
  async needsTask(tool: string): Promise<boolean> {
    this.taskOnlyTools ??= this.listTools().then(
      (tools) => new Set(tools.flatMap(({ name, execution }) => (execution?.taskSupport === 'required' ? name : []))),
      () => {
        this.taskOnlyTools = undefined;
        return new Set();
      },
    );
    return (await this.taskOnlyTools).has(tool);
  }

  /** A sentence that may explain why a request, sent at this `performance.now()`, got no answer. */
  troubleSince(began: number): string {
    if (this.throttle.slowedUntil > began) return ' It is flooding SkillOps with other output.';
    return this.malformedAt > began ? ' It sent a message that is not valid MCP.' : '';
  }

  /** Tells the server that the session is over, gives it a moment to clean up, and closes the link. */
  async end(): Promise<void> {
    if (this.wasOpened && !this.isClosed && this.transport)
      await withTimeout(END_MS, succeeds(this.transport.endSession()));
    await this.close();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.transport?.close();
  }

  private readonly drop = (error: Error): void => {
    this.brokenBy ??= error;
    void this.close();
  };

  private async connect(transport: HttpTransport | StdioTransport, mode: 'legacy' | 'auto'): Promise<void> {
    if (this.isClosed) throw this.brokenBy ?? new Error('It has been removed.');
    const began = performance.now();
    this.transport = transport;
    const { owner, capabilities = [], passesRoots = false } = this.role;
    this.client = new TaskClient(
      { name: 'skillops', version: manifest.version },
      {
        capabilities: declareCapabilities(capabilities.filter((one) => one !== 'roots' || passesRoots)),
        versionNegotiation: { mode },
        jsonSchemaValidator: ACCEPT_ANY_RESULT,
        listChanged: {
          tools: { autoRefresh: false, onChanged: () => this.onListChanged('tools') },
          prompts: { autoRefresh: false, onChanged: () => this.onListChanged('prompts') },
          resources: { autoRefresh: false, onChanged: () => this.onListChanged('resources') },
        },
      },
    );
    const relay = new Relay(this.client, owner, passesRoots);
    this.relay = relay;
    if (transport instanceof HttpTransport) transport.relay = relay;
    this.client.onerror = (error) => {
      if (isMalformed(error)) this.malformedAt = performance.now();
    };
    try {
      // The SDK's own limit does not cover an SSE stream that never names its endpoint.
      const connected = this.client.connect(transport, { timeout: CONNECT_MS }).then(() => true);
      if (!(await withTimeout(CONNECT_MS, connected)))
        throw new Error(`It did not connect in ${CONNECT_MS / 1000} s.${this.troubleSince(began)}`);
    } catch (error) {
      await transport.close();
      throw this.brokenBy ?? (isMalformed(error) ? new Error('Its answer is not valid MCP.') : error);
    }
    this.wasOpened = true;
    this.hasSession = transport instanceof HttpTransport && transport.hasSession;
    const deliver = transport.onmessage;
    transport.onmessage = (message) => {
      this.countPage(message);
      if ('method' in message && message.method === 'notifications/tools/list_changed') this.taskOnlyTools = undefined;
      if (!relay.take(message)) deliver?.(message);
    };
  }

  /** The SDK holds all pages of a list in memory. */
  private countPage(message: JSONRPCMessage): void {
    if (!('result' in message) || !message.result.tools || message.result.nextCursor === undefined) return;
    this.listedChars += JSON.stringify(message).length;
    if (this.listedChars > MAX_LIST_CHARS)
      this.drop(new UnreadableAnswer(`The MCP server's list of tools is over ${MAX_LIST_CHARS / 2 ** 20} MB.`));
  }
}

/**
 * A link that callers share declares nothing, because they differ in what they can answer. One that only lists the tools
 * declares all that SkillOps can pass on, because a server may list a tool only for a client that could use it.
 */
export function roleOf({ command, sessions, pass_roots }: McpAddress, owner?: SessionOwner): LinkRole {
  const mayBeShared = sessions ? sessions === 'shared' : Boolean(command);
  return { owner, capabilities: owner ? owner.capabilities : mayBeShared ? [] : CAPABILITIES, passesRoots: pass_roots };
}
