// What a runner and the pool say to each other: one JSON object a line, on a descriptor that no handler prints to.
// `python/skillops_runner` uses the same protocol.
import type { Socket } from 'node:net';
import type { Handler } from '@/lib/domain/skill/definition';
import type { ChildResult, RunFailure, RunRequest } from '@/lib/gateway/runtimes/handler-protocol';
import type { JsonObject } from '@/lib/util/json';

export const CHANNEL_FD = 3;

/** The same as `LARGE_BYTES`, whose module a runner does not load. */
export const LARGE_LINE_CHARS = 2 ** 18;

export const LIMITS = {
  result_bytes: 4 * 2 ** 20,
  result_depth: 100,
  warnings: 20,
  printed_chars: 16_384,
  message_chars: 4000,
  progress_per_second: 50,
};

export type HandlerFault = Omit<RunFailure, 'started'>;

export interface LoadMessage {
  type: 'load';
  root: string;
  /** The file to import: compiled JavaScript, or Python source. */
  file: string;
  handler: Handler;
  /** The declared parameters, which tell Python's `run(order_id)` from `run(params)`. */
  parameters: string[];
  data_dir: string;
  /** The resident size at which the runner is stopped. */
  memory_bytes: number;
  limits: typeof LIMITS;
}

export interface CallMessage {
  type: 'call';
  id: number;
  mode: Exclude<RunRequest['mode'], 'import'>;
  input: JsonObject;
  trace_id: string;
  user: string | null;
  idempotency_key: string | null;
  shared: JsonObject;
}

export type ToRunner =
  | LoadMessage
  | CallMessage
  | { type: 'abort'; id: number; cause: 'timeout' | 'cancelled' }
  | { type: 'answer'; ask: number; result: ChildResult; shared: JsonObject };

export type FromRunner =
  | { type: 'ready' }
  | { type: 'print'; id: number; text: string }
  | { type: 'progress'; id: number; progress: unknown; total?: unknown; message?: unknown }
  | { type: 'share'; id: number; shared: JsonObject }
  | { type: 'ask'; id: number; ask: number; skill: string; input: unknown }
  | { type: 'done'; id: number; data: unknown; warnings: string[] }
  | { type: 'failed'; id: number; fault: HandlerFault }
  /** The process should take no more calls. With no `id`, none of its calls can be expected to end. */
  | { type: 'broken'; id?: number; fault: HandlerFault };

interface ChannelOptions {
  onLines(lines: string[]): void;
  /** Called with the beginning of a large line, before the rest is read. */
  onLargeLine?(head: string): void;
  write?(text: string): void;
}

/** Lines over a socket. The small ones that are sent in one turn of the event loop leave in one write. */
export class Channel {
  private unsent = '';
  private readonly write: (text: string) => void;

  constructor(socket: Socket, { onLines, onLargeLine, write = (text) => socket.write(text) }: ChannelOptions) {
    this.write = write;
    let partial = '';
    socket.setEncoding('utf8').on('data', (chunk: string) => {
      const lines = chunk.split('\n');
      const wasLarge = partial.length > LARGE_LINE_CHARS && lines.length === 1;
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? '';
      if (lines.length > 0) onLines(lines);
      if (!wasLarge && partial.length > LARGE_LINE_CHARS) onLargeLine?.(partial);
    });
    // An error means that the other process has died, which its `exit` event reports.
    socket.on('error', () => {});
  }

  send(line: string): void {
    if (this.unsent === '') setImmediate(() => this.flush());
    this.unsent += `${line}\n`;
    if (this.unsent.length > LARGE_LINE_CHARS) this.flush();
  }

  flush(): void {
    if (this.unsent !== '') this.write(this.unsent);
    this.unsent = '';
  }
}
