// Marks the long integers in a server's answers before the SDK parses them. See `lib/util/long-integers.ts`.

import { type JSONRPCMessage, parseJSONRPCMessage } from '@modelcontextprotocol/client';
import { hasOnly, isPlainResult } from '@/lib/domain/call/plain-result';
import { isObject } from '@/lib/util/json';
import { digitsOf, markInJson, mayHoldLongInteger } from '@/lib/util/long-integers';
import { MAX_MESSAGE_BYTES } from './limits';

type BodyReader = Pick<ReadableStreamDefaultReader<Uint8Array>, 'read' | 'cancel'>;

const END_OF_EVENT = /(\r?\n\r?\n|\r\r)/;
const DATA_LINE = /^data:/;
/** The last is that of a finished task. */
const ANSWER_FIELDS = ['content', 'structuredContent', 'contents', 'messages', 'completion', 'resources', 'result'];

/** Only these fields may hold any JSON. Elsewhere the SDK wants a number, as for a resource's `size`. */
const FREE_FORM = /^(structuredContent|_meta|data)$/;

function roundOutsideFreeForm(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(roundOutsideFreeForm);
  const digits = digitsOf(value);
  if (!isObject(value)) return digits === null ? value : Number(digits);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, FREE_FORM.test(key) ? inner : roundOutsideFreeForm(inner)]),
  );
}

/** One JSON-RPC message. Only an answer that may be passed on to a client is changed. */
export function markInMessage(json: string): string {
  if (!mayHoldLongInteger(json)) return json;
  try {
    const marked = markInJson(json);
    if (marked === json) return json;
    const message = JSON.parse(marked);
    const isAnswer = message.error ?? ANSWER_FIELDS.some((field) => field in Object(message.result));
    return isAnswer ? JSON.stringify(roundOutsideFreeForm(message)) : json;
  } catch {
    // The SDK reports what is wrong with it.
    return json;
  }
}

/** It throws if the text is not a message of JSON-RPC. */
export function readMessage(json: string): JSONRPCMessage {
  const message: unknown = JSON.parse(markInMessage(json));
  const isPlain =
    hasOnly(message, ['jsonrpc', 'id', 'result']) &&
    message.jsonrpc === '2.0' &&
    Number.isSafeInteger(message.id) &&
    isPlainResult(message.result) &&
    !message.result._meta;
  return isPlain ? (message as JSONRPCMessage) : parseJSONRPCMessage(message);
}

function markInEvent(event: string): string {
  const lines = event.split(/\r\n|\r|\n/);
  const json = lines.flatMap((line) => (DATA_LINE.test(line) ? line.replace(DATA_LINE, '') : [])).join('\n');
  const marked = markInMessage(json);
  return marked === json ? event : [...lines.filter((line) => !DATA_LINE.test(line)), `data: ${marked}`].join('\n');
}

function markInBytes(latin1: string, isStream: boolean): Buffer {
  const bytes = Buffer.from(latin1, 'latin1');
  if (!mayHoldLongInteger(latin1)) return bytes;
  const text = bytes.toString();
  return Buffer.from(isStream ? text.split(END_OF_EVENT).map(markInEvent).join('') : markInMessage(text));
}

/** The place after the last event that ends in this text, or 0. */
const endOfEvents = (text: string): number =>
  Math.max(...['\n\n', '\n\r\n', '\r\r'].map((end) => (text.includes(end) ? text.lastIndexOf(end) + end.length : 0)));

/** Reads an HTTP body in whole events, or as one message. What is over the size limit passes as it is, to be refused. */
export function markingReader(reader: BodyReader, isStream: boolean): BodyReader {
  let [held, tail] = ['', ''];
  async function read(): ReturnType<BodyReader['read']> {
    for (;;) {
      const { value } = await reader.read();
      if (!value && !held) return { done: true, value };
      const text = value ? Buffer.from(value.buffer, value.byteOffset, value.length).toString('latin1') : '';
      const end = isStream ? endOfEvents(tail + text) - tail.length : 0;
      tail = (tail + text).slice(-2);
      if (value && end <= 0 && held.length + text.length <= MAX_MESSAGE_BYTES) {
        held += text;
        continue;
      }
      const whole = held + (end > 0 ? text.slice(0, end) : text);
      held = end > 0 ? text.slice(end) : '';
      const isTooLarge = whole.length > MAX_MESSAGE_BYTES;
      return { done: false, value: isTooLarge ? Buffer.from(whole, 'latin1') : markInBytes(whole, isStream) };
    }
  }
  return { read, cancel: (reason) => reader.cancel(reason) };
}
