import { type Dirent, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { sha256 } from '@/lib/domain/skill/digest';
import { getOrCreate, groupBy } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { decodeUtf8 } from '@/lib/util/parse-json';
import { InputTrace } from './cache/trace';
import { LoadError, notUtf8 } from './problems';

export interface DiskEntry {
  name: string;
  path: string;
  /** What a link leads to. `other` is a broken link, a socket or a device. */
  kind: 'file' | 'folder' | 'other';
  isLink: boolean;
}

interface StoredFile {
  hash: string;
  bytes: Uint8Array;
  executable: boolean;
}

const MAX_TEXT_BYTES = 2 ** 20;
const WORK_SLICE_MS = 10;
/** Any other failure, such as too many open files, may be gone at the next try. */
const LASTING_FAILURES = ['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'];

/** Whether `inner` is `outer` or lies under it. */
export function isWithin(inner: string, outer: string): boolean {
  return inner === outer || inner.startsWith(outer.endsWith(path.sep) ? outer : outer + path.sep);
}

function kindOf(dirent: Dirent, file: string): DiskEntry['kind'] {
  try {
    const target = dirent.isSymbolicLink() ? statSync(file) : dirent;
    if (target.isDirectory()) return 'folder';
    return target.isFile() ? 'file' : 'other';
  } catch {
    return 'other';
  }
}

/** The name before its first dot, in any letter case. */
const stemOf = (name: string): string => name.toLowerCase().replace(/(?<=.)\..*/s, '');

/**
 * One scan's view of the disk. Each folder and file is read once, so all skills see the same shared module. Every look is
 * noted in `trace`, so code that loads a skill must not go round this class, or the cache would miss a change.
 */
export class Disk {
  /** The highest folder from which a skill may take anything. */
  readonly parent: string;
  readonly trace = new InputTrace();
  /** The bytes of every file read so far, by hash. */
  readonly blobs = new Map<string, Uint8Array>();
  private readonly stats = new Map<string, Stats>();
  private readonly realPaths = new Map<string, string>();
  private readonly stems = new Map<string, Map<string, DiskEntry[]>>();
  private readonly folders = new Map<string, Map<string, DiskEntry>>();
  private readonly files = new Map<string, StoredFile>();
  private lastPause = performance.now();

  constructor(readonly skillsDir: string) {
    this.parent = path.dirname(skillsDir);
  }

  /** Reads are synchronous, which is several times faster, so long loops call this to let a live server answer. */
  async yieldIfBusy(): Promise<void> {
    if (performance.now() - this.lastPause < WORK_SLICE_MS) return;
    await setImmediate();
    this.lastPause = performance.now();
  }

  /** `folder` and each folder above it, up to the parent of the skills folder. */
  ancestors(folder: string): string[] {
    if (!isWithin(folder, this.parent)) return [];
    return folder === this.parent ? [folder] : [folder, ...this.ancestors(path.dirname(folder))];
  }

  list(folder: string): DiskEntry[] {
    this.trace.note('list', folder);
    return [...this.entriesOf(folder).values()];
  }

  /** The entries that are named like `name` up to the first dot. Unlike `list`, it depends on nothing else in the folder. */
  withStem(folder: string, name: string): DiskEntry[] {
    const stem = stemOf(name);
    this.trace.note('stem', folder + path.sep + stem);
    try {
      const group = () => groupBy(this.entriesOf(folder).values(), (entry) => stemOf(entry.name));
      return getOrCreate(this.stems, folder, group).get(stem) ?? [];
    } catch {
      return [];
    }
  }

  /** The entry of this name in any letter case. The exact name wins. */
  inAnyCase(folder: string, name: string): DiskEntry | undefined {
    const entries = this.withStem(folder, name).filter((entry) => entry.name.toLowerCase() === name);
    return entries.find((entry) => entry.name === name) ?? entries[0];
  }

  entry(file: string): DiskEntry | undefined {
    this.trace.note('entry', file);
    return this.find(file);
  }

  isFile(file: string): boolean {
    return this.entry(file)?.kind === 'file';
  }

  isFolder(folder: string): boolean {
    return this.entry(folder)?.kind === 'folder';
  }

  /** The files with any of these names, in that order and in any letter case, as on macOS and Windows. */
  filesNamed(folder: string, names: string[]): string[] {
    const files = this.list(folder).filter((entry) => entry.kind === 'file');
    return names.flatMap((name) => files.filter((file) => file.name.toLowerCase() === name)).map((file) => file.path);
  }

  realPath(file: string): string {
    this.trace.note('realPath', file);
    const entry = isWithin(path.dirname(file), this.skillsDir) && this.find(file);
    return entry && !entry.isLink ? path.join(this.resolve(path.dirname(file)), entry.name) : this.resolve(file);
  }

  size(file: string): number {
    this.trace.note('size', file);
    return this.files.get(file)?.bytes.length ?? this.stat(file).size;
  }

  /** Whether it is a plain file of at most `limit` bytes. Reading a pipe would never end. */
  isReadable(file: string, limit: number): boolean {
    return this.stat(file).isFile() && this.size(file) <= limit;
  }

  read(file: string): StoredFile {
    this.trace.note('content', file);
    return getOrCreate(this.files, file, () => {
      const bytes = this.orLoadError(file, () => readFileSync(file));
      const hash = sha256(bytes);
      this.blobs.set(hash, bytes);
      return { bytes, hash, executable: (this.stat(file).mode & 0o100) !== 0 };
    });
  }

  /** The text of a file that describes a skill, with `\n` for line ends. */
  text(file: string): string {
    if (this.size(file) > MAX_TEXT_BYTES)
      throw new LoadError({ file }, msg('folder.file_too_large'), msg('remedy.split_file'));
    const { bytes } = this.read(file);
    try {
      return decodeUtf8(bytes).replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)));
    } catch {
      throw notUtf8({ file });
    }
  }

  private find(file: string): DiskEntry | undefined {
    try {
      return this.entriesOf(path.dirname(file)).get(path.basename(file));
    } catch {
      return undefined;
    }
  }

  private resolve(file: string): string {
    return getOrCreate(this.realPaths, file, () => this.orLoadError(file, () => realpathSync.native(file)));
  }

  private stat(file: string): Stats {
    return getOrCreate(this.stats, file, () => this.orLoadError(file, () => statSync(file)));
  }

  private orLoadError<Result>(file: string, read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      const details = { file: path.basename(file), code: String(Object(error).code) };
      if (!LASTING_FAILURES.includes(details.code)) this.trace.markIncomplete();
      throw new LoadError({ file }, msg('folder.file_unreadable', details), msg('remedy.check_permissions'));
    }
  }

  private entriesOf(folder: string): Map<string, DiskEntry> {
    return getOrCreate(this.folders, folder, () => {
      const dirents = this.orLoadError(folder, () => readdirSync(folder, { withFileTypes: true }));
      dirents.sort((a, b) => (a.name < b.name ? -1 : 1));
      return new Map(
        dirents.map((dirent) => {
          const { name } = dirent;
          const file = path.join(folder, name);
          return [name, { name, path: file, kind: kindOf(dirent, file), isLink: dirent.isSymbolicLink() }];
        }),
      );
    });
  }
}
