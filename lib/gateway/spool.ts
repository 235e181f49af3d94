import { closeSync, mkdirSync, openSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { noteFailure, noteSuccess } from '@/lib/platform/failures';
import { sumOf } from '@/lib/util/collections';

/** One segment becomes one statement, which must stay short: embedded Postgres runs one at a time. */
const SEGMENT_BYTES = 2 ** 19;

interface Segment {
  file: string;
  bytes: number;
}

export const segmentName = (number: number): string => `${String(number).padStart(12, '0')}.jsonl`;

/** The names of a spool's segments, oldest first. */
export const segmentsIn = (dir: string): string[] =>
  readdirSync(dir)
    .filter((name) => /^\d+\.jsonl$/.test(name))
    .sort();

/** A segment that another program has removed or emptied is reported as lost. */
async function linesIn({ file, bytes }: Segment): Promise<string[]> {
  const data = await readFile(file).catch((error) => (error.code === 'ENOENT' ? Buffer.of() : Promise.reject(error)));
  if (data.length < bytes) noteFailure('keep_log', `${bytes - data.length} bytes of ${file} are gone.`);
  // What follows the last line end is nothing, or half a line from a write that never finished.
  return data.toString().split('\n').slice(0, -1);
}

/** Lines on local disk that wait for the database. They outlive this process, though not the disk. */
export class Spool {
  private readonly sealed: Set<Segment>;
  private open: (Segment & { descriptor: number }) | undefined;
  private nextNumber: number;
  bytes: number;
  /** Lines of calls that were already running when the disk failed. */
  private unwritten = '';
  private buffered = '';
  private nextWrite: Promise<void> | undefined;

  constructor(
    private readonly dir: string,
    private readonly maxBytes: number,
  ) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const names = segmentsIn(dir);
    const files = names.map((name) => path.join(dir, name));
    this.sealed = new Set(files.map((file) => ({ file, bytes: statSync(file).size })));
    this.nextNumber = Number.parseInt(names.at(-1) ?? '0', 10) + 1;
    this.bytes = sumOf([...this.sealed].map(({ bytes }) => bytes));
  }

  /** Whether the disk has taken everything that was appended. */
  get isWritten(): boolean {
    return !this.unwritten;
  }

  hasRoom(): boolean {
    if (this.unwritten) this.append('');
    return !this.unwritten && this.bytes < this.maxBytes;
  }

  /** The lines are with the operating system when this returns, unless the disk refuses them; it never throws. */
  append(lines: string): void {
    const text = this.unwritten + this.buffered + lines;
    if (!text) return;
    const data = Buffer.from(text);
    this.buffered = '';
    try {
      const segment = this.open ?? this.openSegment();
      writeFileSync(segment.descriptor, data);
      segment.bytes += data.length;
      this.bytes += data.length;
      if (this.unwritten) noteSuccess('write_log');
      this.unwritten = '';
      if (segment.bytes >= SEGMENT_BYTES) this.seal();
    } catch (error) {
      noteFailure('write_log', error);
      this.unwritten = text;
      // The write may have left half a line, which must stay the last of its segment.
      this.seal();
    }
  }

  /** As `append`, with one write for all the calls that end in this turn of the event loop. */
  appendSoon(lines: string): Promise<void> {
    this.buffered += lines;
    this.nextWrite ??= setImmediate().then(() => {
      this.nextWrite = undefined;
      this.append('');
    });
    return this.nextWrite;
  }

  /**
   * Hands over everything appended so far, a segment at a time. A segment is deleted once `store` has resolved. One that
   * cannot be read or deleted does not hold up the others; it stays for the next time, and this rejects at the end.
   */
  async drain(store: (lines: string[]) => Promise<void>): Promise<void> {
    this.append('');
    this.seal();
    const errors: unknown[] = [];
    for (const segment of [...this.sealed]) {
      const lines = await linesIn(segment).catch((error) => void errors.push(error));
      if (!lines) continue;
      if (lines.length) await store(lines);
      await rm(segment.file, { force: true }).then(
        () => {
          this.sealed.delete(segment);
          this.bytes -= segment.bytes;
        },
        (error) => errors.push(error),
      );
    }
    if (errors.length) throw errors[0];
  }

  private openSegment(): Segment & { descriptor: number } {
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    const file = path.join(this.dir, segmentName(this.nextNumber++));
    this.open = { file, bytes: 0, descriptor: openSync(file, 'ax', 0o600) };
    return this.open;
  }

  private seal(): void {
    const segment = this.open;
    if (!segment) return;
    this.open = undefined;
    this.sealed.add(segment);
    closeSync(segment.descriptor);
  }
}
