import { Masker } from '@/lib/domain/call/mask';

const EXCERPT_CHARS = 200;

/** The start of another server's response, on one line. It is masked first, since a cut could halve a secret. */
export function excerptOf(text: string, secrets: string[]): string {
  const line = new Masker(secrets)
    .text(text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return line.length > EXCERPT_CHARS ? `${line.slice(0, EXCERPT_CHARS).replace(/\p{Cs}$/u, '')}…` : line;
}

/** Decodes a body in its declared charset, or in UTF-8 if it declares none that is known. */
function decode(bytes: Uint8Array, contentType: string | null): string {
  try {
    const decoder = new TextDecoder(/;\s*charset="?([^\s";]+)/i.exec(contentType ?? '')?.[1]);
    // Without `stream`, some versions of Node read the euro sign and the curly quotes of Windows-1252 wrongly.
    return decoder.decode(bytes, { stream: decoder.encoding === 'windows-1252' });
  } catch {
    return new TextDecoder().decode(bytes);
  }
}

/** Reads a body to its end or to `maxBytes`, and drops the connection if there is more. It awaits `onRead` after each chunk. */
export async function readBytesAtMost(
  { body }: Response,
  maxBytes: number,
  onRead?: (bytes: number) => unknown,
): Promise<{ bytes: Buffer; isWhole: boolean }> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) break;
    await onRead?.(bytes);
  }
  return { bytes: Buffer.concat(chunks, Math.min(bytes, maxBytes)), isWhole: bytes <= maxBytes };
}

export async function readAtMost(
  response: Response,
  maxBytes: number,
  onRead?: (bytes: number) => unknown,
): Promise<{ text: string; isWhole: boolean }> {
  const { bytes, isWhole } = await readBytesAtMost(response, maxBytes, onRead);
  return { text: decode(bytes, response.headers.get('content-type')), isWhole };
}
