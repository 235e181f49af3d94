import path from 'node:path';
import { definitionSchema } from '@/lib/domain/skill/definition';
import { pythonFor } from '@/lib/gateway/runtimes/process';
import { getOrCreate } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { PythonClasses } from '../code/python-classes';
import { PythonCode } from '../code/python-code';
import { resolveModule } from '../code/python-paths';
import { VersionFiles } from '../code/version-files';
import type { EntryPoint, ScanContext } from '../context';
import { fieldsOf } from '../fields/aliases';
import { nameOf, normalise, readSecrets, type UncheckedSkill } from '../fields/normalise';
import { asText } from '../fields/values';
import { readDataFile } from '../parsing/read-data';
import { type SourceNode, sourceOf } from '../parsing/source-node';
import { asFlag, foldKey } from '../parsing/spelling';
import { LoadError, quote, Reporter } from '../problems';
import { listedSkills } from './listing';
import { finishSkill, handlerOf, type LoadedSkill } from './loaded-skill';
import type { RegistryIndex } from './registry-index';

function targetOf(entry: SourceNode): { module: string; className: string } {
  const given = new Map(entry.entries().map(([key, { value }]) => [foldKey(key), asText(value)]));
  const [module = '', afterColon] = (given.get('module') ?? given.get('modulepath') ?? '').split(':');
  return { module, className: given.get('classname') ?? given.get('class') ?? afterColon ?? '' };
}

/** Loads the Python classes that `skills.yaml` files list. */
export class ManifestLoader {
  private readonly classes: PythonClasses;
  private readonly interpreters = new Map<string, Promise<string>>();

  constructor(
    private readonly context: ScanContext,
    private readonly index: RegistryIndex,
  ) {
    this.classes = new PythonClasses(context);
  }

  entries(file: string, report: Reporter): SourceNode[] {
    const entries = listedSkills(readDataFile(this.context.disk, { file, report, matters: () => true, isList: true }));
    if (entries.map(targetOf).some(({ module, className }) => module || className)) return entries;
    report.warn({ file }, msg('code.manifest_empty'), msg('remedy.fill_manifest'));
    return [];
  }

  async load(entry: SourceNode, report: Reporter): Promise<LoadedSkill | null> {
    const { place } = entry;
    const { module, className } = targetOf(entry);
    const listed = fieldsOf(entry, report);
    const defaultName = className.replace(/(?<=[a-z\d])(?=[A-Z])/g, '_').toLowerCase();
    report.skill = nameOf({ fields: listed, defaultName }) || null;
    if (!module || !className) {
      const key = module ? 'class_name' : 'module';
      const message = report.skill
        ? msg('code.named_entry_lacks_key', { name: report.skill, key })
        : msg('code.entry_lacks_key', { key });
      throw new LoadError(place, message, msg('remedy.give_module_and_class'));
    }

    if (this.context.isUpload)
      throw new LoadError(place, msg('code.class_in_upload'), msg('remedy.push_from_checkout'));

    const { file, home } = this.findModule(module, entry);
    const files = new VersionFiles(this.context, path.dirname(file), place, report);
    const reader = new PythonCode(this.context, file, home, files, report);
    const code = await reader.read(true);
    const facts = await this.classes.read({
      python: await this.interpreterFor(code, files, reader.unresolved.length > 0),
      code,
      className,
      root: files.root,
      paths: files.paths,
      network: asFlag(listed.network?.source.value) === true,
      secrets: listed.secrets ? readSecrets(listed.secrets) : [],
      place,
    });

    const own = fieldsOf(sourceOf(facts.attributes, place), new Reporter());
    const fields = { ...own, ...listed };
    if (facts.docstring) fields.description ??= { key: 'description', source: sourceOf(facts.docstring, place) };
    const draft: UncheckedSkill = { place, fields, home: entry, defaultName, handler: file, instructions: '' };
    report.skill = nameOf(draft);
    this.context.classFolders.set(report.skill, files.folder);
    draft.fields = this.index.apply(draft, report);
    const read = normalise(draft, report);
    if (!read) return null;

    // A write that timed out may have happened, so a class that declares writes gets no fallback.
    const { read_only, side_effects } = read.definition;
    const writes = (fields.read_only !== undefined && !read_only) || side_effects.length > 0;
    const ofClass = { class_name: className, falls_back: facts.falls_back && !writes };
    return finishSkill(this.context, { ...read, draft, report }, files, code, ofClass);
  }

  close(): void {
    this.classes.close();
  }

  private findModule(module: string, entry: SourceNode): { file: string; home: string } {
    const { disk } = this.context;
    const parts = module
      .replace(/\.py$/, '')
      .split(/[./\\]/)
      .filter(Boolean);
    for (const home of new Set([...disk.ancestors(path.dirname(entry.place.file)), disk.skillsDir])) {
      const { files, complete } = resolveModule(disk, home, parts);
      const file = files.at(-1);
      const target = path.join(home, ...parts);
      if (complete && (file === `${target}.py` || file?.startsWith(target + path.sep))) return { file, home };
    }
    const remedy = msg('remedy.fix_module_name');
    throw entry.at('module').error(msg('code.no_such_module', { module: quote(module) }), remedy);
  }

  /** Packages are installed only for a class that cannot be imported without them. */
  private async interpreterFor(code: EntryPoint, files: VersionFiles, lacksPackages: boolean): Promise<string> {
    const { python, dataDir, sandbox, disk } = this.context;
    const { packages } = code;
    if (python || !packages || !lacksPackages) return python ?? 'python3';
    return getOrCreate(this.interpreters, packages, async () => {
      const handler = handlerOf(code, files);
      const definition = definitionSchema.parse({ name: '', description: '', kind: 'code', handler });
      const skill = { definition, files: await files.manifest() };
      return pythonFor(skill, { dataDir, python, sandbox, readBlobs: async () => disk.blobs }).catch((error) => {
        throw new LoadError({ file: packages }, reasonOf(error), msg('remedy.fix_requirements'));
      });
    });
  }
}
