import { MAX_RESULT_BYTES } from '../remote-results';

/** A result is often sent twice in its message, as text and as structured content. */
export const MAX_MESSAGE_BYTES = 3 * MAX_RESULT_BYTES;

/** The server sent something that cannot be used. The message says what, and quotes nothing of it. */
export class UnreadableAnswer extends Error {}

export const messageTooLarge = (): Error =>
  new UnreadableAnswer(`The MCP server sent a message of more than ${MAX_MESSAGE_BYTES / 2 ** 20} MB.`);

/** Credit is saved for at most this many requests, which is how many calls of one skill run at once. */
const SAVED_REQUESTS = 128;

/** A token bucket that fills with time, and with each request that SkillOps sends. */
class Allowance {
  private credit: number;
  private at = performance.now();

  constructor(
    private readonly perSecond: number,
    private readonly perRequest: number,
  ) {
    this.credit = perSecond;
  }

  grant(): void {
    this.credit = Math.min(this.credit + this.perRequest, this.perRequest * SAVED_REQUESTS);
  }

  /** Returns the milliseconds until the amount is paid for. */
  spend(amount: number): number {
    const now = performance.now();
    const refilled = Math.min(this.perSecond, this.credit + ((now - this.at) * this.perSecond) / 1000);
    this.credit = Math.max(this.credit, refilled) - amount;
    this.at = now;
    return Math.max(0, (-this.credit * 1000) / this.perSecond);
  }
}

/**
 * Limits how fast one server's output is read, so that a flood cannot take the thread from other skills. Nothing is
 * dropped: what has not been read waits on the server's side.
 */
export class ReadThrottle {
  /** The `performance.now()` until which the server was last slowed down. */
  slowedUntil = 0;
  private readonly lines = new Allowance(2000, 20);
  private readonly bytes = new Allowance(2 * MAX_RESULT_BYTES, MAX_MESSAGE_BYTES);

  /** A request earns the room for its answer, so busy traffic is not slowed. */
  noteRequest(): void {
    this.lines.grant();
    this.bytes.grant();
  }

  /** Counts what was read, and returns the milliseconds to wait before reading more. */
  pauseAfter(lines: number, bytes: number): number {
    const pauseMs = Math.max(this.lines.spend(lines), this.bytes.spend(bytes));
    if (pauseMs) this.slowedUntil = performance.now() + pauseMs;
    return pauseMs;
  }
}
