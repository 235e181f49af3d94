import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { unmarkArguments } from '@/lib/util/long-integers';
import { DirectPost, FETCH_HEADERS, poolOfFetch } from './direct-post';
import { readMessage } from './exact-integers';
import type { ReadThrottle } from './limits';

/** The SDK, or `fetch`, would drop or merge these, or encode such a value. */
const SPECIAL_NAME = /^(authorization|dpop|accept|host|range|sec-fetch-mode|content-.*|mcp-(?!param-).*)$/i;
const PLAIN_VALUE = /^(?!=\?)[!-~]([ -~]*[!-~])?$/;
const ONE_EVENT = /^(?:event: ?message\r?\n|id:.*\r?\n)*data:(.*)\r?\n\r?\n$/;

/** Sends `tools/call` over Streamable HTTP as the SDK's transport would, and reads the usual answer. */
export class DirectCalls {
  private readonly open = new Map<RequestId, DirectPost>();
  /** Absent if the server's own headers need the SDK. */
  private readonly headers?: Record<string, string>;

  constructor(
    private readonly url: URL,
    given: [string, string][],
    private readonly throttle: ReadThrottle,
    private readonly session: { sessionId?: string; protocolVersion?: string },
  ) {
    const json = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
    if (
      given.every(
        ([name, value]) => (!SPECIAL_NAME.test(name) || /^authorization$/i.test(name)) && PLAIN_VALUE.test(value),
      )
    )
      this.headers = { ...FETCH_HEADERS, ...Object.fromEntries(new Headers(given)), ...json };
  }

  /** Sends nothing, and gives nothing, for a request that needs the SDK. */
  post(message: JSONRPCRequest, options: TransportSendOptions): DirectPost | undefined {
    const pool = poolOfFetch();
    const headers = message.method === 'tools/call' && this.headersOf(message, options);
    if (!pool || !headers) return undefined;
    const post = new DirectPost(pool, this.url, headers, unmarkArguments(JSON.stringify(message)));
    this.open.set(message.id, post);
    options.requestSignal?.addEventListener('abort', () => post.abort());
    return post;
  }

  /** Gives nothing if the response holds anything but the request's answer. The SDK must then read it. */
  async answerTo(id: RequestId, post: DirectPost): Promise<JSONRPCMessage | undefined> {
    try {
      const body = await post.answer;
      const json = post.isEventStream ? ONE_EVENT.exec(body ?? '')?.[1] : body;
      const message = json ? messageIn(json) : undefined;
      if (!json || !message || 'method' in message || message.id !== id) return undefined;
      this.throttle.pauseAfter(post.isEventStream ? 1 : 0, json.length);
      return message;
    } finally {
      this.open.delete(id);
    }
  }

  abort(id: RequestId): void {
    this.open.get(id)?.abort();
  }

  abortAll(): void {
    for (const post of this.open.values()) post.abort();
  }

  private headersOf({ method, params }: JSONRPCRequest, options: TransportSendOptions) {
    if (!this.headers) return undefined;
    const headers: Record<string, string> = Object.assign({}, this.headers);
    const { sessionId, protocolVersion } = this.session;
    if (sessionId) headers['mcp-session-id'] = sessionId;
    if (protocolVersion) headers['mcp-protocol-version'] = protocolVersion;
    const claimed = params?._meta?.[PROTOCOL_VERSION_META_KEY];
    if (typeof claimed === 'string') {
      const name = String(params?.name);
      if (!PLAIN_VALUE.test(name)) return undefined;
      Object.assign(headers, { 'mcp-protocol-version': claimed, 'mcp-method': method, 'mcp-name': name });
    }
    for (const [name, value] of Object.entries(options.headers ?? {})) {
      if (SPECIAL_NAME.test(name) || !PLAIN_VALUE.test(value)) return undefined;
      headers[name.toLowerCase()] = value;
    }
    return headers;
  }
}

function messageIn(json: string): JSONRPCMessage | undefined {
  try {
    return readMessage(json);
  } catch {
    return undefined;
  }
}
