import { createServer, type Socket } from 'node:net';
import type { PGlite } from '@electric-sql/pglite';
import pLimit from 'p-limit';

const TERMINATE = 'X'.charCodeAt(0);
const SYNC = Buffer.from('S\0\0\0\x04', 'latin1');
const READY_AND_IDLE = Buffer.from('Z\0\0\0\x05I', 'latin1');
const PANICKED = ['PANIC', 'FATAL'].map((severity) => Buffer.from(`S${severity}\0V${severity}\0`));
/** Sync, a simple query and the start-up packet (whose length begins with a zero) are answered with ReadyForQuery. */
const ENDS_AN_EXCHANGE = new Set(['S'.charCodeAt(0), 'Q'.charCodeAt(0), 0]);

/** Cuts a client's bytes into protocol messages. Only the first has no type byte before its length. */
async function* messagesOf(socket: Socket): AsyncGenerator<Buffer> {
  let chunks: Buffer[] = [];
  let size = 0;
  let lengthAt = 0;
  let needed = 4;
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size < needed) continue;
    let bytes = Buffer.concat(chunks);
    for (;;) {
      needed = bytes.length < lengthAt + 4 ? lengthAt + 4 : lengthAt + bytes.readUInt32BE(lengthAt);
      if (bytes.length < needed) break;
      yield bytes.subarray(0, needed);
      bytes = bytes.subarray(needed);
      lengthAt = 1;
    }
    chunks = [bytes];
    size = bytes.length;
  }
}

/** A statement comes as five messages. Their replies leave in one write, so the client is woken once. */
function writeSoon(socket: Socket, reply: Buffer): void {
  if (!socket.writableCorked) {
    socket.cork();
    process.nextTick(() => socket.uncork());
  }
  socket.write(reply);
}

/**
 * Serves PGlite's one backend to several connections, so that the CLI can work beside a running server. A connection
 * holds the backend until it is idle outside a transaction; pglite-socket switches between messages and loses writes.
 */
export class SocketBridge {
  readonly server = createServer((socket) => void this.serve(socket));
  /** Runs work while no connection holds the backend. */
  readonly exclusively = pLimit(1);

  constructor(private readonly db: PGlite) {}

  /** Gives the function that lets the next connection in. */
  private acquire(): Promise<() => void> {
    return new Promise((acquired) => this.exclusively(() => new Promise<void>((release) => acquired(release))));
  }

  private async exchange(message: Buffer): Promise<Buffer> {
    const parts: Buffer[] = [];
    await this.db.execProtocolRawStream(message, { onRawData: (data) => void parts.push(Buffer.from(data)) });
    return Buffer.concat(parts);
  }

  private async serve(socket: Socket): Promise<void> {
    let release: (() => void) | undefined;
    socket.on('error', () => {});
    try {
      for await (const message of messagesOf(socket)) {
        const type = message.readUInt8(0);
        if (type === TERMINATE) break;
        release ??= await this.acquire();
        const reply = await this.exchange(message);
        if (reply.length) writeSoon(socket, reply);
        // After a panic, as on a full disk, PGlite would never answer again. The server starts another.
        if (PANICKED.some((mark) => reply.includes(mark))) {
          socket.uncork();
          process.kill(process.pid, 'SIGKILL');
        }
        if (ENDS_AN_EXCHANGE.has(type) && reply.subarray(-READY_AND_IDLE.length).equals(READY_AND_IDLE)) {
          release();
          release = undefined;
        }
      }
    } catch {
      // The connection broke, which the rollback below deals with.
    }
    socket.destroy();
    if (!release) return;
    // If this fails the backend itself is broken: the process ends, and the server starts another.
    await this.exchange(SYNC);
    await this.db.exec('ROLLBACK');
    release();
  }
}
