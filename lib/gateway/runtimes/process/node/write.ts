import { writeSync } from 'node:fs';
import { CHANNEL_FD } from '../protocol';

const RETRY_MS = 0.2;
const neverSet = new Int32Array(new SharedArrayBuffer(4));

/** Blocks until the pool has taken the text. Otherwise results would pile up here and count as the skill's memory. */
export function writeToPool(text: string): void {
  const bytes = Buffer.from(text);
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(CHANNEL_FD, bytes, sent);
    } catch (error) {
      // Any other error means that the pool has gone, and the channel's `close` ends this process.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      Atomics.wait(neverSet, 0, 0, RETRY_MS);
    }
  }
}
