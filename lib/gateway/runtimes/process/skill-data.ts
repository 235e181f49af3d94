// The folders that `ctx.dataDir` names. In a sandbox each team has its own, which the other skills cannot see.

import { mkdir, readdir, realpath, rm } from 'node:fs/promises';
import path from 'node:path';
import { sha256 } from '@/lib/domain/skill/digest';
import { SKILL_DATA } from '@/lib/platform/data-folder';
import type { PoolOptions } from './options';

/** Inside the common folder, so that a backup holds it. */
const TEAMS = '.teams';

export async function realFolder(...parts: string[]): Promise<string> {
  await mkdir(path.join(...parts), { recursive: true, mode: 0o700 });
  return realpath(path.join(...parts));
}

/** A team's name may hold any character, so a hash keeps the folders apart. */
const folderOf = (team: string): string => `${team.replace(/[^\p{L}\p{N}]/gu, '_')}-${sha256(team).slice(0, 12)}`;

/** A skill's `ctx.dataDir`, and what a sandbox must hide in it. */
export async function skillDataFor(
  pool: PoolOptions,
  team: string | null,
): Promise<{ folder: string; hidden: string[] }> {
  const common = await realFolder(pool.skillDataDir ?? path.join(pool.dataDir, SKILL_DATA));
  if (!pool.sandbox) return { folder: common, hidden: [] };
  const teams = await realFolder(common, TEAMS);
  return { folder: team === null ? common : await realFolder(teams, folderOf(team)), hidden: [teams] };
}

const entriesOf = async (folder: string): Promise<string[]> =>
  (await readdir(folder).catch(() => [])).map((name) => path.join(folder, name));

/** Empties every `ctx.dataDir` under `common`. The folders themselves stay, since sandboxes have them mounted. */
export async function emptySkillData(common: string): Promise<void> {
  const teams = path.join(common, TEAMS);
  const entries = await Promise.all([common, ...(await entriesOf(teams))].map(entriesOf));
  const files = entries.flat().filter((file) => file !== teams);
  await Promise.all(files.map((file) => rm(file, { recursive: true, force: true })));
}
