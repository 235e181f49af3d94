import { type CallToolResult, ProtocolError, SdkError, SdkErrorCode, SdkHttpError } from '@modelcontextprotocol/client';
import type { Masker } from '@/lib/domain/call/mask';
import type { RunResult } from '../handler-protocol';
import { causeOfMcpError, causeOfStatus, causeOfSystemCode, type RemoteCause } from '../remote-errors';
import {
  describeError,
  failure,
  MAX_RESULT_BYTES,
  MESSAGE_CHARS,
  success,
  systemCodeOf,
  tooLarge,
} from '../remote-results';
import { UnreadableAnswer } from './limits';

const MALFORMED = [SdkErrorCode.InvalidResult, SdkErrorCode.ClientHttpUnexpectedContent];

/** The message is not JSON, is nested too deeply to be read, or has the wrong shape. */
export const isMalformed = (error: unknown): boolean =>
  /^(Syntax|Range|Zod)Error$/.test(Object(error).name) || (error instanceof SdkError && MALFORMED.includes(error.code));

export function resultOf({ content = [], structuredContent, isError }: CallToolResult, masker: Masker): RunResult {
  const texts = content.flatMap((block) => (block.type === 'text' ? block.text : []));
  if (isError) {
    const message = masker.text(texts.join('\n')).slice(0, MESSAGE_CHARS) || 'The tool failed.';
    return failure('threw', message, causeOfMcpError(message));
  }
  const data = texts.length < content.length ? { content } : (structuredContent ?? texts.join('\n'));
  return JSON.stringify(data).length > MAX_RESULT_BYTES ? tooLarge() : success(data);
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
export function failureOf(error: unknown, masker: Masker, actsForUser: boolean): RunResult {
  // A parser's own message quotes a few characters, which could be a part of a secret.
  if (isMalformed(error))
    return failure('threw', "The MCP server's answer is not valid MCP.", { errorClass: 'unreadable' });
  const status = error instanceof SdkHttpError ? `The MCP server answered ${error.status}. ` : '';
  return failure('threw', `${status}${describeError(error, masker)}`.trim(), causeOf(error, actsForUser));
}
