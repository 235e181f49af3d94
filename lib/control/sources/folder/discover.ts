import path from 'node:path';
import { msg } from '@/lib/util/message';
import { type Disk, type DiskEntry, isWithin } from './disk';
import { isToolFolder } from './ignored';
import type { Reporter } from './problems';

export const MARKDOWN_NAMES = ['skill.md'];
export const DATA_NAMES = ['skill.yaml', 'skill.yml', 'skill.json'];
export const HANDLER_NAMES = ['handler.ts', 'handler.mts', 'handler.js', 'handler.mjs', 'handler.cjs', 'handler.py'];
const MANIFEST_NAMES = ['skills.yaml', 'skills.yml'];
const NEAR_MISS = /^(skills\.md|skill\.(md|json|ya?ml)\.\w+|skill\.(markdown|txt))$/i;
/** npm and the compiler read these only in small letters. */
const EXACT_NAMES = ['package.json', 'tsconfig.json'];
/** Notepad adds `.txt` to the name that was typed, and Windows then hides it. */
const WITH_TXT =
  /^(handler\.(py|[cm]?[jt]s)|(package|schema)\.json|requirements\.txt|skills\.ya?ml|evals\.(csv|jsonl))\.txt$/;
/** Inside a skill, these folders hold its resources: a SKILL.md there is a sample, not a skill. */
const RESOURCES = /^(references?|assets?|scripts?|templates?|examples?|resources?|docs?|tests?|fixtures?|evals?)$/i;

export interface Discovered {
  /** The file that defines each skill with a folder of its own. */
  definitions: string[];
  manifests: string[];
  /** The other files that lie in no skill's folder. */
  loose: string[];
}

interface QueuedFolder {
  folder: string;
  /** Null for the skills folder. */
  entry: DiskEntry | null;
  inSkill: boolean;
  /** The name of the resource folder that contains this folder. */
  material: string | null;
}

/** Finds skills at any depth. Links are followed last, so a folder is known by its own path where it has one. */
export async function discover(disk: Disk, dataDir: string, report: Reporter): Promise<Discovered> {
  const found: Discovered = { definitions: [], manifests: [], loose: [] };
  const seen = new Set<string>();
  const realSkillsDir = disk.realPath(disk.skillsDir);
  const folders: QueuedFolder[] = [{ folder: disk.skillsDir, entry: null, inSkill: false, material: null }];
  const links: QueuedFolder[] = [];

  function visit({ folder, entry: own, inSkill, material }: QueuedFolder): void {
    // This reads the folder. Doing so for all at once, as they are queued, would hold up the server.
    if (own && isToolFolder(disk, own)) return;
    const real = disk.realPath(folder);
    const leadsAbove = real !== realSkillsDir && isWithin(realSkillsDir, real);
    if (seen.has(real) || leadsAbove) return;
    seen.add(real);

    const [definition] = disk.filesNamed(folder, [...MARKDOWN_NAMES, ...DATA_NAMES]);
    if (definition && material) {
      const message = msg('folder.skill_in_material', { folder: material });
      report.warn({ file: definition }, message, msg('remedy.move_skill_out'));
    } else if (definition) found.definitions.push(definition);
    if (!material) found.manifests.push(...disk.filesNamed(folder, MANIFEST_NAMES));

    const inside = inSkill || definition !== undefined;
    for (const entry of disk.list(folder)) {
      if (!material) warnIfNotRead(entry, report);
      if (!inside && !warnIfMisnamed(entry, report) && entry.kind === 'file') found.loose.push(entry.path);
      if (entry.kind !== 'folder' || entry.path === dataDir) continue;
      const holdsMaterial = definition !== undefined && RESOURCES.test(entry.name);
      const within = material ?? (holdsMaterial ? entry.name : null);
      const next = { folder: entry.path, entry, inSkill: inside, material: within };
      (entry.isLink ? links : folders).push(next);
    }
  }

  for (let next = folders.pop(); next; next = folders.pop() ?? links.shift()) {
    try {
      visit(next);
    } catch (error) {
      report.caught(error, next.folder);
    }
    await disk.yieldIfBusy();
  }
  return { definitions: found.definitions.sort(), manifests: found.manifests.sort(), loose: found.loose.sort() };
}

function warnIfNotRead({ name, path: file }: DiskEntry, report: Reporter): void {
  const small = name.toLowerCase();
  if (WITH_TXT.test(small) || (name !== small && EXACT_NAMES.includes(small)))
    report.warn({ file }, msg('folder.wrong_name'), msg('remedy.rename_file', { name: small.replace(/\.txt$/, '') }));
}

/** Returns whether it warned. */
function warnIfMisnamed(entry: DiskEntry, report: Reporter): boolean {
  const place = { file: entry.path };
  if (entry.isLink && entry.kind === 'other')
    report.warn(place, msg('folder.broken_link'), msg('remedy.fix_or_remove'));
  else if (NEAR_MISS.test(entry.name))
    report.warn(place, msg('folder.near_miss_name'), msg('remedy.name_definition_file'));
  else if (HANDLER_NAMES.includes(entry.name.toLowerCase())) {
    const message = msg('folder.handler_without_definition', { folder: path.basename(path.dirname(entry.path)) });
    report.warn(place, message, msg('remedy.add_definition'));
  } else return false;
  return true;
}
