export const KEEP_ALIVE_MS = 15_000;
export const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};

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
    this.write(`event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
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
    this.keepAlive = setInterval(() => this.write(': waiting\n\n'), KEEP_ALIVE_MS).unref();
    this.resolve?.(new Response(body, { headers: STREAM_HEADERS }));
  }

  private end(): void {
    clearInterval(this.keepAlive);
    if (!this.hasEnded) this.stream?.close();
    this.hasEnded = true;
  }
}
