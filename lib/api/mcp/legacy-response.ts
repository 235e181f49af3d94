// The responses to legacy clients that are, or may become, event streams.

import type { ServerResponse } from 'node:http';
import type { ServerEvent, ServerEventBus } from '@modelcontextprotocol/server';

const KEEP_ALIVE = ': waiting\n\n';
const KEEP_ALIVE_MS = 15_000;
/** A client that does not read its notifications loses those beyond this number. */
const MAX_UNREAD = 128;
const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};

const eventOf = (message: object): string =>
  `event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;

const notificationOf = (event: ServerEvent): object =>
  event.kind === 'resource_updated'
    ? { method: 'notifications/resources/updated', params: { uri: event.uri } }
    : { method: `notifications/${event.kind.replace('_', '/')}` };

/** The response to a legacy GET. The SDK serves this stream only within a session that it stores. */
export function notificationStream(outgoing: ServerResponse, bus: ServerEventBus): Response {
  function start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    const send = (text: string): void => {
      if ((controller.desiredSize ?? 0) > 0) controller.enqueue(Buffer.from(text));
    };
    const timer = setInterval(() => send(KEEP_ALIVE), KEEP_ALIVE_MS);
    const unsubscribe = bus.subscribe((event) => send(eventOf(notificationOf(event))));
    outgoing.once('close', () => {
      clearInterval(timer);
      unsubscribe();
    });
    send(KEEP_ALIVE);
  }
  return new Response(new ReadableStream({ start }, { highWaterMark: MAX_UNREAD }), { headers: STREAM_HEADERS });
}

/**
 * The response to a legacy POST. It is plain JSON, unless something must be sent before the result: then it becomes an
 * event stream. The SDK's transport has to choose before the request runs.
 */
export class LegacyResponse {
  private resolve?: (response: Response) => void;
  private stream?: ReadableStreamDefaultController<Uint8Array>;
  private keepAlive?: NodeJS.Timeout;
  private hasEnded = false;

  constructor(private readonly isBatch: boolean) {}

  /** `answer` gives the SDK's response, in JSON. */
  around(answer: () => Promise<Response>): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.resolve = resolve;
      answer().then(
        (response) => {
          if (this.stream) return void this.finish(response);
          this.hasEnded = true;
          resolve(response);
        },
        (error) => (this.stream ? this.end() : reject(error)),
      );
    });
  }

  send(message: object): void {
    this.write(eventOf(message));
  }

  /** A cancelled request gets no result. */
  withhold(): void {
    if (this.isBatch) return;
    this.write(': cancelled\n\n');
    this.end();
  }

  private async finish(response: Response): Promise<void> {
    for (const message of [await response.json()].flat()) this.send(message);
    this.end();
  }

  private write(text: string): void {
    if (this.hasEnded) return;
    if (!this.stream) this.open();
    this.stream?.enqueue(Buffer.from(text));
  }

  private open(): void {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.stream = controller;
      },
      cancel: () => {
        this.hasEnded = true;
        clearInterval(this.keepAlive);
      },
    });
    this.keepAlive = setInterval(() => this.write(KEEP_ALIVE), KEEP_ALIVE_MS).unref();
    this.resolve?.(new Response(body, { headers: STREAM_HEADERS }));
  }

  private end(): void {
    clearInterval(this.keepAlive);
    if (!this.hasEnded) this.stream?.close();
    this.hasEnded = true;
  }
}
