// Passes a request on to the process that serves it.

import { type IncomingMessage, request as plainRequest, type RequestOptions, type ServerResponse } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

/** These describe one connection, so they are not passed on to the next. */
const withoutConnectionHeaders = ({ headers }: IncomingMessage) => {
  const { connection: _, 'keep-alive': __, expect: ___, ...others } = headers;
  return others;
};

interface Forwarding {
  target: RequestOptions;
  /** The client's IP address. */
  address: string;
  beforeAnswer?(): Promise<void>;
}

/**
 * Bodies are streamed in both directions. Each request has a new connection: one that was kept could close just as a
 * change is sent, and a change must not be sent twice.
 */
export async function forward(
  request: IncomingMessage,
  response: ServerResponse,
  { target, address, beforeAnswer }: Forwarding,
): Promise<void> {
  const headers = { ...withoutConnectionHeaders(request), connection: 'keep-alive', 'x-forwarded-for': address };
  const send = target.protocol === 'https:' ? tlsRequest : plainRequest;
  const onward = send({ ...target, method: request.method, path: request.url, headers, agent: false });
  response.once('close', () => {
    onward.destroy();
    // What is left of a refused body is read and dropped, or its sender could not read the refusal.
    request.unpipe(onward).resume();
  });
  // A body that is too large can then be refused before any of it is sent.
  if (request.headers['content-length']) onward.flushHeaders();
  request.pipe(onward);
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    onward.once('response', resolve).on('error', () => reject(new Refusal('not_ready', msg('request.no_process'))));
  });
  answer.once('error', () => response.destroy());
  await beforeAnswer?.();
  if (answer.headers.connection === 'close') response.setHeader('connection', 'close');
  // A client of HTTP/1.0 cannot read chunks, so Node chooses the encoding anew.
  const { 'transfer-encoding': _, ...answerHeaders } = withoutConnectionHeaders(answer);
  response.writeHead(answer.statusCode ?? 502, answerHeaders);
  if (!answer.headers['content-length']) response.flushHeaders();
  answer.pipe(response);
}

/** For the WebSocket with which `--dev` reloads the console. */
export function forwardUpgrade({ method, url, headers }: IncomingMessage, socket: Duplex, socketPath: string): void {
  const onward = connect(socketPath);
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  onward.write(`${method} ${url} HTTP/1.1\r\n${lines.join('')}\r\n`);
  socket.on('error', () => {}).once('close', () => onward.destroy());
  onward.on('error', () => {}).once('close', () => socket.destroy());
  socket.pipe(onward).pipe(socket);
}
