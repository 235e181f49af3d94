// The cache on the disk: a checksum, then one line for each result. It is only a help, so no fault in it is an error.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';
import { sha256 } from '@/lib/domain/skill/digest';
import { causeOf, log } from '@/lib/platform/log';
import { packagePath } from '@/lib/platform/paths';

const MAX_BYTES = 128 * 2 ** 20;
const HASH_LENGTH = 64;

export const cacheFileOf = (dataDir: string): string => path.join(dataDir, 'cache', 'scan');

let build: string | undefined;

/** Changes with SkillOps's own code, its packages and Node. It is found once, as a rebuild leaves a running server as it is. */
function buildOf(): string {
  if (build) return build;
  const manifest = packagePath('package.json');
  const { resolve } = createRequire(manifest);
  const packages = Object.keys(JSON.parse(readFileSync(manifest, 'utf8')).dependencies).flatMap(
    (name) =>
      (resolve.paths(name) ?? []).map((folder) => path.join(folder, name, 'package.json')).find(existsSync) ?? [],
  );
  const loader = packagePath('python', 'skillops_loader');
  const sources = readdirSync(loader).flatMap((name) => (name.endsWith('.py') ? path.join(loader, name) : []));
  const files = [packagePath('dist', '.made-from'), manifest, ...packages, ...sources];
  build = sha256(process.version + files.map((file) => sha256(readFileSync(file))).join());
  return build;
}

/** It covers the build and the settings, so a cache that others wrote is dropped just as a damaged one is. */
const checksumOf = (settings: string, body: Uint8Array): string => sha256(buildOf() + settings + sha256(body));

export async function readCacheFile(file: string, settings: string): Promise<string[]> {
  try {
    buildOf();
    const bytes = await readFile(file);
    const body = bytes.subarray(HASH_LENGTH);
    const isSound = bytes.toString('latin1', 0, HASH_LENGTH) === checksumOf(settings, body);
    return isSound && body.length ? body.toString().split('\n') : [];
  } catch {
    return [];
  }
}

/** The write need not be atomic, since a part of a file fails its checksum. Lines past the limit are left out. */
export async function writeCacheFile(file: string, settings: string, lines: string[]): Promise<void> {
  let room = MAX_BYTES;
  const kept = lines.filter((line) => {
    room -= Buffer.byteLength(line) + 1;
    return room >= 0;
  });
  const body = Buffer.from(kept.join('\n'));
  try {
    await mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
    await rm(file, { force: true });
    await writeFile(file, [checksumOf(settings, body), body], { mode: 0o600 });
  } catch (error) {
    log.warn(`The scan's cache could not be saved, so the next scan loads every skill again: ${causeOf(error)}`);
  }
}
