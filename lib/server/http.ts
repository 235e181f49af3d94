import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { problemResponse } from '@/lib/api/refusals';
import { CommandError, messageOf, Refusal } from '@/lib/core/errors';
import { atMost } from '@/lib/platform/repeating';
import type { Settings } from '@/lib/platform/settings';
import { createGuard } from './guard';

const MAX_CONNECTIONS = 4096;
const SLOW_READER_MS = 30_000;

export type Listener = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

async function refuse(response: ServerResponse, error: unknown): Promise<void> {
  const problem = problemResponse(error);
  if (!response.headersSent) response.writeHead(problem.status, Object.fromEntries(problem.headers));
  response.end(await problem.text());
}

/** The listening socket. It answers the health routes from the first moment, and the rest once it has a listener. */
export class Front {
  readonly server = createServer(
    { keepAliveTimeout: 65_000, headersTimeout: 20_000, requestTimeout: 120_000, connectionsCheckingInterval: 2000 },
    (request, response) => void this.handle(request, response),
  );
  /** Requests are served before this, but routing lacks its vectors. */
  isReady = false;
  private readonly guard: ReturnType<typeof createGuard>;
  private listener: Listener | undefined;
  private running = 0;
  private onIdle: (() => void) | undefined;

  constructor(private readonly settings: Settings) {
    this.guard = createGuard(settings);
    this.server.maxConnections = MAX_CONNECTIONS;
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
          ? `Port ${port} is already in use. Stop the program that has it, or choose another: PORT=${port + 1} npm start`
          : `Cannot listen on ${host}:${port} (${messageOf(error)}). Check PORT and SKILLOPS_HOST.`,
      );
    }
    return (this.server.address() as AddressInfo).port;
  }

  open(listener: Listener): void {
    this.listener = listener;
  }

  /** Takes no more requests, and waits up to `graceMs` for those that are running, even if their caller has gone. */
  async close(graceMs: number): Promise<void> {
    this.listener = undefined;
    const closed = once(this.server.close(), 'close');
    if (this.running)
      await atMost(
        graceMs,
        new Promise<void>((resolve) => {
          this.onIdle = resolve;
        }),
      );
    // Answers that are written may not have left yet; a connection is idle once they have.
    const sweep = setInterval(() => this.server.closeIdleConnections(), 20);
    await atMost(1000, closed);
    clearInterval(sweep);
    this.server.closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { listener } = this;
    const probe = /^\/(healthz|readyz)(\?|$)/.exec(request.url ?? '')?.[1];
    this.running++;
    try {
      if (probe === 'healthz' || (probe && listener && this.isReady)) {
        response.writeHead(200, { 'content-type': 'application/json' }).end('{"ok":true}');
        return;
      }
      if (!listener || probe)
        throw new Refusal('not_ready', 'SkillOps is starting or stopping. Try again in a moment.');
      const refusal = this.guard(request.headers);
      await (refusal ? refuse(response, refusal) : listener(request, response));
    } catch (error) {
      await refuse(response, error);
    } finally {
      // An answer that nobody reads would stay in memory.
      if (response.writableLength) response.setTimeout(SLOW_READER_MS, () => response.destroy());
      if (--this.running === 0) this.onIdle?.();
    }
  }
}
