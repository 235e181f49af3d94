import { mkdirSync } from 'node:fs';
import path from 'node:path';
import type { PulledSkill } from '@/lib/control/changes/reviews/schema';
import {
  hashOfKeys,
  isError,
  type ScannedSkill,
  scanSkills,
  writeField,
  writeOtherKeys,
} from '@/lib/control/sources/folder';
import { isEditable } from '@/lib/domain/skill/definition';
import { differingParts, digestOf, type Part } from '@/lib/domain/skill/digest';
import { containsMask } from '@/lib/domain/skill/remote';
import { readSettings } from '@/lib/platform/settings';
import { messageOf } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { type ApiClient, connect } from './connect';
import { differingOtherKeys } from './other-keys';
import { type PullJob, writeCode } from './pull-code';
import { teamsOf } from './teams';

function jobFor(stable: PulledSkill, local: ScannedSkill | undefined, force: boolean): PullJob {
  if (!local) return { stable, kept: [], wanted: ['code'] };
  const ours = digestOf(local);
  const differing = differingParts(ours, digestOf(stable));
  const kept = differing.filter((part) => !force && !stable.known[part]?.includes(ours[part] ?? ''));
  return { stable, local, kept, wanted: differing.filter((part) => !kept.includes(part)) };
}

function pendingParts({ stable, kept }: PullJob, local: ScannedSkill): Part[] {
  return differingParts(digestOf(local), digestOf(stable)).filter((part) => !kept.includes(part));
}

function writeFields(job: PullJob, local: ScannedSkill): void {
  const { definition, version } = job.stable;
  for (const part of pendingParts(job, local)) if (isEditable(part)) writeField(local, part, definition);
  if (!job.kept.length && local.definition.version !== version)
    writeField(local, 'version', { ...definition, version });
}

/** The teams' skills, those that the folder holds already, and their dependencies, without which they would not load. */
async function namesForTeams({ all }: ApiClient, teams: string[], held: Iterable<string>): Promise<Set<string>> {
  const skills = new Map((await all('listSkills', {})).map((skill) => [skill.name, skill]));
  const names = new Set(held);
  for (const { name, team } of skills.values()) if (team && teams.includes(team)) names.add(name);
  for (const name of names) for (const dependency of skills.get(name)?.dependencies ?? []) names.add(dependency);
  return names;
}

export async function pull(
  dir: string | undefined,
  { url, team, force = false }: { url?: string; team?: string; force?: boolean },
): Promise<void> {
  const settings = readSettings();
  const folder = path.resolve(dir ?? settings.skillsDir);
  const remote = await connect(settings, url);
  const teams = await teamsOf(remote, team);
  const stables = await remote.all('pull', {});
  mkdirSync(folder, { recursive: true });
  async function scan() {
    const { skills, problems, blobs } = await scanSkills(folder, settings);
    return {
      skills: new Map(skills.map((skill) => [skill.definition.name, skill])),
      errors: problems.filter(isError),
      blobs,
    };
  }

  const before = await scan();
  const needed = teams && (await namesForTeams(remote, teams, before.skills.keys()));
  const jobs = stables
    .filter(({ definition }) => needed?.has(definition.name) ?? true)
    .map((stable) => jobFor(stable, before.skills.get(stable.definition.name), force));
  const otherKeys = new Map<PullJob, Record<'folder' | 'install', JsonObject>>();
  for (const job of jobs) {
    const keys = job.local && (await differingOtherKeys({ remote, blobs: before.blobs }, job.local, job.stable));
    if (keys && (force || job.stable.known.frontmatter?.includes(hashOfKeys(keys.folder)))) otherKeys.set(job, keys);
    if (keys) (otherKeys.has(job) ? job.wanted : job.kept).push('frontmatter');
    const broken = before.errors.find(({ skill }) => skill === job.stable.definition.name);
    if (containsMask(job.stable.definition.remote))
      job.failure = 'It holds a credential, which the server does not give out.';
    else if (job.local?.isExport && job.wanted.length)
      job.failure = 'Its folder is an export. Export it again, or pull into another folder.';
    else if (broken && !job.local) job.failure = `${broken.file} has an error: ${broken.message}`;
  }
  const toWrite = () => jobs.filter(({ wanted, failure }) => wanted.length && !failure);
  /** Scans the folder again, then runs `step` for each skill that has not failed. */
  async function forEachWritten(step: (job: PullJob, local: ScannedSkill) => void): Promise<void> {
    const now = toWrite().length ? await scan() : before;
    for (const job of toWrite()) {
      const { name } = job.stable.definition;
      const local = now.skills.get(name);
      const scanError = now.errors.find(({ skill }) => skill === name);
      try {
        if (!local) throw new Error(String(scanError?.message ?? 'No file here defines it.'));
        step(job, local);
      } catch (error) {
        job.failure = messageOf(error);
      }
    }
  }
  // Code comes first, since a class's fields are read from it.
  await writeCode(remote, folder, jobs);
  await forEachWritten((job, local) => {
    const keys = otherKeys.get(job);
    if (keys) writeOtherKeys(local, keys.folder, keys.install);
    writeFields(job, local);
  });
  await forEachWritten((job, local) => {
    if (pendingParts(job, local).length)
      throw new Error(`It still differs in: ${pendingParts(job, local).join(', ')}.`);
  });

  for (const { stable, local, kept, wanted, failure } of jobs) {
    const say = (text: string): void => console.log(`${stable.definition.name} ${stable.version}: ${text}`);
    if (failure) say(`not written. ${failure}`);
    else if (wanted.length) say(local ? `wrote ${wanted.join(', ')}` : 'added');
    if (kept.length) say(`kept your own ${kept.join(', ')}. Push it, or overwrite it with --force.`);
  }
  console.log(`${remote.label}: ${toWrite().length} of ${jobs.length} skills written.`);
  process.exitCode = jobs.some(({ failure }) => failure) ? 1 : 0;
}
