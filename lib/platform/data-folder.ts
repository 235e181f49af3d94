import { hash } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';
import { CommandError, messageOf } from '@/lib/util/errors';

/** The folder inside the data folder that handlers get as `ctx.dataDir`. */
export const SKILL_DATA = 'skill-data';
const LOCK_FILE = 'server.lock';
const STOPPING = ', stopping';
// With a socket's name, this stays under the 104 bytes that macOS allows for its path.
const MAX_SOCKET_FOLDER_BYTES = 85;
const POLL_MS = 200;
const LONGEST_STOP_MS = 80_000;

/**
 * Locks the data folder, and returns the function that unlocks it. Null if another process has the lock.
 * The lock is the kernel's, so it ends with the process however that dies.
 */
export function tryLockDataFolder(dataDir: string): (() => void) | null {
  const file = path.join(dataDir, LOCK_FILE);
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

/** Tells a server that starts now that it need only wait. */
export function markStopping(dataDir: string): void {
  try {
    appendFileSync(path.join(dataDir, LOCK_FILE), STOPPING);
  } catch {
    // A full disk must not keep the server from stopping.
  }
}

/** As `tryLockDataFolder`, but it waits for a server that is stopping, and refuses if one is running. */
export async function lockDataFolder(dataDir: string): Promise<() => void> {
  for (let waited = 0; ; waited += POLL_MS) {
    const release = tryLockDataFolder(dataDir);
    if (release) return release;
    const holder = readFileSync(path.join(dataDir, LOCK_FILE), 'utf8');
    if (!holder.endsWith(STOPPING) || waited > LONGEST_STOP_MS)
      throw new CommandError(
        `The data folder ${dataDir} is locked by another SkillOps (process ${holder}). Stop that one, or set SKILLOPS_DATA_DIR to another folder.`,
      );
    if (!waited) console.log(`Waiting for the SkillOps that has the data folder (process ${holder})...`);
    await sleep(POLL_MS);
  }
}

/** The server's sockets ask for no password, so they are in a folder that only this user can enter. */
export function socketFolder(dataDir: string): string {
  const own = path.join(realpathSync(dataDir), 'run');
  const fits = Buffer.byteLength(own) <= MAX_SOCKET_FOLDER_BYTES;
  const folder = fits ? own : path.join(tmpdir(), `skillops-${hash('sha256', own).slice(0, 16)}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (!fits && lstatSync(folder).uid !== process.getuid?.()) {
    throw new CommandError(`${folder} belongs to another user. Remove it, or set SKILLOPS_DATA_DIR to a shorter path.`);
  }
  return folder;
}
