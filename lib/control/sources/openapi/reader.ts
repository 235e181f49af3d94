// Converts a document in a child process, so that no document can stall calls or use up the server's memory.

import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { programPath } from '@/lib/platform/paths';
import { killOwned, spawnOwned } from '@/lib/platform/processes';
import { Refusal } from '@/lib/util/errors';
import { type JsonObject, tryParseJson } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { withRestoredMessages } from '@/lib/util/stored-messages';
import type { ConvertedDocument, ConvertedOperation, KnownSkills } from './convert';
import { OPENAPI_LIMITS, type OpenApiOptions } from './schema';

export interface ReaderRequest {
  options: OpenApiOptions;
  install: KnownSkills;
  preview: boolean;
}

export type ReaderLine =
  | { summary: JsonObject; skill: ConvertedOperation['skill'] }
  | { document: Omit<ConvertedDocument, 'operations'> }
  | { refusal: JsonObject };

/** Parsing makes many objects that stay, and a small young heap would copy them again and again. */
const YOUNG_HEAP = '--min-semi-space-size=32';
const MAX_WAITING = 8;
/** The server holds all of a conversion's skills until they are stored. */
const MAX_OUTPUT_CHARS = 128 * 2 ** 20;
const readers = pLimit(2);

async function runReader(bytes: Uint8Array, request: ReaderRequest): Promise<ConvertedDocument | null> {
  const { seconds, megabytes } = OPENAPI_LIMITS;
  const child = spawnOwned(
    process.execPath,
    [`--max-old-space-size=${megabytes}`, YOUNG_HEAP, programPath('openapi-reader')],
    {
      env: {} as NodeJS.ProcessEnv,
      stdio: ['pipe', 'pipe', 'ignore'],
    },
  );
  const timer = setTimeout(() => killOwned(child), seconds * 1000);
  const closed = once(child, 'close');
  closed.catch(() => {});
  child.stdin?.on('error', () => {}).write(`${JSON.stringify(request)}\n`);
  child.stdin?.end(bytes);
  try {
    const operations: ConvertedOperation[] = [];
    let length = 0;
    for await (const text of createInterface({ input: child.stdout as Readable })) {
      length += text.length;
      if (length > MAX_OUTPUT_CHARS) throw new Refusal('too_large', msg('openapi.too_much_at_once'));
      // A line is cut short if the child was killed.
      const line = tryParseJson(text, null) as ReaderLine | null;
      if (!line) break;
      if ('document' in line) return { ...line.document, operations };
      if ('summary' in line)
        operations.push({ ...line, summary: withRestoredMessages(line.summary) as ConvertedOperation['summary'] });
      else {
        const { code, reason } = withRestoredMessages(line.refusal) as Pick<Refusal, 'code' | 'reason'>;
        throw new Refusal(code, reason);
      }
    }
    const [code] = await closed;
    if (code === 0) return null;
    // Running out of time or memory ends it with a signal.
    if (code !== null) throw new Error(`The reader of OpenAPI documents exited with code ${code}.`);
    throw new Refusal('too_large', msg('openapi.too_costly', { seconds, megabytes }));
  } finally {
    clearTimeout(timer);
    killOwned(child);
  }
}

/** Null if the file is not an OpenAPI document. */
export function readDocument(bytes: Uint8Array, request: ReaderRequest): Promise<ConvertedDocument | null> {
  if (readers.pendingCount >= MAX_WAITING) throw new Refusal('rate_limited', msg('request.too_many_uploads'));
  return readers(runReader, bytes, request);
}
