// Converts one document. Its input is a line of JSON and then the document, and its output is lines of JSON.
import { buffer } from 'node:stream/consumers';
import { Refusal } from '@/lib/util/errors';
import { withStoredMessages } from '@/lib/util/stored-messages';
import { convertDocument } from './convert';
import { parseDocument } from './document';
import type { ReaderLine, ReaderRequest } from './reader';

const write = (line: ReaderLine) => process.stdout.write(`${JSON.stringify(line)}\n`);

const input = await buffer(process.stdin);
const end = input.indexOf('\n');
const { options, install, preview }: ReaderRequest = JSON.parse(String(input.subarray(0, end)));
try {
  const root = parseDocument(input.subarray(end + 1));
  if (root) {
    const { operations, ...document } = convertDocument(root, options, install, preview);
    for (const { summary, skill } of operations) write({ summary: withStoredMessages(summary), skill });
    write({ document });
  }
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  write({ refusal: withStoredMessages({ code: error.code, reason: error.reason }) });
}
