// Each process has its own spools. The first keeps them in the data folder itself, and the others under `processes`.

import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { segmentName, segmentsIn } from '@/lib/gateway';
import type { ServerProcess } from './roles';

export function processFolder(dataDir: string, { isFirst, name }: ServerProcess): string {
  if (isFirst) return dataDir;
  const folder = path.join(dataDir, 'processes', name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

function moveSpool(from: string, to: string): void {
  mkdirSync(to, { recursive: true, mode: 0o700 });
  let number = Number.parseInt(segmentsIn(to).at(-1) ?? '0', 10);
  for (const name of segmentsIn(from)) renameSync(path.join(from, name), path.join(to, segmentName(++number)));
  // What is left are lines that Postgres refused.
  for (const name of readdirSync(from))
    appendFileSync(path.join(to, name), readFileSync(path.join(from, name)), { mode: 0o600 });
}

/** After a crash and a start with fewer `--workers`, the first process takes over the logs of those that are gone. */
export function adoptLeftovers(dataDir: string, plan: ServerProcess[]): void {
  const parent = path.join(dataDir, 'processes');
  for (const name of existsSync(parent) ? readdirSync(parent) : []) {
    if (plan.some((one) => one.name === name)) continue;
    for (const spool of ['spool', 'otlp-spool']) {
      const from = path.join(parent, name, spool);
      if (existsSync(from)) moveSpool(from, path.join(dataDir, spool));
    }
    rmSync(path.join(parent, name), { recursive: true });
  }
}
