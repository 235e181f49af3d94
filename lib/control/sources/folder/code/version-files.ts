import path from 'node:path';
import { type FileManifest, MAX_BYTES, MAX_FILES } from '@/lib/domain/skill/definition';
import { msg } from '@/lib/util/message';
import type { ScanContext } from '../context';
import { type DiskEntry, isWithin } from '../disk';
import { isJunk, isSecretFile } from '../ignored';
import { LoadError, type Position, type Reporter } from '../problems';
import { isScenarioFile } from '../scenarios';

const LIMITS = msg('folder.limits', { files: MAX_FILES, mebibytes: MAX_BYTES / 2 ** 20 });

/** The files that one version needs, with the folder that contains them all as `root`. */
export class VersionFiles {
  root: string;
  private readonly sizes = new Map<string, number>();
  private bytes = 0;

  constructor(
    private readonly context: ScanContext,
    readonly folder: string,
    private readonly place: Position,
    private readonly report: Reporter,
  ) {
    this.root = folder;
  }

  /** Moves the root up until it contains `folder`. */
  raiseRoot(folder: string): void {
    while (!isWithin(folder, this.root)) this.root = path.dirname(this.root);
  }

  get paths(): string[] {
    return [...this.sizes.keys()];
  }

  relative(file: string): string {
    return path.relative(this.root, file) || '.';
  }

  /** Adds a required file, or throws if the version would be too large. */
  add(file: string): void {
    if (this.sizes.has(file)) return;
    const size = this.context.disk.size(file);
    if (!this.hasRoom(1, size)) {
      const message = msg('folder.over_limits', { file: path.relative(this.folder, file), limits: LIMITS });
      throw new LoadError(this.place, message, msg('remedy.move_large_data'));
    }
    this.sizes.set(file, size);
    this.bytes += size;
    this.raiseRoot(path.dirname(file));
  }

  /** Its scenarios are left out, so that editing them needs no release. */
  addOwnFolder(): void {
    for (const file of this.filesUnder(this.folder))
      if (path.dirname(file) !== this.folder || !isScenarioFile(file)) this.add(file);
  }

  /** Adds a file or folder that code seems to name. That is a guess, so being too large is only a warning. */
  addMentioned(entry: DiskEntry, namedAt: Position): boolean {
    const isHidden = /(^|\/)\.[^./]/.test(path.relative(path.dirname(namedAt.file), entry.path));
    if (isHidden || !this.mayStore(entry, namedAt)) return false;
    const files: string[] = [];
    let bytes = 0;
    for (const file of entry.kind === 'folder' ? this.filesUnder(entry.path) : [entry.path]) {
      if (this.sizes.has(file)) continue;
      files.push(file);
      bytes += this.context.disk.size(file);
      if (this.hasRoom(files.length, bytes)) continue;
      const message = msg('folder.named_file_too_large', { file: entry.name, limits: LIMITS });
      this.report.warn(namedAt, message, msg('remedy.keep_data_outside'));
      return false;
    }
    for (const file of files) this.add(file);
    return true;
  }

  /** Reads the files, which puts their bytes among the disk's blobs. */
  async manifest(): Promise<FileManifest> {
    const entries: [string, FileManifest[string]][] = [];
    for (const file of [...this.sizes.keys()].sort()) {
      const { hash, bytes, executable } = this.context.disk.read(file);
      entries.push([this.relative(file), { hash, size: bytes.length, ...(executable && { executable }) }]);
      await this.context.disk.yieldIfBusy();
    }
    return Object.fromEntries(entries);
  }

  private hasRoom(files: number, bytes: number): boolean {
    return this.sizes.size + files <= MAX_FILES && this.bytes + bytes <= MAX_BYTES;
  }

  private *filesUnder(folder: string, above: string[] = []): Generator<string> {
    const { disk, skillFolders } = this.context;
    const real = disk.realPath(folder);
    if (above.includes(real)) return;
    for (const entry of disk.list(folder)) {
      if (entry.kind === 'folder') disk.trace.note('isSkill', entry.path);
      if (skillFolders.has(entry.path) || !this.mayStore(entry, { file: entry.path })) continue;
      if (entry.kind === 'file') yield entry.path;
      else yield* this.filesUnder(entry.path, [...above, real]);
    }
  }

  private mayStore(entry: DiskEntry, place: Position): boolean {
    const { disk, dataDir } = this.context;
    if (this.sizes.has(entry.path)) return true;
    if (entry.kind === 'other' || isJunk(disk, entry) || isWithin(entry.path, dataDir)) return false;
    if (entry.kind === 'file' && isSecretFile(entry.path)) {
      this.report.warn(place, msg('folder.credential_file', { file: entry.name }), msg('remedy.use_secrets'));
      return false;
    }
    if (!entry.isLink || this.isSafeLink(entry)) return true;
    this.report.warn(place, msg('folder.unsafe_link', { link: entry.name }), msg('remedy.copy_linked_file'));
    return false;
  }

  /** Callers can read an instruction skill's files, so a link must not hand them just any file of the machine. */
  private isSafeLink(link: DiskEntry): boolean {
    const { disk, dataDir } = this.context;
    const target = disk.realPath(link.path);
    const own = disk.realPath(this.folder);
    if (isSecretFile(target) || isWithin(target, dataDir) || isWithin(own, target)) return false;
    const homes = [own, disk.realPath(disk.skillsDir), disk.realPath(disk.parent)];
    return homes.some((home) => isWithin(target, home) && !/(^|\/)\./.test(path.relative(home, target)));
  }
}
