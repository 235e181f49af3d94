import path from 'node:path';
import { isObject, type JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { readNodeCode } from '../code/node-code';
import { PythonCode } from '../code/python-code';
import { definesRun } from '../code/python-modules';
import { VersionFiles } from '../code/version-files';
import type { EntryPoint, ScanContext } from '../context';
import { DATA_NAMES, HANDLER_NAMES, MARKDOWN_NAMES } from '../discover';
import type { Disk } from '../disk';
import { CATALOGUE_FIELDS, definitionFields, type FieldMap, fieldsOf, isFieldKey, pickFields } from '../fields/aliases';
import { nameOf, normalise, type UncheckedSkill } from '../fields/normalise';
import { isJsonSchema, readParameters } from '../fields/signature';
import { readMarkdown } from '../parsing/frontmatter';
import { readDataFile } from '../parsing/read-data';
import type { SourceNode } from '../parsing/source-node';
import { LoadError, Reporter } from '../problems';
import { type ExportedLayout, readLayout, restoreLayout } from './exported-layout';
import { finishSkill, type LoadedSkill } from './loaded-skill';
import type { RegistryIndex } from './registry-index';

const SCHEMA_NAMES = ['schema.json', 'schema.yaml', 'schema.yml'];

interface FolderDraft extends UncheckedSkill {
  /** The files that define the skill. */
  sources: string[];
}

function findHandler(disk: Disk, folder: string): string | null {
  const handlers = disk.filesNamed(folder, HANDLER_NAMES);
  // JavaScript beside TypeScript is its compiled copy.
  const sources = handlers.some((file) => /ts$/i.test(file)) ? handlers.filter((file) => !/js$/i.test(file)) : handlers;
  const [handler = null, rival] = sources;
  if (handler && rival) {
    const message = msg('folder.two_handlers', { first: path.basename(handler), second: path.basename(rival) });
    throw new LoadError({ file: rival }, message, msg('remedy.remove_or_rename'));
  }
  return handler ?? disk.filesNamed(folder, ['skill.py'])[0] ?? null;
}

/** OpenAI wraps a tool in `function`, and some teams wrap theirs in `skill`. */
function unwrapped(source: SourceNode): SourceNode {
  const inner = [source.at('function'), source.at('skill')].find(({ value }) => isObject(value));
  return inner && source.at('description').value === undefined ? inner : source;
}

function readObjectFile(disk: Disk, file: string, report: Reporter, matters: (key: string) => boolean): SourceNode {
  const source = readDataFile(disk, { file, report, matters });
  if (isObject(source.value)) return unwrapped(source);
  throw source.error(msg('syntax.not_one_object'), msg('remedy.one_skill_per_folder'));
}

/** A schema.json is the schema of the parameters, or holds that and the result's under keys of their own. */
function schemaFields(source: SourceNode): FieldMap {
  const whole = { parameters: { key: 'parameters', source } };
  const wrapped = pickFields(fieldsOf(source, new Reporter()), ['parameters', 'returns']);
  const holdsSchemas = Object.values(wrapped).some(
    ({ key, source: inner }) => isJsonSchema(inner.value) || (key !== 'input' && key !== 'output'),
  );
  if (!holdsSchemas || source.at('properties').value !== undefined) return whole;
  const shared = { $defs: source.at('$defs').value, definitions: source.at('definitions').value };
  for (const field of Object.values(wrapped)) {
    const { value } = field.source;
    if (isJsonSchema(value) && (shared.$defs || shared.definitions))
      field.source = field.source.with({ ...JSON.parse(JSON.stringify(shared)), ...value });
  }
  return wrapped;
}

/** The schema file wins, but a value that the frontmatter calls sensitive must stay masked. */
function keepSensitive(inline: FieldMap, fromFile: FieldMap): void {
  const target = fromFile.parameters?.source;
  if (!inline.parameters || !target) return;
  if (!JSON.stringify(inline.parameters.source.value).includes('"sensitive"')) return;
  const declared = readParameters(inline.parameters.source, new Reporter())?.properties as Record<string, JsonObject>;
  const properties = isJsonSchema(target.value) ? target.at('properties') : target;
  for (const [name, { value }] of properties.entries())
    if (declared[name]?.sensitive && isObject(value)) value.sensitive = true;
}

/** Reads a folder that holds a SKILL.md, a skill.yaml or a skill.json. If several set a field, the first wins. */
function readFolder(disk: Disk, file: string, layout: ExportedLayout | null, report: Reporter): FolderDraft {
  const folder = path.dirname(file);
  const [markdown, otherMarkdown] = disk.filesNamed(folder, MARKDOWN_NAMES);
  const dataFiles = disk.filesNamed(folder, DATA_NAMES);
  const [schemaFile] = disk.filesNamed(folder, SCHEMA_NAMES);
  const handler = layout ? (layout.handler?.entry ?? null) : findHandler(disk, folder);
  if (markdown && otherMarkdown && disk.text(markdown) !== disk.text(otherMarkdown)) {
    const message = msg('folder.file_shadowed', { file: path.basename(markdown) });
    report.warn({ file: otherMarkdown }, message, msg('remedy.keep_one'));
  }

  const page = markdown ? readMarkdown(disk.text(markdown), { file: markdown, report, matters: isFieldKey }) : null;
  let fields = page?.frontmatter ? definitionFields(page.frontmatter, report) : {};
  if (fields.name) report.skill = String(fields.name.source.value);
  let home = page?.frontmatter ?? null;
  for (const dataFile of dataFiles) {
    const matters = (key: string) => isFieldKey(key) || key === 'function' || key === 'skill';
    const keys = readObjectFile(disk, dataFile, report, matters);
    home ??= keys;
    const inFile = definitionFields(keys, report);
    // An export keeps `metadata` as its author wrote it, and has the released values in a skill.yaml.
    const inMetadata = CATALOGUE_FIELDS.filter((name) => fields[name]?.source.address?.keys[0] === 'metadata');
    fields = { ...inFile, ...fields, ...pickFields(inFile, inMetadata) };
    if (fields.name) report.skill = String(fields.name.source.value);
  }
  if (page && !page.frontmatter && dataFiles.length === 0)
    throw new LoadError({ file, line: 1 }, msg('syntax.no_frontmatter'), msg('remedy.add_frontmatter'));
  if (schemaFile) {
    const fromFile = schemaFields(readObjectFile(disk, schemaFile, report, () => true));
    keepSensitive(fields, fromFile);
    fields = { ...fields, ...fromFile };
  }

  const main = page?.frontmatter ? file : (dataFiles[0] ?? file);
  return {
    place: { file: main, line: 1 },
    fields,
    home,
    defaultName: path.basename(folder),

    instructions: page?.body ?? '',
    sources: [markdown, ...dataFiles, schemaFile].filter((source) => source !== undefined),
    handler,
  };
}

async function readCode(
  context: ScanContext,
  entry: string,
  files: VersionFiles,
  report: Reporter,
): Promise<EntryPoint> {
  const { name, ext } = path.parse(entry);
  // Python and the compiler know an extension only in small letters.
  if (ext !== ext.toLowerCase()) {
    const remedy = msg('remedy.rename_file', { name: (name + ext).toLowerCase() });
    throw new LoadError({ file: entry }, msg('folder.wrong_name'), remedy);
  }
  if (ext !== '.py') return readNodeCode(context, entry, files, report);
  if (!definesRun(await context.modules.read(entry)))
    throw new LoadError({ file: entry }, msg('code.no_run'), msg('remedy.define_run'));
  return new PythonCode(context, entry, files.folder, files, report).read(false);
}

/** Published instructions may come with a script that happens to be named skill.py. */
async function isPlainScript(context: ScanContext, { handler, fields, instructions }: FolderDraft): Promise<boolean> {
  if (!handler || !/skill\.py$/i.test(handler) || fields.parameters || !instructions) return false;
  return !definesRun(await context.modules.read(handler));
}

/** Tells the bundler of a folder that is about to be loaded. Any fault in it is reported then. */
export function expectFolder({ disk, bundler }: ScanContext, file: string): void {
  try {
    const handler = findHandler(disk, path.dirname(file));
    if (handler && !/\.py$/i.test(handler)) bundler.expect(handler);
  } catch {}
}

export async function loadFolder(
  context: ScanContext,
  index: RegistryIndex,
  file: string,
  report: Reporter,
): Promise<LoadedSkill | null> {
  report.skill = path.basename(path.dirname(file));
  const layout = readLayout(context.disk, path.dirname(file), report);
  const draft = readFolder(context.disk, file, layout, report);
  report.skill = nameOf(draft);
  // A SKILL.md beside a listed class of the same name is that class's documentation.
  context.disk.trace.note('classFolder', report.skill);
  if (context.classFolders.get(report.skill) === path.dirname(file)) return null;
  if (!draft.handler && !/\.md$/i.test(file) && !draft.fields.steps && !draft.fields.remote)
    report.error({ file }, msg('folder.no_handler'), msg('remedy.add_handler'));
  draft.fields = index.apply(draft, report);
  if (draft.handler && !layout && (await isPlainScript(context, draft))) {
    report.warn({ file: draft.handler }, msg('code.script_not_handler'), msg('remedy.define_run_if_handler'));
    draft.handler = null;
  }
  const read = normalise(draft, report);
  if (!read) return null;

  const files = new VersionFiles(context, path.dirname(file), draft.place, report);
  for (const source of draft.sources) files.add(source);
  files.addOwnFolder();
  const code = draft.handler && !layout ? await readCode(context, draft.handler, files, report) : null;
  const skill = await finishSkill(context, { ...read, draft, report }, files, code);
  return layout ? restoreLayout(skill, layout) : skill;
}
