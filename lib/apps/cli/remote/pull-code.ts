import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { PulledSkill } from '@/lib/control/changes/reviews/schema';
import { isWithin, type ScannedSkill } from '@/lib/control/sources/folder';
import { codeFiles } from '@/lib/domain/skill/content';
import type { FileManifest } from '@/lib/domain/skill/definition';
import { type Part, sha256 } from '@/lib/domain/skill/digest';
import type { ApiClient } from './connect';

export interface PullJob {
  stable: PulledSkill;
  /** Absent if the folder lacks the skill. */
  local?: ScannedSkill;
  /** Parts with a local edit that the install has never had. They are not overwritten. */
  kept: (Part | 'frontmatter')[];
  wanted: (Part | 'frontmatter')[];
  failure?: string;
}

type FilesByPath = Map<string, FileManifest[string] & { stored: string }>;

const hashOnDisk = (file: string): string | null => (existsSync(file) ? sha256(readFileSync(file)) : null);

function place(root: string, files: FileManifest): FilesByPath {
  return new Map(Object.entries(files).map(([stored, file]) => [path.join(root, stored), { ...file, stored }]));
}

/** Where the stable version's files belong. A folder that exists keeps its own SKILL.md, with its comments. */
function targetsOf(dir: string, { stable, local }: PullJob): FilesByPath {
  const { name, folder } = stable.definition;
  if (!local) return place(folder === '.' ? path.join(dir, name.replace(/[/\\]/g, '_')) : dir, stable.files);
  return place(path.join(local.root, local.definition.folder, path.relative(folder, '.')), codeFiles(stable));
}

/** Writes the files of each job that wants its code, or notes why it cannot. */
export async function writeCode({ call }: ApiClient, dir: string, jobs: PullJob[]): Promise<void> {
  // Local skills go first: they may update a shared file that a missing one needs.
  const ordered = jobs.toSorted((a, b) => Number(!a.local) - Number(!b.local));
  const targets = new Map(ordered.map((job) => [job, targetsOf(dir, job)]));
  for (const [job, files] of targets) {
    const { stable, local } = job;
    if (job.failure || !job.wanted.includes('code')) continue;
    const had = local ? place(local.root, codeFiles(local)) : new Map();
    const changed = [...files].filter(([file, { hash }]) => hashOnDisk(file) !== hash);
    for (const [file, { hash }] of changed) {
      const [rival] = [...targets].find(([, its]) => (its.get(file)?.hash ?? hash) !== hash) ?? [];
      const shown = path.relative(dir, file);
      if (!isWithin(file, dir) && !isWithin(file, local?.root ?? dir)) job.failure = `${shown} is outside the folder.`;
      else if (rival) job.failure = `${rival.stable.definition.name} is stable with another ${shown}.`;
      else if (!had.has(file) && existsSync(file)) job.failure = `Another ${shown} is in the way.`;
    }
    if (job.failure) continue;

    const fetched = new Map<string, Buffer>();
    for (const [file, { stored, hash }] of changed) {
      const asked = { name: stable.definition.name, version: stable.version, path: stored, as_typed: true };
      const { content, encoding } = await call('getSkillFile', asked);
      const bytes = Buffer.from(content, encoding);
      fetched.set(file, bytes);
      if (sha256(bytes) !== hash) job.failure = `${stored} holds a secret, which the server does not give out.`;
    }
    if (job.failure) continue;

    for (const [file, { executable }] of changed) {
      mkdirSync(path.dirname(file), { recursive: true });
      writeFileSync(file, fetched.get(file) as Buffer);
      if (executable) chmodSync(file, 0o755);
    }
    // A shared module may have users that the install does not know of, so only the skill's own files are deleted.
    const own = local && !local.definition.handler?.class_name && path.join(local.root, local.definition.folder);
    for (const file of had.keys())
      if (own && isWithin(file, own) && ![...targets.values()].some((its) => its.has(file))) rmSync(file);
  }
}
