/** Sums by slot, which remembers the order in which slots were first added. It is many times faster than a `Map`. */
export class SlotBag {
  size = 0;
  /** The first `size` are in use. */
  readonly slots: Int32Array;
  readonly values: Float64Array;
  private readonly isUsed: Uint8Array;

  constructor(slotCount: number) {
    this.slots = new Int32Array(slotCount);
    this.values = new Float64Array(slotCount);
    this.isUsed = new Uint8Array(slotCount);
  }

  add(slot: number, value: number): void {
    if (!this.isUsed[slot]) this.slots[this.size++] = slot;
    this.isUsed[slot] = 1;
    (this.values[slot] as number) += value;
  }

  clear(): this {
    while (this.size) {
      const slot = this.slots[--this.size] as number;
      this.isUsed[slot] = 0;
      this.values[slot] = 0;
    }
    return this;
  }

  /** The square root of the sum of squares. */
  norm(): number {
    let squares = 0;
    for (let at = 0; at < this.size; at++) squares += (this.values[this.slots[at] as number] as number) ** 2;
    return Math.sqrt(squares);
  }
}
