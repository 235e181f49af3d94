import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { HOUR_MS, MINUTE_MS } from '@/lib/util/time';

const MAX_BYTES = 32 * 2 ** 20;
const MAX_ENTRY_BYTES = 100_000;
/** About 500 phone numbers. Each later call of the trace is searched for every one of them. */
const NEWEST_BYTES = 32_000;
/** If a million keys are evicted in an hour, about one in eight other keys is a false positive. */
const SLOTS = 2 ** 22;

const bytesOf = (value: string): number => 2 * value.length + 32;
const sizeOf = (values: Set<string>): number => [...values].reduce((size, value) => size + bytesOf(value), 256);
const minuteNow = (): number => Math.ceil(performance.now() / MINUTE_MS);

function slotsOf(key: string): number[] {
  const digest = hash('sha1', key, 'buffer');
  return [0, 4, 8].map((at) => digest.readUInt32LE(at) % SLOTS);
}

/**
 * The sensitive values of the last hour, by trace. Evicted traces are noted in a Bloom filter whose slots expire. A
 * false positive only masks too much.
 */
export class SensitiveValueCache {
  private readonly values: LRUCache<string, Set<string>>;
  /** For each slot, the minute until which it counts. */
  private forgottenUntil?: Uint32Array;

  constructor(maxBytes = MAX_BYTES) {
    this.values = new LRUCache({
      ttl: HOUR_MS,
      maxSize: maxBytes,
      sizeCalculation: sizeOf,
      dispose: (_, key, reason) => reason === 'evict' && this.values.getRemainingTTL(key) > 0 && this.forget(key),
    });
  }

  get(key: string): Set<string> | undefined {
    return this.values.get(key);
  }

  set(key: string, values: Set<string>): void {
    if (sizeOf(values) > Math.min(MAX_ENTRY_BYTES, this.values.maxSize)) this.forget(key);
    else this.values.set(key, values);
  }

  /** For a trace that may go on for days: keeps as many of the first values as fit. Give the newest first. */
  setNewest(key: string, values: Set<string>): void {
    let room = NEWEST_BYTES;
    const kept = new Set<string>();
    for (const value of values) {
      if (bytesOf(value) > room) continue;
      room -= bytesOf(value);
      kept.add(value);
    }
    this.set(key, kept);
  }

  /** Whether values of this key may have been dropped in the last hour. */
  hasForgotten(key: string): boolean {
    const { forgottenUntil } = this;
    return forgottenUntil !== undefined && slotsOf(key).every((slot) => (forgottenUntil[slot] ?? 0) >= minuteNow());
  }

  forget(key: string): void {
    this.forgottenUntil ??= new Uint32Array(SLOTS);
    for (const slot of slotsOf(key)) this.forgottenUntil[slot] = minuteNow() + HOUR_MS / MINUTE_MS;
  }
}
