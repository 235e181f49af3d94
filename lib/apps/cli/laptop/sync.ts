import { hostname, userInfo } from 'node:os';
import { INDEX_FOLDER, type SkillIndex, skillIndexSchema } from '@/lib/control/laptops/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { CommandError, messageOf } from '@/lib/util/errors';
import { tryParseJson } from '@/lib/util/json';
import { installUrl, request } from './request';
import { readState, type SyncState, saveState } from './state';
import { lockFolder, SyncedFolder } from './synced-folder';

const TIMEOUT_MS = { index: 60_000, archive: 300_000 };

interface SyncOptions {
  url?: string;
  subject?: string;
  force?: boolean;
}

function machineName(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user may have no name.
    return hostname();
  }
}

function stateFor(dir: string, options: SyncOptions): SyncState {
  const last = readState(dir);
  const given = options.url?.trim() || last?.url;
  if (!given) throw new CommandError("Give the install's address with --url or SKILLOPS_URL.");
  const url = installUrl(given);
  if (last?.skills.size && last.url !== url && !options.force)
    throw new CommandError(`${dir} has the skills of ${last.url}. To replace them with those of ${url}, add --force.`);
  return { url, subject: options.subject?.trim() || last?.subject || machineName(), skills: last?.skills ?? new Map() };
}

/** Anything but a whole index is refused, since a skill that is not in it gets removed. */
async function fetchIndex({ url, subject }: SyncState): Promise<SkillIndex['skills']> {
  const answer = await request(url, `${INDEX_FOLDER}/index.json?${new URLSearchParams({ subject })}`, TIMEOUT_MS.index);
  const { data } = skillIndexSchema.safeParse(tryParseJson(answer));
  if (!data) throw new CommandError(`${url} did not answer with the skills of a SkillOps install.`);
  return data.skills;
}

async function update(
  folder: SyncedFolder,
  state: SyncState,
  { name, version, digest, url }: SkillIndex['skills'][number],
  force: boolean,
): Promise<void> {
  const copy = folder.copyOf(name);
  if (copy?.digest === digest && copy.version === version) return;
  const [isThere, isOurs] = [folder.has(name), state.skills.has(name)];
  if (isThere && !copy && !force) {
    const why = isOurs ? 'it has local edits' : 'sync did not write it';
    throw new CommandError(`left as it is, because ${why}. --force installs ${version} and keeps a copy of yours.`);
  }
  const archive = await request(state.url, `${INDEX_FOLDER}/${url}`, TIMEOUT_MS.archive);
  if (`sha256:${sha256(archive)}` !== digest)
    throw new CommandError('the download does not match the index. It may have just been released; run sync again.');
  await folder.install(name, archive, { version, digest });
  console.log(`${name}: ${copy ? `${copy.version} -> ${version}` : `installed ${version}`}`);
}

async function syncFolder(dir: string, options: SyncOptions): Promise<void> {
  // A mistaken command should leave no folder behind.
  stateFor(dir, options);
  await lockFolder(dir);
  const state = stateFor(dir, options);
  const folder = new SyncedFolder(dir, state);
  folder.recover();
  const released = await fetchIndex(state);
  saveState(dir, state);

  const names = new Set(released.map(({ name }) => name));
  const failed = new Set<string>();
  async function attempt(name: string, step: () => unknown): Promise<void> {
    try {
      await step();
    } catch (error) {
      console.error(`${name}: ${messageOf(error)}`);
      failed.add(name);
      process.exitCode = 1;
    }
  }
  for (const name of [...state.skills.keys()].filter((name) => !names.has(name)))
    await attempt(name, () => {
      folder.remove(name);
      console.log(`${name}: removed, because it is no longer offered to this machine`);
    });
  for (const skill of released) await attempt(skill.name, () => update(folder, state, skill, Boolean(options.force)));
  const current = [...names].filter((name) => !failed.has(name)).length;
  console.log(`${current} of ${names.size} skills in ${dir} are as released for ${state.subject}.`);
}

export async function sync(dir: string, options: SyncOptions): Promise<void> {
  await syncFolder(dir, options).catch((error) => {
    throw 'syscall' in Object(error) ? new CommandError(`Cannot sync ${dir} (${messageOf(error)}).`) : error;
  });
}
