import { sha256 } from '@/lib/domain/skill/digest';
import type { Disk } from '../disk';
import type { ScanOptions } from '../options';
import { cacheFileOf, readCacheFile, writeCacheFile } from './cache-file';
import { type InputStates, withoutImplied } from './inputs';
import { partsOf, type ScanInput } from './trace';

interface Entry {
  key: string;
  inputs: ScanInput[];
  /** The hash of the states that the inputs had. */
  digest: string;
  /** The keys of the results that the work itself remembered. They stay for as long as this entry does. */
  inner: string[];
  result: unknown;
}

/**
 * Results of earlier scans, each with everything that its work looked at. A result is used again only while all of that
 * is the same. What a scan does not use is dropped, so the cache grows only with the folder.
 */
export class ScanCache {
  /** The lines that the next scan gets, by key. */
  private readonly kept = new Map<string, string>();
  private readonly added: Pick<Entry, 'key' | 'inputs'>[] = [];
  private readonly asked: string[] = [];
  private readonly checked = new Map<string, Entry | null>();

  private constructor(
    private readonly disk: Disk,
    private readonly states: InputStates,
    private readonly file: string | null,
    private readonly settings: string,
    private readonly earlier: Map<string, { line: string; entry: Entry }>,
  ) {}

  /** Without `useCache`, it holds nothing and saves nothing. */
  static async open(disk: Disk, states: InputStates, options: ScanOptions): Promise<ScanCache> {
    const { python, skillEnv, dataDir, sandbox, importSeconds, useCache, isUpload } = options;
    const file = useCache && !isUpload ? cacheFileOf(dataDir) : null;
    const settings = JSON.stringify([disk.skillsDir, python, skillEnv, dataDir, sandbox, importSeconds]);
    const earlier: ScanCache['earlier'] = new Map();
    for (const line of file ? await readCacheFile(file, settings) : []) {
      const entry: Entry = JSON.parse(line);
      earlier.set(entry.key, { line, entry });
      await disk.yieldIfBusy();
    }
    return new ScanCache(disk, states, file, settings, earlier);
  }

  async has(name: string): Promise<boolean> {
    return (await this.find(sha256(name))) !== null;
  }

  /** Does `work`, unless its result is known. `name` must hold all that the work is given. The result must be JSON. */
  async remember<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    if (!this.file) return work();
    const { trace } = this.disk;
    const key = sha256(name);
    const firstInner = this.asked.push(key);
    const known = await this.find(key);
    if (known) {
      // The caller may change the result, so it is given out once.
      this.checked.set(key, null);
      for (const used of [key, ...known.inner]) {
        const line = this.earlier.get(used)?.line;
        if (line && !this.kept.has(used)) this.kept.set(used, line);
      }
      if (trace.isRecording) for (const input of known.inputs) trace.note(...partsOf(input));
      return known.result as Result;
    }
    const [result, recording] = await trace.record(work);
    if (!recording.isComplete) return result;
    const inputs = withoutImplied(recording.inputs);
    const entry: Entry = {
      key,
      inputs,
      digest: await this.digestOf(inputs),
      inner: this.asked.slice(firstInner),
      result,
    };
    this.kept.set(key, JSON.stringify(entry));
    this.added.push({ key, inputs });
    return result;
  }

  async save(): Promise<void> {
    if (!this.file || (this.added.length === 0 && this.kept.size === this.earlier.size)) return;
    for (const { key, inputs } of this.added) {
      if (!inputs.every((input) => this.states.isSettled(input))) this.kept.delete(key);
      await this.disk.yieldIfBusy();
    }
    await writeCacheFile(this.file, this.settings, [...this.kept.values()]);
  }

  private async find(key: string): Promise<Entry | null> {
    const entry = this.earlier.get(key)?.entry;
    if (entry && !this.checked.has(key))
      this.checked.set(key, entry.digest === (await this.digestOf(entry.inputs)) ? entry : null);
    return this.checked.get(key) ?? null;
  }

  private async digestOf(inputs: ScanInput[]): Promise<string> {
    return sha256((await this.states.of(inputs)).join('\0'));
  }
}
