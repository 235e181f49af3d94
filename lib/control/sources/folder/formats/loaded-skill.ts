import { type Definition, type FileManifest, type Handler, handlerSchema } from '@/lib/domain/skill/definition';
import { isBasic, isReserved } from '@/lib/gateway/runtimes/process';
import { mapValues } from '@/lib/util/collections';
import { msg } from '@/lib/util/message';
import type { VersionFiles } from '../code/version-files';
import type { EntryPoint, ScanContext } from '../context';
import type { FieldId } from '../fields/aliases';
import type { UncheckedSkill } from '../fields/normalise';
import type { KeyPath } from '../parsing/source-node';
import type { Position, Reporter } from '../problems';

/** Where a skill is written. Unlike its draft, this is plain data, which the cache can keep. */
interface Written extends Pick<UncheckedSkill, 'place' | 'defaultName'> {
  fields: Partial<Record<FieldId, { place: Position; itemLines: Position['line'][]; address: KeyPath | null }>>;
  /** Where a new field would go. */
  home: KeyPath | null;
}

/** A skill that is valid by itself. Its relations to other skills are checked later. */
export interface LoadedSkill {
  written: Written;
  report: Reporter;
  definition: Definition;
  enabled: boolean;
  files: FileManifest;
  root: string;
  code: EntryPoint | null;
  /** Its folder is an export, so `files` are not at their paths on the disk. */
  isExport?: boolean;
}

export function handlerOf(code: EntryPoint, files: VersionFiles): Handler {
  return handlerSchema.parse({
    runtime: code.runtime,
    entry: files.relative(code.entry),
    packages: code.packages && files.relative(code.packages),
    import_roots: code.importRoots.map((root) => files.relative(root)),
    module: code.module,
  });
}

/** `allowed` is the skill's secrets and `SKILLOPS_SKILL_ENV`. */
function checkEnvReads({ variables }: EntryPoint, allowed: string[], report: Reporter): void {
  for (const { name, place } of variables) {
    if (isReserved(name))
      report.warn(place, msg('code.reads_reserved_variable', { name }), msg('remedy.rename_variable'));
    else if (!isBasic(name) && !allowed.includes(name))
      report.warn(place, msg('code.reads_unlisted_variable', { name }), msg('remedy.list_secret', { name }));
  }
}

function writtenOf({ place, defaultName, fields, home }: UncheckedSkill): Written {
  return {
    place,
    defaultName,
    fields: mapValues(fields, ({ source }) => ({
      place: source.place,
      itemLines: source.items().map((item) => item.place.line),
      address: source.address,
    })),
    home: home?.address ?? null,
  };
}

/** The last step for every format, after all files are collected and their root is known. */
export async function finishSkill(
  { skillEnv }: ScanContext,
  { draft, ...skill }: Pick<LoadedSkill, 'report' | 'definition' | 'enabled'> & { draft: UncheckedSkill },
  files: VersionFiles,
  code: EntryPoint | null,
  ofClass: Partial<Handler> = {},
): Promise<LoadedSkill> {
  if (code) checkEnvReads(code, [...skill.definition.secrets, ...skillEnv], skill.report);
  const handler = code && { ...handlerOf(code, files), ...ofClass };
  const definition = { ...skill.definition, folder: files.relative(files.folder), handler };
  return { ...skill, written: writtenOf(draft), definition, files: await files.manifest(), root: files.root, code };
}
