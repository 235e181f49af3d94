import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { tryLock } from 'fs-native-extensions';
import { CommandError, messageOf } from '@/lib/core/errors';

/**
 * Takes the data folder for this process, and gives the function that lets it go; null if another process has it.
 * The lock is the kernel's, so it ends with the process however that dies.
 */
export function tryLockDataFolder(dataDir: string): (() => void) | null {
  const file = path.join(dataDir, 'server.lock');
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    const descriptor = openSync(file, 'a');
    const release = (): void => closeSync(descriptor);
    if (!tryLock(descriptor)) {
      release();
      return null;
    }
    writeFileSync(file, String(process.pid));
    return release;
  } catch (error) {
    throw new CommandError(
      `Cannot write to the data folder (${messageOf(error)}). Set SKILLOPS_DATA_DIR to a folder that you can write to.`,
    );
  }
}

export function lockDataFolder(dataDir: string): () => void {
  const release = tryLockDataFolder(dataDir);
  if (release) return release;
  const holder = readFileSync(path.join(dataDir, 'server.lock'), 'utf8');
  throw new CommandError(
    `The data folder ${dataDir} is locked by another SkillOps (process ${holder}). Stop that one, or set SKILLOPS_DATA_DIR to another folder.`,
  );
}
