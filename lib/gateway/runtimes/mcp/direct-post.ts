// `fetch` takes several times as long as the exchange itself, for its streams, signals and header objects. This sends a
// POST through the connection pool beneath it, and builds those only for an answer that is not short and whole.

import { PassThrough, pipeline, Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';

const MAX_WHOLE_BYTES = 2 ** 18;
const TYPE = /^(?:application\/json|(text\/event-stream))\s*(?:;|$)/i;
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);
/** What `fetch` adds to a request. A firewall may refuse one without them. Servers disagree on what `deflate` is. */
export const FETCH_HEADERS = {
  'accept-language': '*',
  'sec-fetch-mode': 'cors',
  'user-agent': 'node',
  'accept-encoding': 'gzip',
};

interface Dispatcher {
  dispatch(request: object, handler: DirectPost): void;
}

/** Every copy of undici, Node's own included, keeps its pool under this name. It is there once `fetch` has been used. */
export const poolOfFetch = (): Dispatcher | undefined =>
  Reflect.get(globalThis, Symbol.for('undici.globalDispatcher.1'));

/** One POST. The methods that begin with `on` are undici's `DispatchHandlers`. */
export class DirectPost {
  /** The body, if it came whole and at once with the status 200. Otherwise use `toResponse`. It fails as `fetch` does. */
  readonly answer: Promise<string | undefined>;
  isEventStream = false;
  isAborted = false;
  private resolve!: (body?: string) => void;
  private reject!: (error: Error) => void;
  private head?: { status: number; statusText: string; headers: [string, string][]; resume(): void };
  private encoding = '';
  private chunks: Buffer[] = [];
  private bytes = 0;
  private hasEnded = false;
  private error?: Error;
  private stream?: Readable;
  private stop?: () => void;

  constructor(pool: Dispatcher, { origin, pathname, search }: URL, headers: Record<string, string>, body: string) {
    this.answer = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    pool.dispatch({ origin, path: pathname + search, method: 'POST', headers, body }, this);
  }

  abort(): void {
    this.isAborted = true;
    if (!this.hasEnded) this.stop?.();
  }

  /** The answer as `fetch` would have given it, with what has been read and what is still to come. */
  toResponse(): Response {
    const { status = 0, statusText, headers, resume } = this.head ?? {};
    if ([204, 205, 304].includes(status)) return new Response(null, { status, statusText, headers });
    const stream = new Readable({ read: () => this.hasEnded || resume?.() }).once('close', () => this.abort());
    this.stream = stream;
    for (const chunk of this.chunks.splice(0)) stream.push(chunk);
    if (this.error) stream.destroy(this.error);
    else if (this.hasEnded) stream.push(null);
    const decoded = pipeline(stream, DECODERS.get(this.encoding)?.() ?? new PassThrough(), () => {});
    // `Readable.toWeb` can throw out of turn when its reader cancels.
    const chunks = decoded[Symbol.asyncIterator]();
    const body = new ReadableStream({
      async pull(output) {
        const { done, value } = await chunks
          .next()
          .catch((cause) => Promise.reject(new TypeError('terminated', { cause })));
        if (done) output.close();
        else output.enqueue(value);
      },
      cancel: () => void decoded.destroy(),
    });
    return new Response(body, { status, statusText, headers });
  }

  onConnect(stop: () => void): void {
    this.stop = stop;
    if (this.isAborted) stop();
  }

  onHeaders(status: number, raw: Buffer[], resume: () => void, statusText: string): boolean {
    if (status < 200) return true;
    const headers: [string, string][] = [];
    for (let at = 0; at < raw.length; at += 2)
      headers.push([String(raw[at]).toLowerCase(), raw[at + 1]?.toString('latin1') ?? '']);
    const header = (wanted: string): string => headers.find(([name]) => name === wanted)?.[1] ?? '';
    const type = TYPE.exec(header('content-type'));
    this.head = { status, statusText, headers, resume };
    this.encoding = header('content-encoding').trim().toLowerCase();
    this.isEventStream = Boolean(type?.[1]);
    if (status !== 200 || !type || this.encoding) this.resolve();
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.stream) return this.stream.push(chunk);
    // A stream that goes on after its first piece may hold progress or a question, which must not wait.
    if (this.isEventStream && !this.chunks.length) setImmediate(this.resolve);
    this.chunks.push(chunk);
    this.bytes += chunk.length;
    if (this.bytes > MAX_WHOLE_BYTES) this.resolve();
    return true;
  }

  onComplete(): void {
    this.hasEnded = true;
    if (this.stream) this.stream.push(null);
    else this.resolve(Buffer.concat(this.chunks).toString());
  }

  onError(cause: Error): void {
    this.hasEnded = true;
    this.error = cause;
    if (this.stream) this.stream.destroy(this.error);
    else if (this.head) this.resolve();
    else this.reject(new TypeError('fetch failed', { cause }));
  }
}
