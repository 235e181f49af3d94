import {
  type JSONRPCMessage,
  type RequestId,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { unmarkArguments } from '@/lib/util/long-integers';
import { boundedBody } from './bounded-body';
import { DirectCalls } from './direct-calls';
import type { DirectPost } from './direct-post';
import type { ReadThrottle } from './limits';
import type { Relay } from './relay';
import { takingMessages } from './stream-messages';

/** How long a server gets to accept a notification or a reply. */
const ACCEPT_MS = 60_000;
/** How long a server gets to end a stream after its answer. */
const GRACE_MS = 5000;
/** Each reply to a server's own request, such as `ping`, is a POST. Replies beyond this many at once are not sent. */
const MAX_OPEN_REPLIES = 16;
/** What sending such a reply costs, in lines read. */
const REPLY_COST = 20;
/** A server can ask for a delay of 0, and end each stream at once. */
const MIN_RECONNECT_MS = 250;
/** The requests that are made for a caller, or that can take long. */
const FOLLOWED = /^(tools|tasks|prompts|resources|completion)\//;

/** A request of ours that has not been answered. */
interface PendingRequest {
  options: TransportSendOptions;
  /** Drops its HTTP request, and any stream that resumes it. */
  controller: AbortController;
  /** Its answer comes on an event stream of its own, which may stay open afterwards. */
  hasStream?: boolean;
  /** It has been sent already, and the SDK is only to read the response. */
  posted?: DirectPost;
  /** Ends the request with an error, or without one when it has been answered. */
  end(error?: unknown): void;
}

/**
 * The SDK's Streamable HTTP transport, or its older SSE one, with the limits that they lack: a message has a largest
 * size, a flood is slowed, and a request whose stream breaks fails at once and leaves no connection open.
 */
export class HttpTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** It gets the messages that come on a request's own stream. */
  relay?: Relay;
  readonly hasPerRequestStream: boolean;
  private readonly inner: Transport;
  private readonly direct?: DirectCalls;
  private readonly requests = new Map<RequestId, PendingRequest>();
  private openReplies = 0;
  /** Why the older transport's stream was not opened. The SDK keeps only the text of this. */
  private streamError?: unknown;

  constructor(
    kind: 'streamable' | 'sse',
    url: URL,
    headers: [string, string][],
    private readonly throttle: ReadThrottle,
    /** Called when the connection cannot be used any more. It must close this transport. */
    private readonly onBroken: (error: Error) => void,
    /** Sends each request. For a server that needs OAuth, it adds the token. */
    private readonly request = fetch,
  ) {
    const options = { requestInit: { headers }, fetch: this.fetch };
    this.hasPerRequestStream = kind === 'streamable';
    this.inner = this.hasPerRequestStream
      ? new StreamableHTTPClientTransport(url, {
          ...options,
          reconnectionScheduler(reconnect, delayMs) {
            const timer = setTimeout(reconnect, Math.max(delayMs, MIN_RECONNECT_MS));
            return () => clearTimeout(timer);
          },
        })
      : new SSEClientTransport(url, options);
    if (this.inner instanceof StreamableHTTPClientTransport && request === fetch)
      this.direct = new DirectCalls(url, headers, throttle, this.inner);
    this.inner.onclose = () => {
      this.direct?.abortAll();
      for (const { controller } of this.requests.values()) controller.abort();
      this.onclose?.();
    };
    this.inner.onerror = (error) => {
      this.onerror?.(error);
      // The SDK would open a new stream, whose session has not been initialized.
      if (error instanceof SseError) void this.close();
    };
    this.inner.onmessage = (message: JSONRPCMessage) => {
      if (!('method' in message)) this.requests.get(message.id ?? '')?.end();
      this.onmessage?.(message);
    };
  }

  get sessionId(): string | undefined {
    return this.inner.sessionId;
  }

  /** The older transport always has a session, which lasts as long as its stream. */
  get hasSession(): boolean {
    return !this.hasPerRequestStream || this.sessionId !== undefined;
  }

  async endSession(): Promise<void> {
    if (this.inner instanceof StreamableHTTPClientTransport) await this.inner.terminateSession();
  }

  setProtocolVersion(version: string): void {
    this.inner.setProtocolVersion?.(version);
  }

  start(): Promise<void> {
    return this.inner.start().catch((error) => Promise.reject(this.streamError ?? error));
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  async send(message: JSONRPCMessage, options: TransportSendOptions = {}): Promise<void> {
    if (!('method' in message)) return this.sendReply(message);
    this.throttle.noteRequest();
    if ('id' in message && FOLLOWED.test(message.method)) {
      const posted = this.direct?.post(message, options);
      const answer = posted && (await this.direct?.answerTo(message.id, posted));
      if (answer) return this.onmessage?.(answer);
      return posted?.isAborted ? undefined : this.sendRequest(message, options, posted);
    }
    if (message.method === 'notifications/cancelled') {
      const id = message.params?.requestId as RequestId;
      this.direct?.abort(id);
      this.requests.get(id)?.controller.abort();
    }
    return this.inner.send(message, options);
  }

  private async sendReply(message: JSONRPCMessage): Promise<void> {
    if (this.openReplies >= MAX_OPEN_REPLIES) return;
    this.openReplies++;
    this.throttle.pauseAfter(REPLY_COST, 0);
    await this.inner.send(message).finally(() => this.openReplies--);
  }

  /** Stays pending until the answer has come, because the SDK fails a request only if its `send` rejects. */
  private sendRequest(
    message: JSONRPCMessage & { id: RequestId },
    options: TransportSendOptions,
    posted?: DirectPost,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      const controller = new AbortController();
      let grace: NodeJS.Timeout | undefined;
      const end = (error?: unknown): void => {
        if (!this.requests.delete(message.id)) return;
        if (error) reject(error);
        else resolve();
        // Dropping a stream that is about to end would also drop a connection that can be used again.
        const timer = setTimeout(() => controller.abort(null), error ? 0 : GRACE_MS).unref();
        if (!error) grace = timer;
      };
      options.requestSignal?.addEventListener('abort', () => controller.abort());
      controller.signal.addEventListener('abort', () => {
        posted?.abort();
        end();
      });
      const onRequestStreamEnd = (): void => {
        // Aborting is costly, and nothing is left to drop.
        clearTimeout(grace);
        if (!this.requests.has(message.id)) return;
        end(Object.assign(new Error('The MCP server ended its stream with no valid answer.'), { code: 'ECONNRESET' }));
      };
      const request: PendingRequest = {
        options: { ...options, requestSignal: undefined, onRequestStreamEnd },
        controller,
        posted,
        end,
      };
      this.requests.set(message.id, request);
      this.inner.send(message, request.options).then(() => request.hasStream || clearTimeout(grace), end);
    });
  }

  private readonly fetch = async (url: string | URL, init: RequestInit = {}): Promise<Response> => {
    const sent = typeof init.body === 'string' ? JSON.parse(init.body) : undefined;
    const isRequest = sent?.method !== undefined && sent.id !== undefined;
    const request = isRequest ? this.requests.get(sent.id) : undefined;
    const isSsePost = sent && !this.hasPerRequestStream;
    const headers = new Headers(init.headers);
    // The SSE transport ignores a request's own headers.
    if (isSsePost) for (const [name, value] of Object.entries(request?.options.headers ?? {})) headers.set(name, value);
    // With this signal, the SDK does not resume a stream that was dropped on purpose. Given any earlier, it would be joined
    // to the transport's own signal, and Node 20 keeps some memory for each such join.
    if (request) request.options.requestSignal = request.controller.signal;
    const signal = sent && !isRequest ? AbortSignal.timeout(ACCEPT_MS) : (request?.controller.signal ?? init.signal);

    const posted = request?.posted?.toResponse();
    // After a redirect, the SDK sends the request again.
    if (request) request.posted = undefined;
    const response =
      posted ??
      (await this.request(url, {
        ...init,
        headers,
        signal,
        body: sent && unmarkArguments(String(init.body)),
      }).catch((error) => {
        if (!sent) this.streamError = error;
        throw error;
      }));
    const { status, body } = response;
    if (!sent && (status === 401 || status === 403))
      this.streamError = new SdkHttpError(SdkErrorCode.SendFailed, `It answered ${status}.`, { status });
    if (!body) return response;
    // The SDK reads every other body whole, whatever type it claims.
    const isStream =
      status === 200 &&
      /^text\/event-stream\s*(;|$)/i.test(response.headers.get('content-type') ?? '') &&
      (!sent || (isRequest && !isSsePost));
    const onTooLarge = request?.end ?? (this.hasPerRequestStream ? () => {} : this.onBroken);
    if (request) request.hasStream = isStream;
    const { relay } = this;
    const token = sent?.params?._meta?.progressToken;
    const filter = isStream && relay?.listensTo(token) ? takingMessages((one) => relay.take(one, token)) : undefined;
    const bounded = new Response(boundedBody(body, isStream, this.throttle, onTooLarge, filter), response);
    // The SSE transport's own error has no status.
    if (isSsePost && status >= 400) throw new SdkHttpError(SdkErrorCode.SendFailed, await bounded.text(), { status });
    return bounded;
  };
}
