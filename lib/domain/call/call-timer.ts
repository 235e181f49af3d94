/** Progress extends a run to at most this many times its `timeout_ms`, and never past an hour. */
const MAX_TIMEOUTS = 10;
const LONGEST_RUN_MS = 3_600_000;

/** The time limit of one run of a handler. Progress starts it again, and it stands still while a person is asked. */
export class CallTimer {
  /** How long it has stood still. */
  pausedMs = 0;
  private timeoutMs = 0;
  private startedAt = 0;
  /** When its own limit is reached, in milliseconds of running. */
  private allowedMs = 0;
  private pauses = 0;
  private pausedAt = 0;
  private timer?: NodeJS.Timeout;
  private onTimeout?: () => void;

  constructor(
    private readonly deadline: number,
    /** The timer of the handler that waits for this call. */
    private readonly outer?: CallTimer,
  ) {}

  /** The `performance.now()` at which time runs out, as things stand. */
  get endsAt(): number {
    const own = this.pauses ? Number.POSITIVE_INFINITY : this.startedAt + this.pausedMs + this.allowedMs;
    return Math.min(own, deadlineOf({ deadline: this.deadline, outerTimer: this.outer }));
  }

  /** The time that the run was given, for the message of a timeout. */
  get limitMs(): number {
    const endsAt = this.endsAt - this.startedAt - this.pausedMs;
    return Math.max(1, Math.min(Math.round(this.allowedMs), Math.ceil(endsAt - 0.001)));
  }

  get hasReachedCap(): boolean {
    return this.allowedMs > this.timeoutMs && this.allowedMs === this.capMs;
  }

  start(timeoutMs: number, onTimeout: () => void): void {
    this.timeoutMs = timeoutMs;
    this.allowedMs = timeoutMs;
    this.startedAt = performance.now();
    this.onTimeout = onTimeout;
    this.arm();
  }

  stop(): void {
    clearTimeout(this.timer);
    this.onTimeout = undefined;
  }

  extend(): void {
    this.outer?.extend();
    const ranMs = (this.pauses ? this.pausedAt : performance.now()) - this.startedAt - this.pausedMs;
    this.allowedMs = Math.min(ranMs + this.timeoutMs, this.capMs);
  }

  /** Gives the function that lets it run again. */
  pause(): () => void {
    const resumeOuter = this.outer?.pause();
    if (this.pauses++ === 0) this.pausedAt = performance.now();
    return () => {
      resumeOuter?.();
      if (--this.pauses > 0) return;
      this.pausedMs += performance.now() - this.pausedAt;
      if (this.onTimeout) this.arm();
    };
  }

  private get capMs(): number {
    return Math.max(this.timeoutMs, Math.min(this.timeoutMs * MAX_TIMEOUTS, LONGEST_RUN_MS));
  }

  /** Progress only moves `endsAt`, so a flood of it sets no timers. */
  private arm(): void {
    clearTimeout(this.timer);
    const now = performance.now();
    const due = Math.min(this.endsAt, now + this.timeoutMs);
    const check = (): void => (this.endsAt > due + 1 ? this.arm() : this.onTimeout?.());
    this.timer = setTimeout(check, Math.min(this.timeoutMs, Math.ceil(due - now)));
  }
}

/** A call's deadline as it stands. One that came from a waiting handler moves with that handler's timer. */
export const deadlineOf = ({ deadline, outerTimer }: { deadline: number; outerTimer?: CallTimer }): number =>
  outerTimer && Number.isFinite(deadline) ? outerTimer.endsAt : deadline;
