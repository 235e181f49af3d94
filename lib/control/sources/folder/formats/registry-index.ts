import path from 'node:path';
import { msg } from '@/lib/util/message';
import type { Disk } from '../disk';
import { type FieldMap, fieldsOf, pickFields } from '../fields/aliases';
import { nameOf, type UncheckedSkill } from '../fields/normalise';
import { asText } from '../fields/values';
import { readDataFile } from '../parsing/read-data';
import type { SourceNode } from '../parsing/source-node';
import { quote, Reporter } from '../problems';
import { listedSkills } from './listing';

const INDEX_NAMES = ['index.yaml', 'index.yml', 'index.json'];

/** `registry/index.yaml`, inside or beside the skills folder: a team's record of versions, groups and owners. */
export class RegistryIndex {
  /** If so, no skill starts enabled, since the index may have disabled any of them. */
  readonly isUnreadable: boolean = false;
  readonly file: string | undefined;
  private readonly entries = new Map<string, SourceNode>();
  private readonly used = new Set<SourceNode>();

  constructor(
    private readonly disk: Disk,
    private readonly report: Reporter,
  ) {
    const [file] = [disk.skillsDir, disk.parent]
      .map((folder) => disk.inAnyCase(folder, 'registry'))
      .flatMap((entry) => (entry?.kind === 'folder' ? disk.filesNamed(entry.path, INDEX_NAMES) : []));
    this.file = file;
    if (!file) return;
    try {
      for (const entry of listedSkills(readDataFile(disk, { file, report, matters: () => true }))) this.add(entry);
    } catch (error) {
      this.isUnreadable = true;
      report.caught(error, file);
      report.warn({ file }, msg('folder.index_unreadable'));
    }
  }

  /** Finds a skill's entry, which then counts as used. */
  use(name: string, defaultName: string): SourceNode | undefined {
    for (const key of [name, defaultName]) this.disk.trace.note('listed', key);
    const entry = this.entries.get(name) ?? this.entries.get(defaultName);
    if (entry) this.used.add(entry);
    return entry;
  }

  describe(name: string): string {
    return this.entries.get(name)?.describe() ?? '';
  }

  /** The draft's fields, merged with those of its index entry. */
  apply(draft: UncheckedSkill, report: Reporter): FieldMap {
    const entry = this.use(nameOf(draft), draft.defaultName);
    if (!entry) return draft.fields;
    const listed = fieldsOf(entry, report);
    const [own, theirs] = [draft.fields, listed].map(({ version }) => version && asText(version.source.value));
    if (listed.version && own && own !== theirs) {
      const message = msg('folder.index_version_differs', { name: nameOf(draft), listed: String(theirs), own });
      report.warn(listed.version.source.place, message, msg('remedy.match_versions'));
    }
    const record = pickFields(listed, ['version', 'group', 'owner', 'enabled', 'disabled']);
    return { ...pickFields(listed, ['summary', 'tags', 'requires_approval']), ...draft.fields, ...record };
  }

  /** `known` holds the names of skills that did not load, too. */
  warnOfUnused(known: Set<string>): void {
    for (const [name, entry] of this.entries) {
      if (this.used.has(entry) || known.has(name)) continue;
      const message = msg('folder.index_unknown_skill', { name: quote(name) });
      this.report.warn(entry.place, message, msg('remedy.fix_or_remove'));
    }
  }

  private add(entry: SourceNode): void {
    const folder = asText(entry.at('path').value).replace(/\/(skill\.\w+)?$/i, '');
    const name = nameOf({
      fields: fieldsOf(entry, new Reporter()),
      defaultName: asText(entry.at('id').value) || path.basename(folder),
    });
    if (this.entries.has(name))
      this.report.warn(entry.place, msg('folder.index_duplicate', { name: quote(name) }), msg('remedy.keep_one'));
    else if (name) this.entries.set(name, entry);
  }
}
