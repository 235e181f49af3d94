import { setTimeout as sleep } from 'node:timers/promises';
import { markingReader } from './exact-integers';
import { MAX_MESSAGE_BYTES, messageTooLarge, type ReadThrottle } from './limits';

/** The SDK handles all events of a chunk without giving the thread back, so a chunk with more is split. */
const EVENTS_AT_ONCE = 100;
const END_OF_EVENT = /\n\r?\n|\r\r/;

/** Limits a body, or each event of a stream, to the size of one message, and slows down a flood. */
export function boundedBody(
  body: ReadableStream<Uint8Array>,
  isStream: boolean,
  throttle: ReadThrottle,
  onTooLarge: (error: Error) => void,
  filter = (piece: Uint8Array): Uint8Array => piece,
): ReadableStream<Uint8Array> {
  const reader = markingReader(body.getReader(), isStream);
  let [bytes, tail] = [0, ''];
  return new ReadableStream({
    pull: async (output) => {
      let { value: chunk } = await reader.read();
      while (chunk?.length === 0) chunk = (await reader.read()).value;
      if (!chunk) return output.close();
      const text = isStream ? Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString('latin1') : '';
      bytes = END_OF_EVENT.test(tail + text) ? 0 : bytes + chunk.length;
      tail = (tail + text).slice(-2);
      if (bytes > MAX_MESSAGE_BYTES) {
        onTooLarge(messageTooLarge());
        await reader.cancel();
        throw messageTooLarge();
      }
      const events = text.match(/[\r\n]data/g)?.length ?? 0;
      const pieces = Math.ceil((events + 1) / EVENTS_AT_ONCE);
      const size = Math.ceil(chunk.length / pieces);
      for (let start = 0; start < chunk.length; start += size) {
        output.enqueue(filter(chunk.subarray(start, start + size)));
        const pauseMs = throttle.pauseAfter(events / pieces, size);
        if (pauseMs || pieces > 1) await sleep(pauseMs);
      }
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
