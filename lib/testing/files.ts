import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

export type Files = Record<string, string | Uint8Array>;

export function writeFiles(dir: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    writeFileSync(path.join(dir, name), content);
  }
}

/** A new temporary folder that holds these files. `npm test` removes them all when it ends. */
export function makeFolder(files: Files = {}): string {
  const dir = mkdtempSync(path.join(process.env.TEST_SCRATCH ?? tmpdir(), 'skillops-'));
  writeFiles(dir, files);
  return dir;
}
