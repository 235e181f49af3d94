import type { ServerResponse } from 'node:http';
import type { Database } from '@/lib/platform/db';
import { succeeds } from '@/lib/util/async';

const CHECK_MS = 1000;

/**
 * Ends a stream when the console session that opened it ends. A sign-out is not a change, so no server is told of it.
 * While such streams are open, one query each second looks for their sessions.
 */
export class CookieStreams {
  private readonly sessionIds = new Map<ServerResponse, string>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly parts: { db: Database; now(): Date }) {}

  add(stream: ServerResponse, sessionId: string): void {
    this.sessionIds.set(stream, sessionId);
    this.checkSoon();
  }

  private checkSoon(): void {
    this.timer ??= setTimeout(async () => {
      // While the database is away the streams stay open, as those of keys do.
      await succeeds(this.endSignedOut());
      this.timer = undefined;
      if (this.sessionIds.size) this.checkSoon();
    }, CHECK_MS).unref();
  }

  private async endSignedOut(): Promise<void> {
    const streams = [...this.sessionIds];
    const rows = await this.parts.db.session.findMany({
      where: { id: { in: streams.map(([, id]) => id) }, expiresAt: { gt: this.parts.now() } },
      select: { id: true },
    });
    const valid = new Set(rows.map(({ id }) => id));
    for (const [stream, id] of streams) {
      // A stream that its client has closed is forgotten here too.
      if (valid.has(id) && !stream.destroyed) continue;
      this.sessionIds.delete(stream);
      stream.destroy();
    }
  }
}
