import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { problemResponse } from '@/lib/api/refusals';
import { takeKeyFromPath } from '@/lib/api/skill-index';
import type { Settings } from '@/lib/platform/settings';
import { CommandError, messageOf, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { createOriginCheck } from './origin-check';

const MAX_CONNECTIONS = 4096;
const SLOW_READER_MS = 30_000;

export type Listener = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

async function refuse(response: ServerResponse, error: unknown): Promise<void> {
  const problem = problemResponse(error, response.req);
  if (!response.headersSent) response.writeHead(problem.status, Object.fromEntries(problem.headers));
  response.end(await problem.text());
}

/** The listening socket. It answers the health routes from the first moment, and the rest once it has a listener. */
export class HttpServer {
  readonly server = createServer(
    { keepAliveTimeout: 65_000, headersTimeout: 20_000, requestTimeout: 120_000, connectionsCheckingInterval: 2000 },
    (request, response) => void this.handle(request, response),
  );
  /** What `/readyz` says. Requests are served whatever it says. */
  isReady = (): boolean => false;
  private readonly checkOrigin: ReturnType<typeof createOriginCheck>;
  private listener: Listener | undefined;
  /** The latest response of each open connection. `drain` waits for these, since a handler may never end once its client has gone. */
  private readonly responses = new Map<Socket, ServerResponse>();

  constructor(private readonly settings: Settings) {
    this.checkOrigin = createOriginCheck(settings);
    this.server.maxConnections = MAX_CONNECTIONS;
    this.server.on('connection', (socket) => socket.once('close', () => this.responses.delete(socket)));
  }

  /** Gives the port, which differs from the setting when that is 0. */
  async listen(): Promise<number> {
    const { port, host } = this.settings;
    try {
      await once(this.server.listen(port, host), 'listening');
    } catch (error) {
      const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
      throw new CommandError(
        taken
          ? `Port ${port} is already in use. Stop the program that has it, or put PORT=${port + 1} before this command to use another.`
          : `Cannot listen on ${host}:${port} (${messageOf(error)}). Check PORT and SKILLOPS_HOST.`,
      );
    }
    return (this.server.address() as AddressInfo).port;
  }

  /** Adds the private socket on which the other processes of this server reach this one. */
  async alsoListen(inner: Server, socketPath: string): Promise<void> {
    inner.on('connection', (socket) => socket.once('close', () => this.responses.delete(socket)));
    inner.on(
      'upgrade',
      (request, socket, head) => this.server.emit('upgrade', request, socket, head) || socket.destroy(),
    );
    rmSync(socketPath, { force: true });
    await once(inner.listen(socketPath), 'listening');
  }

  open(listener: Listener): void {
    this.listener = listener;
  }

  /** Takes no more requests, and resolves when each caller that is still waiting has had its answer. */
  async drain(): Promise<void> {
    this.listener = undefined;
    this.server.close();
    // Nothing has been run for a request that has not arrived whole.
    for (const [socket, { req }] of this.responses) if (!req.complete) socket.destroy();
    while ([...this.responses.values()].some(({ writableFinished }) => !writableFinished)) await sleep(20);
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { listener } = this;
    const probe = /^\/(healthz|readyz)(\?|$)/.exec(request.url ?? '')?.[1];
    this.responses.set(request.socket, response);
    try {
      takeKeyFromPath(request);
      if (probe === 'healthz' || (probe && listener && this.isReady())) {
        response.writeHead(200, { 'content-type': 'application/json' }).end('{"ok":true}');
        return;
      }
      if (probe && listener) throw new Refusal('not_ready', msg('request.not_ready'));
      if (!listener) throw new Refusal('not_ready', msg('request.starting_or_stopping'));
      const refusal = this.checkOrigin(request);
      await (refusal ? refuse(response, refusal) : listener(request, response));
    } catch (error) {
      await refuse(response, error);
    } finally {
      // An answer that nobody reads would stay in memory.
      if (response.writableLength) response.setTimeout(SLOW_READER_MS, () => response.destroy());
    }
  }
}
