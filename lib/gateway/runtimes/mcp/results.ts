import { type CallToolResult, ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import { type Masker, SECRET_IN_RESULT } from '@/lib/domain/call/mask';
import type { JsonObject } from '@/lib/util/json';
import { unmarkAnswer } from '@/lib/util/long-integers';
import type { RunResult } from '../handler-protocol';
import { causeOfMcpError, causeOfStatus, causeOfSystemCode, type RemoteCause } from '../remote-errors';
import { describeError, MAX_RESULT_BYTES, MESSAGE_CHARS, systemCodeOf, tooLarge } from '../remote-results';
import { failure, success } from '../run-results';
import { UnreadableAnswer } from './limits';

const MALFORMED = [SdkErrorCode.InvalidResult, SdkErrorCode.ClientHttpUnexpectedContent];

/** The message is not JSON, is nested too deeply to be read, or has the wrong shape. */
export const isMalformed = (error: unknown): boolean =>
  /^(Syntax|Range|Zod)Error$/.test(Object(error).name) || (error instanceof SdkError && MALFORMED.includes(error.code));

const LONG_INTEGER =
  'The result held an integer that is too long for a JSON number. In `data` it is a string of its digits.';
/** These are about the request that SkillOps sent: its headers and its protocol version. */
const ABOUT_OUR_REQUEST = [-32020, -32022];

/** A file that is sent as bytes may be text that holds a secret. */
function maskBlobs(value: unknown, masker: Masker): void {
  if (typeof value !== 'object' || value === null) return;
  const file = value as JsonObject;
  if (typeof file.blob === 'string') {
    const text = Buffer.from(file.blob, 'base64').toString('latin1');
    const masked = masker.mayHide(text) ? masker.hide(text) : text;
    if (masked !== text) file.blob = Buffer.from(masked, 'latin1').toString('base64');
  }
  for (const inner of Object.values(value)) maskBlobs(inner, masker);
}

const textsOf = ({ content = [] }: CallToolResult): string[] =>
  content.filter((block) => block.type === 'text').map(({ text }) => text);

/** What REST, flows and other skills get as the `data` of a tool's result. */
function dataOf(result: CallToolResult): unknown {
  const { content = [], structuredContent } = result;
  const texts = textsOf(result);
  return texts.length < content.length ? { content } : (structuredContent ?? texts.join('\n'));
}

/** With `isContent`, it is the result for a prompt or a resource, and is the `data` as a whole. */
export function resultOf(
  given: JsonObject,
  maskerFor: (use: 'result' | 'log') => Masker,
  warnings: string[],
  isContent: boolean,
): RunResult {
  maskBlobs(given, maskerFor('result'));
  const result = maskerFor(given.isError ? 'log' : 'result').hide(given) as CallToolResult;
  if (result !== given) warnings.push(SECRET_IN_RESULT);
  if (result.isError && !isContent) {
    const message = maskerFor('log').text(textsOf(result).join('\n')).slice(0, MESSAGE_CHARS) || 'The tool failed.';
    return { ...failure('threw', message, causeOfMcpError(message)), warnings, mcp: { result } };
  }
  const marked = isContent ? result : dataOf(result);
  const data = unmarkAnswer(marked, (digits) => {
    if (!warnings.includes(LONG_INTEGER)) warnings.push(LONG_INTEGER);
    return digits;
  });
  const isTooLarge = (part: unknown): boolean => part !== undefined && JSON.stringify(part).length > MAX_RESULT_BYTES;
  const { structuredContent } = result;
  if (isTooLarge(data) || (structuredContent !== marked && isTooLarge(structuredContent))) return tooLarge();
  return Object.assign(success(data), { warnings, mcp: { result } });
}

/** Some servers send the JSON-RPC error for a bad argument with the status 400. */
export const isInvalidParams = ({ status, message }: SdkHttpError): boolean =>
  status === 400 && /"code"\s*:\s*-32602\b/.test(message);

function causeOf(error: unknown, actsForUser: boolean): RemoteCause {
  if (error instanceof UnreadableAnswer) return { errorClass: 'unreadable' };
  if (error instanceof ProtocolError) return causeOfMcpError(error.message, error.code);
  if (!(error instanceof SdkHttpError)) return causeOfSystemCode(systemCodeOf(error) ?? 'ECONNRESET');
  if (isInvalidParams(error)) return causeOfMcpError('', -32602);
  const cause = causeOfStatus(error.status, actsForUser);
  // No argument is in the server's URL, so any other 400 or 404 is about the server or its session.
  return error.status === 400 || error.status === 404 ? { ...cause, errorClass: 'broken' } : cause;
}

/** The failure of a tool call that the SDK ended with this error. */
export function failureOf(error: unknown, masker: Masker, actsForUser: boolean, isContent = false): RunResult {
  // A parser's own message quotes a few characters, which could be a part of a secret.
  if (isMalformed(error))
    return failure('threw', "The MCP server's answer is not valid MCP.", { errorClass: 'unreadable' });
  const status = error instanceof SdkHttpError ? `The MCP server answered ${error.status}. ` : '';
  const failed = failure('threw', `${status}${describeError(error, masker)}`.trim(), causeOf(error, actsForUser));
  if (!(error instanceof ProtocolError) || ABOUT_OUR_REQUEST.includes(error.code)) return failed;
  const [message, data] = masker.hide([error.message, error.data] as const);
  // A prompt or a resource has no `isError`, so the SDKs report even a missing file as a fault of their own.
  if (isContent && !failed.ok) failed.failure.errorClass = 'bad_argument';
  return { ...failed, mcp: { error: { code: error.code, message, data } } };
}
