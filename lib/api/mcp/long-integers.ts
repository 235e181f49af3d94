// Writes the long integers of an MCP server's answer as numbers again. See `lib/util/long-integers.ts`.

import type { IncomingMessage } from 'node:http';
import { hasMarks, unmarkInJson } from '@/lib/util/long-integers';

const JSON_HEADERS = { 'content-type': 'application/json' };
const withMarks = new WeakSet<IncomingMessage>();

/** Call it with whatever a server said that goes into the response to this request. */
export function noteLongIntegers(incoming: IncomingMessage, said: unknown): void {
  if (hasMarks(said)) withMarks.add(incoming);
}

/** `isJson` saves `withLongIntegers` from reading the headers, which would make the response slower to send. */
export const jsonResponse = (message: object): Response =>
  Object.assign(new Response(JSON.stringify(message), { headers: JSON_HEADERS }), { isJson: true });

export async function withLongIntegers(answering: Promise<Response>, incoming: IncomingMessage): Promise<Response> {
  const response = await answering;
  // A stream begins before its answer is known. The SDK writes each event as one chunk.
  if (
    incoming.method === 'POST' &&
    !('isJson' in response) &&
    response.headers.get('content-type')?.startsWith('text/event-stream')
  ) {
    const unmark = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, output) =>
        output.enqueue(withMarks.has(incoming) ? Buffer.from(unmarkInJson(Buffer.from(chunk).toString())) : chunk),
    });
    return new Response(response.body?.pipeThrough(unmark), response);
  }
  return withMarks.has(incoming) ? new Response(unmarkInJson(await response.text()), response) : response;
}
