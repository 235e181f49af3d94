/** The reason of a caller's signal when the caller asked to stop, and did not merely lose its connection. */
export const ASKED_TO_STOP = 'The client cancelled the request.';

/** A signal is costly to make, so a call that ends sooner than this is never watched. */
const WATCH_AFTER_MS = 100;

/** Tells a call that its caller no longer wants the answer. */
export class Cancellation {
  constructor(
    private readonly signal: () => AbortSignal,
    private readonly onlyIfAsked = false,
  ) {}

  get hasHappened(): boolean {
    const { aborted, reason } = this.signal();
    return aborted && (!this.onlyIfAsked || reason === ASKED_TO_STOP);
  }

  /** The same, except that a lost connection does not count. */
  ifAsked(): Cancellation {
    return new Cancellation(this.signal, true);
  }

  /** Gives the function that stops watching. */
  watch(onCancel: () => void): () => void {
    let signal: AbortSignal | undefined;
    const check = (): unknown => this.hasHappened && onCancel();
    const timer = setTimeout(() => {
      signal = this.signal();
      if (signal.aborted) check();
      else signal.addEventListener('abort', check);
    }, WATCH_AFTER_MS);
    return () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', check);
    };
  }
}
