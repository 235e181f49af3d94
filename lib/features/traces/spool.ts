import { closeSync, mkdirSync, openSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { readFile, unlink } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sumOf } from '@/lib/core/collections';
import { causeOf, warn } from '@/lib/platform/log';

/** One segment becomes one statement, which must stay short: embedded Postgres runs one at a time. */
const SEGMENT_BYTES = 2 ** 19;

interface Segment {
  file: string;
  bytes: number;
}

/** Lines on local disk that wait for the database. They outlive this process, though not the disk. */
export class Spool {
  private readonly sealed: Segment[];
  private open: (Segment & { descriptor: number }) | undefined;
  private nextNumber: number;
  bytes: number;
  /** Lines of calls that were already running when the disk failed. */
  private unwritten = '';
  private gathered = '';
  private nextWrite: Promise<void> | undefined;

  constructor(
    private readonly dir: string,
    private readonly maxBytes: number,
  ) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const names = readdirSync(dir)
      .filter((name) => /^\d+\.jsonl$/.test(name))
      .sort();
    this.sealed = names.map((name) => ({ file: path.join(dir, name), bytes: statSync(path.join(dir, name)).size }));
    this.nextNumber = Number.parseInt(names.at(-1) ?? '0', 10) + 1;
    this.bytes = sumOf(this.sealed.map(({ bytes }) => bytes));
  }

  hasRoom(): boolean {
    if (this.unwritten) this.append('');
    return !this.unwritten && this.bytes < this.maxBytes;
  }

  /** The lines are with the operating system when this returns, unless the disk refuses them; it never throws. */
  append(lines: string): void {
    const text = this.unwritten + this.gathered + lines;
    if (!text) return;
    const data = Buffer.from(text);
    this.gathered = '';
    try {
      const segment = this.open ?? this.begin();
      writeFileSync(segment.descriptor, data);
      segment.bytes += data.length;
      this.bytes += data.length;
      this.unwritten = '';
      if (segment.bytes >= SEGMENT_BYTES) this.seal();
    } catch (error) {
      if (!this.unwritten) warn(`Cannot write the call log, so calls are refused until that works: ${causeOf(error)}`);
      this.unwritten = text;
      // The write may have left half a line, which must stay the last of its segment.
      this.seal();
    }
  }

  /** As `append`, with one write for all the calls that end in this turn of the event loop. */
  appendSoon(lines: string): Promise<void> {
    this.gathered += lines;
    this.nextWrite ??= setImmediate().then(() => {
      this.nextWrite = undefined;
      this.append('');
    });
    return this.nextWrite;
  }

  /** Hands over everything appended so far, a segment at a time. A segment is deleted once `store` has resolved. */
  async drain(store: (lines: string[]) => Promise<void>): Promise<void> {
    this.append('');
    this.seal();
    for (const segment of [...this.sealed]) {
      // What follows the last line end is nothing, or half a line from a write that never finished.
      const lines = (await readFile(segment.file, 'utf8')).split('\n').slice(0, -1);
      if (lines.length) await store(lines);
      await unlink(segment.file);
      this.sealed.shift();
      this.bytes -= segment.bytes;
    }
  }

  private begin(): Segment & { descriptor: number } {
    const file = path.join(this.dir, `${String(this.nextNumber++).padStart(12, '0')}.jsonl`);
    this.open = { file, bytes: 0, descriptor: openSync(file, 'ax', 0o600) };
    return this.open;
  }

  private seal(): void {
    const segment = this.open;
    if (!segment) return;
    this.open = undefined;
    this.sealed.push(segment);
    closeSync(segment.descriptor);
  }
}
