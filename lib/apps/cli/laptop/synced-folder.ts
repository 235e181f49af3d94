// Changes a folder of skills so that a kill at any moment loses nothing. A skill is unpacked out of sight and swapped in.
// Whatever leaves the folder passes through `work`, and is deleted only if it is a copy that nobody has edited.

import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { swapSync, tryLock } from 'fs-native-extensions';
import yauzl from 'yauzl';
import { copyIn, fingerprintOf, OWN_FOLDER, type SyncState, saveState, type WrittenCopy } from './state';

const LOCK_POLL_MS = 100;

/** Waits for any other run. The lock is the kernel's, so it ends with the process however that dies. */
export async function lockFolder(dir: string): Promise<void> {
  const own = path.join(dir, OWN_FOLDER);
  fs.mkdirSync(path.join(own, 'work'), { recursive: true });
  const descriptor = fs.openSync(path.join(own, 'lock'), 'a');
  for (let tries = 0; !tryLock(descriptor); tries++) {
    if (!tries) console.log('Waiting for another sync of this folder...');
    await sleep(LOCK_POLL_MS);
  }
  fs.writeFileSync(path.join(own, '.gitignore'), '*\n');
}

/** The reader refuses a name that leads outside the folder, and a link is written as a plain file. */
async function unpack(archive: Buffer, folder: string): Promise<void> {
  const zip = await yauzl.fromBufferPromise(archive);
  for await (const entry of zip.eachEntry()) {
    const file = path.join(folder, entry.fileName);
    const mode = (entry.externalFileAttributes >>> 16) & 0o100 ? 0o777 : 0o666;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    // `wx` fails where two names differ only in a way that this file system ignores.
    fs.writeFileSync(file, await buffer(await zip.openReadStreamPromise(entry)), { mode, flag: 'wx', flush: true });
  }
}

export class SyncedFolder {
  private readonly work: string;
  /** It only ever holds what sync wrote itself. */
  private readonly scratch: string;

  constructor(
    private readonly dir: string,
    private readonly state: SyncState,
  ) {
    this.work = path.join(dir, OWN_FOLDER, 'work');
    this.scratch = path.join(dir, OWN_FOLDER, 'scratch');
  }

  has(name: string): boolean {
    return Boolean(fs.lstatSync(path.join(this.dir, name), { throwIfNoEntry: false }));
  }

  copyOf(name: string): WrittenCopy | undefined {
    return copyIn(path.join(this.dir, name), name, this.state);
  }

  async install(name: string, archive: Buffer, release: Omit<WrittenCopy, 'fingerprint'>): Promise<void> {
    const [target, staged] = [path.join(this.dir, name), path.join(this.work, name)];
    try {
      await unpack(archive, this.scratch);
      const copy = { ...release, fingerprint: String(fingerprintOf(this.scratch)) };
      this.remember(name, [...(this.state.skills.get(name) ?? []), copy]);
      fs.renameSync(this.scratch, staged);
      if (this.has(name)) this.exchange(staged, target);
      else fs.renameSync(staged, target);
      this.clearWork();
      this.remember(name, [copy]);
    } finally {
      this.clearWork();
    }
  }

  remove(name: string): void {
    if (this.has(name)) fs.renameSync(path.join(this.dir, name), path.join(this.work, name));
    this.clearWork();
    this.remember(name, []);
  }

  /** Finishes a run that was killed. */
  recover(): void {
    const interrupted = fs.readdirSync(this.work).filter((entry) => entry.endsWith('.old'));
    for (const name of interrupted.map((entry) => path.parse(entry).name))
      if (!this.has(name)) fs.renameSync(path.join(this.work, `${name}.old`), path.join(this.dir, name));
    this.clearWork();
  }

  private clearWork(): void {
    fs.rmSync(this.scratch, { recursive: true, force: true });
    for (const entry of fs.readdirSync(this.work)) {
      const [left, { name }] = [path.join(this.work, entry), path.parse(entry)];
      if (copyIn(left, name, this.state)) {
        // A copy that is half deleted would look like an edit.
        fs.renameSync(left, this.scratch);
        fs.rmSync(this.scratch, { recursive: true });
        continue;
      }
      const kept = path.join(this.dir, OWN_FOLDER, 'kept', `${name}-${new Date().toISOString().replace(/\D/g, '')}`);
      fs.mkdirSync(path.dirname(kept), { recursive: true });
      console.log(`${name}: your own copy is now in ${kept}`);
      fs.renameSync(left, kept);
    }
  }

  private exchange(staged: string, target: string): void {
    try {
      swapSync(staged, target);
    } catch {
      // Some file systems, such as NFS, cannot exchange two names. There the skill is absent for a moment.
      fs.renameSync(target, `${staged}.old`);
      fs.renameSync(staged, target);
    }
  }

  private remember(name: string, copies: WrittenCopy[]): void {
    if (copies.length) this.state.skills.set(name, copies);
    else this.state.skills.delete(name);
    saveState(this.dir, this.state);
  }
}
