import { appendFile, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { noteFailure } from '@/lib/platform/failures';

const MAX_BYTES = 8 * 2 ** 20;

/** Call log lines that Postgres rejects permanently, kept for inspection. A full file replaces the older file. */
export class DeadLetterFile {
  private readonly file: string;
  private readonly olderFile: string;

  constructor(dir: string) {
    this.file = path.join(dir, 'refused.jsonl');
    this.olderFile = path.join(dir, 'refused.older.jsonl');
  }

  async add(lines: string[]): Promise<void> {
    noteFailure('keep_log', `Postgres refused ${lines.length} lines of the call log. They are kept in ${this.file}.`);
    await appendFile(this.file, `${lines.join('\n')}\n`, { mode: 0o600 });
    if ((await stat(this.file)).size >= MAX_BYTES) await rename(this.file, this.olderFile);
  }

  /** Keeps only the lines that `choose` gives back. It must not run at the same time as `add`. */
  async filter(choose: (lines: string[]) => Promise<string[]>): Promise<void> {
    for (const file of [this.file, this.olderFile]) {
      const text = await readFile(file, 'utf8').catch((error) =>
        error.code === 'ENOENT' ? '' : Promise.reject(error),
      );
      const lines = text.split('\n').filter(Boolean);
      const kept = await choose(lines);
      if (kept.length < lines.length) await writeFile(file, kept.map((line) => `${line}\n`).join(''));
    }
  }

  async removeBefore(cutoff: Date): Promise<void> {
    for (const file of [this.file, this.olderFile]) {
      const found = await stat(file).catch(() => null);
      if (found && found.mtime < cutoff) await rm(file);
    }
  }
}
