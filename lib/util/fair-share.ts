import { getOrCreate } from './collections';

/** What a caller must leave free when it takes more: an eighth of what it holds. So a newcomer finds room at once. */
export const reserveFor = (held: number): number => Math.floor(held / 8);

interface Waiter {
  amount: number;
  settle(isGranted: boolean): void;
}

/**
 * Shares a capacity, such as slots or bytes, among callers. A lone caller gets about eight ninths of it. What comes free
 * goes to the waiting caller that holds least, and a full queue drops a wait of the caller that has most in it.
 */
export class FairShare {
  private used = 0;
  private waiting = 0;
  private readonly held = new Map<string, number>();
  /** The caller that was served longest ago comes first. */
  private readonly queues = new Map<string, Waiter[]>();

  constructor(
    private readonly capacity: number,
    private readonly maxWaiting = Number.POSITIVE_INFINITY,
  ) {}

  /** Takes the amount if that needs no wait. Whatever is taken must be given to `release`. */
  tryTake(caller: string, amount = 1): boolean {
    if (this.waiting > 0 && (this.queues.has(caller) || this.heldBy(this.nextCaller()) <= this.heldBy(caller)))
      return false;
    if (!this.fits(caller, amount)) return false;
    this.add(caller, amount);
    return true;
  }

  /** Waits for the amount. It gives false, with nothing taken, after `waitMs` or if the queue has no room for this caller. */
  take(caller: string, amount = 1, waitMs = Number.POSITIVE_INFINITY): Promise<boolean> {
    if (this.tryTake(caller, amount)) return Promise.resolve(true);
    return new Promise((resolve) => {
      const timer = Number.isFinite(waitMs) ? setTimeout(() => this.drop(caller, waiter), waitMs) : undefined;
      const waiter: Waiter = {
        amount,
        settle(isGranted) {
          clearTimeout(timer);
          resolve(isGranted);
        },
      };
      getOrCreate(this.queues, caller, (): Waiter[] => []).push(waiter);
      if (++this.waiting > this.maxWaiting) this.dropFromLongestQueue(caller);
      else this.serve();
    });
  }

  release(caller: string, amount = 1): void {
    this.add(caller, -amount);
    this.serve();
  }

  protected reserveOf(caller: string): number {
    return reserveFor(this.heldBy(caller));
  }

  private heldBy(caller: string): number {
    return this.held.get(caller) ?? 0;
  }

  /** An amount that is larger than the capacity fits when nothing else is held. */
  private fits(caller: string, amount: number): boolean {
    return this.used === 0 || this.used + amount + this.reserveOf(caller) <= this.capacity;
  }

  private add(caller: string, amount: number): void {
    const held = this.heldBy(caller) + amount;
    this.used += amount;
    if (held > 0) this.held.set(caller, held);
    else this.held.delete(caller);
  }

  private nextCaller(): string {
    let next: string | undefined;
    for (const caller of this.queues.keys())
      if (next === undefined || this.heldBy(caller) < this.heldBy(next)) next = caller;
    return next ?? '';
  }

  /** If the next caller's amount does not fit, all wait. Otherwise many small amounts would starve a large one. */
  private serve(): void {
    while (this.waiting > 0) {
      const caller = this.nextCaller();
      const queue = this.queues.get(caller) ?? [];
      const [waiter] = queue;
      if (!waiter || !this.fits(caller, waiter.amount)) return;
      queue.shift();
      this.waiting--;
      this.queues.delete(caller);
      if (queue.length > 0) this.queues.set(caller, queue);
      this.add(caller, waiter.amount);
      waiter.settle(true);
    }
  }

  private dropFromLongestQueue(newcomer: string): void {
    let [caller, longest] = [newcomer, this.queues.get(newcomer) ?? []];
    for (const [other, queue] of this.queues) if (queue.length > longest.length) [caller, longest] = [other, queue];
    const newest = longest.at(-1);
    if (newest) this.drop(caller, newest);
  }

  private drop(caller: string, waiter: Waiter): void {
    const queue = this.queues.get(caller) ?? [];
    queue.splice(queue.indexOf(waiter), 1);
    this.waiting--;
    if (queue.length === 0) this.queues.delete(caller);
    waiter.settle(false);
    this.serve();
  }
}

/** A caller counts as present for this long after it last asked. */
const PRESENT_MS = 60_000;

/** For a limit that users set, such as `max_concurrency`: a caller gets all of it while no other is calling. */
export class WholeWhenAlone extends FairShare {
  private lastCaller = '';
  private lastAskedAt = Number.NEGATIVE_INFINITY;
  private sharedUntil = Number.NEGATIVE_INFINITY;

  override tryTake(caller: string, amount = 1): boolean {
    if (caller !== this.lastCaller) this.sharedUntil = this.lastAskedAt + PRESENT_MS;
    this.lastCaller = caller;
    this.lastAskedAt = performance.now();
    return super.tryTake(caller, amount);
  }

  protected override reserveOf(caller: string): number {
    return this.lastAskedAt < this.sharedUntil ? super.reserveOf(caller) : 0;
  }
}
