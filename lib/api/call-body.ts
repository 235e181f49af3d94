// Reads the body of a call. A large one waits for memory before it is read, and is parsed without stalling other calls.
import type { HttpBindings } from '@hono/node-server';
import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { RETRY_AFTER_SECONDS } from '@/lib/domain/call/outcome';
import { inputBytes, LONGEST_WAIT_MS } from '@/lib/gateway';
import { parseInTurn, takeTurn } from '@/lib/platform/turns';
import { RateLimited } from '@/lib/util/errors';
import { isObject } from '@/lib/util/json';
import { LARGE_BYTES } from '@/lib/util/large-json';
import { msg } from '@/lib/util/message';
import { decodeUtf8, parseJson } from '@/lib/util/parse-json';
import { MAX_BODY_BYTES, readBody } from './request';

/**
 * Reserves memory for a body until the answer has been sent, or its caller has left. It gives a function that reduces
 * the reservation.
 */
async function holdRoom({ outgoing }: HttpBindings, caller: string, bytes: number): Promise<(bytes: number) => void> {
  if (!(await inputBytes.take(caller, bytes, LONGEST_WAIT_MS)))
    throw new RateLimited(msg('request.too_many_uploads'), RETRY_AFTER_SECONDS);
  let held = bytes;
  function keepAtMost(kept: number): void {
    const freed = Math.max(0, held - kept);
    held -= freed;
    inputBytes.release(caller, freed);
  }
  if (outgoing.closed) keepAtMost(0);
  else outgoing.once('close', () => keepAtMost(0));
  return keepAtMost;
}

/** A body that does not state its length is read until it proves large. It then counts as the largest allowed until it ends. */
function readUnknownLength(http: HttpBindings, caller: string, maxBytes: number): Promise<Buffer> {
  const { incoming } = http;
  return new Promise((resolve, reject) => {
    let size = 0;
    let room: ReturnType<typeof holdRoom> | undefined;
    readBody(incoming, maxBytes)
      .then(async (bytes) => {
        (await room)?.(bytes.length);
        resolve(bytes);
      })
      .catch(reject);
    incoming.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (room || size <= LARGE_BYTES) return;
      incoming.pause();
      room = holdRoom(http, caller, maxBytes);
      room.catch(reject).then(() => incoming.resume());
    });
  });
}

/** `parse` reads a small body, and says what is wrong with a bad one. A large JSON object is parsed here, in slices. */
export async function readCallBody<Body>(
  http: HttpBindings,
  actor: Actor,
  parse: (bytes: Buffer) => Body,
  maxBytes = MAX_BODY_BYTES,
): Promise<Body> {
  const caller = originalIdOf(actor);
  const length = Number(http.incoming.headers['content-length']);
  if (length > LARGE_BYTES && length <= maxBytes) await holdRoom(http, caller, length);
  const bytes = await (length >= 0 ? readBody(http.incoming, maxBytes) : readUnknownLength(http, caller, maxBytes));
  if (bytes.length <= LARGE_BYTES) return parse(bytes);
  const body = await takeTurn(caller)
    .then(() => parseInTurn(caller, decodeUtf8(bytes), parseJson))
    .catch(() => undefined);
  if (isObject(body)) return body as Body;
  await takeTurn(caller);
  return parse(bytes);
}
