import { lstatSync, statSync } from 'node:fs';
import path from 'node:path';
import { MAX_BYTES } from '@/lib/domain/skill/definition';
import { getOrCreate } from '@/lib/util/collections';
import { Disk, type DiskEntry } from '../disk';
import { type InputKind, partsOf, type ScanInput } from './trace';

type DiskKind = keyof typeof ON_DISK;
/** How to find the state of the inputs that are not on the disk. */
export type OtherInputs = Record<Exclude<InputKind, DiskKind>, (subject: string) => string | Promise<string>>;

/** A file system's clock may lag by a tick, and some count only in whole seconds, or in twos. */
const CLOCK_LAG_MS = { fine: 20, coarse: 2000 };

const describe = (entries: DiskEntry[]): string =>
  entries.map(({ name, kind, isLink }) => `${name}/${kind}/${isLink}`).join('/');
const withStem = (disk: Disk, stem: string) => disk.withStem(path.dirname(stem), path.basename(stem));

const ON_DISK = {
  /** The bytes are compared, since neither a file's size nor its times prove that it is the same. */
  content(disk: Disk, file: string): string {
    if (!disk.isReadable(file, MAX_BYTES)) return 'not stored';
    const { hash, executable } = disk.read(file);
    return `${hash} ${executable}`;
  },
  size: (disk: Disk, file: string) => String(disk.size(file)),
  list: (disk: Disk, folder: string) => describe(disk.list(folder)),
  entry: (disk: Disk, file: string) => describe([disk.entry(file) ?? []].flat()),
  stem: (disk: Disk, stem: string) => describe(withStem(disk, stem)),
  realPath: (disk: Disk, file: string) => disk.realPath(file),
  /** For a file that is no part of a version, and may be huge or secret. No program can set `ctime` back. */
  stamp: (_: Disk, file: string) =>
    [lstatSync(file), statSync(file)].map(({ ino, size, ctimeMs }) => `${ino} ${size} ${ctimeMs}`).join(),
} satisfies Partial<Record<InputKind, unknown>>;

const isOnDisk = (kind: InputKind): kind is DiskKind => kind in ON_DISK;

function stateOnDisk(disk: Disk, kind: DiskKind, subject: string): string {
  try {
    return ON_DISK[kind](disk, subject);
  } catch {
    return 'unreadable';
  }
}

/** Leaves out the inputs that others imply, which halves the work of checking them. */
export function withoutImplied(inputs: Set<ScanInput>): ScanInput[] {
  return [...inputs].filter((input) => {
    const [kind, subject] = partsOf(input);
    if (kind === 'size') return !inputs.has(`content ${subject}`);
    return !((kind === 'entry' || kind === 'stem') && inputs.has(`list ${path.dirname(subject)}`));
  });
}

/** The state of each input, as one scan sees it. */
export class InputStates {
  private readonly began = Date.now();
  private readonly states = new Map<ScanInput, string>();
  private readonly settled = new Map<ScanInput, boolean>();
  private later?: Disk;

  constructor(
    private readonly disk: Disk,
    private readonly others: OtherInputs,
  ) {}

  async of(inputs: ScanInput[]): Promise<string[]> {
    const states: string[] = [];
    for (const input of inputs) {
      let state = this.states.get(input);
      if (state === undefined) {
        const [kind, subject] = partsOf(input);
        state = isOnDisk(kind) ? stateOnDisk(this.disk, kind, subject) : await this.others[kind](subject);
        this.states.set(input, state);
      }
      states.push(state);
    }
    return states;
  }

  /**
   * Whether an input stayed the same during the scan. Call it when the scan has ended. The compiler and Python read the
   * disk themselves, so after an edit in mid-scan their answer may belong to other bytes than those that were hashed.
   */
  isSettled(input: ScanInput): boolean {
    return getOrCreate(this.settled, input, () => {
      const [kind, subject] = partsOf(input);
      if (!isOnDisk(kind)) return true;
      this.later ??= new Disk(this.disk.skillsDir);
      if (stateOnDisk(this.later, kind, subject) !== this.states.get(input)) return false;
      if (kind === 'stem') return !withStem(this.later, subject).some((entry) => this.wasTouched(entry.path));
      return !(['content', 'list', 'stamp'].includes(kind) && this.wasTouched(subject));
    });
  }

  private wasTouched(file: string): boolean {
    try {
      return [lstatSync(file), statSync(file)].some(({ ctimeMs }) => {
        const lag = ctimeMs % 1000 ? CLOCK_LAG_MS.fine : CLOCK_LAG_MS.coarse;
        return ctimeMs > this.began - lag && ctimeMs < Date.now() + lag;
      });
    } catch {
      return false;
    }
  }
}
