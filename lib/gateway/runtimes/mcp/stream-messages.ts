import { deserializeMessage, type JSONRPCMessage } from '@modelcontextprotocol/client';

function messageIn(line: string): JSONRPCMessage | undefined {
  if (!line.startsWith('data:') || !line.includes('"method"')) return undefined;
  try {
    return deserializeMessage(line.slice('data:'.length));
  } catch {
    // The SDK reports it, or joins it with the next line.
    return undefined;
  }
}

/**
 * Offers each request and notification in an event stream to `take`, and empties the events that it took. The SDK would
 * hand them over without saying on which stream they came.
 */
export function takingMessages(take: (message: JSONRPCMessage) => boolean): (chunk: Uint8Array) => Uint8Array {
  const decoder = new TextDecoder();
  let unfinished = '';
  return (chunk) => {
    const lines = decoder.decode(chunk, { stream: true }).split(/(?<=[\r\n])/);
    const isWhole = /[\r\n]$/.test(lines.at(-1) ?? '');
    lines[0] = unfinished + (lines[0] ?? '');
    unfinished = isWhole ? '' : (lines.pop() ?? '');
    const kept = lines.map((line) => {
      const message = messageIn(line);
      return message && take(message) ? `data:${line.at(-1)}` : line;
    });
    return Buffer.from(kept.join(''));
  };
}
