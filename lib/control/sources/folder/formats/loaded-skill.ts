import { type Definition, type FileManifest, type Handler, handlerSchema } from '@/lib/domain/skill/definition';
import { isBasic, isReserved } from '@/lib/gateway/runtimes/process';
import { msg } from '@/lib/util/message';
import type { VersionFiles } from '../code/version-files';
import type { EntryPoint, ScanContext } from '../context';
import type { UncheckedSkill } from '../fields/normalise';
import type { Reporter } from '../problems';

/** A skill that is valid by itself. Its relations to other skills are checked later. */
export interface LoadedSkill {
  draft: UncheckedSkill;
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

/** The last step for every format, after all files are collected and their root is known. */
export async function finishSkill(
  { skillEnv }: ScanContext,
  skill: Omit<LoadedSkill, 'files' | 'root' | 'code'>,
  files: VersionFiles,
  code: EntryPoint | null,
  ofClass: Partial<Handler> = {},
): Promise<LoadedSkill> {
  if (code) checkEnvReads(code, [...skill.definition.secrets, ...skillEnv], skill.report);
  const handler = code && { ...handlerOf(code, files), ...ofClass };
  const definition = { ...skill.definition, folder: files.relative(files.folder), handler };
  return { ...skill, definition, files: await files.manifest(), root: files.root, code };
}
