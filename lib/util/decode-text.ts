/** Null if the bytes are not text. Windows PowerShell writes files in UTF-16, with a byte-order mark. */
export function decodeText(bytes: Uint8Array): string | null {
  const mark = bytes.subarray(0, 2).join();
  const encoding = mark === '255,254' ? 'utf-16le' : mark === '254,255' ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}
