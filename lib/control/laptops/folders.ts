// A released instruction skill, as the folder that a coding agent reads.

import path from 'node:path';
import { zipSync } from 'fflate';
import { LRUCache } from 'lru-cache';
import { blobReader, maskFile, type RegistryContext } from '@/lib/control/registry';
import { isStartedByUser, type ReleasedPage, releasedPage } from '@/lib/control/sources/folder';
import { zipModeOf } from '@/lib/control/sources/import-export';
import { authorize } from '@/lib/domain/access/authorize';
import { agentSkillName } from '@/lib/domain/skill/agent-skill-name';
import { sha256 } from '@/lib/domain/skill/digest';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { SkillVersion } from '@/lib/domain/skill/version';
import type { Catalogue } from '@/lib/gateway';
import { secretMasker } from '@/lib/platform/secrets';
import { getOrCreate, sumOf } from '@/lib/util/collections';

export type FolderContext = Pick<RegistryContext, 'db' | 'catalogue' | 'actor'>;

/** A version, with the name of its folder. */
export interface InstallableSkill {
  name: string;
  skill: SkillVersion;
}

type FolderFiles = Map<string, { bytes: Uint8Array; executable?: boolean }>;

/** What a list says of a folder. */
export interface FolderListing {
  frontmatter: ReleasedPage['frontmatter'];
  isStartedByUser: boolean;
  files: { path: string; digest: string; size: number }[];
  archiveDigest: string;
}

const digestOf = (bytes: Uint8Array): string => `sha256:${sha256(bytes)}`;

export function folderNameOf({ skills }: Catalogue, name: string): string {
  return agentSkillName(name, (other) => Boolean(skills.get(other)?.stable ?? skills.get(other)?.rollout));
}

/** The subject's version of each instruction skill that the actor reaches. A copy on a laptop could wait for no approval. */
export function installableSkills({ catalogue, actor }: FolderContext, subject?: string): InstallableSkill[] {
  return [...catalogue.skills.values()].flatMap((state) => {
    const skill = state.enabled && state.stage === 'live' ? versionFor(state, subject) : null;
    if (skill?.definition.kind !== 'instructions' || skill.unreadable || skill.definition.requires_approval) return [];
    return authorize(actor, 'install', state) ? { name: folderNameOf(catalogue, state.name), skill } : [];
  });
}

async function build({ db }: FolderContext, { name, skill }: InstallableSkill) {
  const blobs = await blobReader(db)(Object.values(skill.files).map(({ hash }) => hash));
  const files: FolderFiles = new Map();
  for (const [stored, { hash, executable }] of Object.entries(skill.files)) {
    const [file, bytes] = [path.posix.relative(skill.definition.folder, stored), blobs.get(hash)];
    if (!bytes) throw new Error(`The file ${stored} of ${name} ${skill.version} is missing from the database.`);
    const own = file.toLowerCase() === 'skill.md' ? 'SKILL.md' : file;
    if (!files.has(own) && !own.startsWith('../')) files.set(own, { bytes: maskFile(skill, bytes), executable });
  }
  const mask = (text: string): string => Buffer.from(maskFile(skill, Buffer.from(text))).toString();
  // Masking comes first, since a mask at the start of a value would not be valid YAML.
  const definition = JSON.parse(JSON.stringify(skill.definition), (_, one) =>
    typeof one === 'string' ? mask(one) : one,
  );
  const storedPage = files.get('SKILL.md');
  const page = releasedPage(Buffer.from(storedPage?.bytes ?? []).toString(), definition, name);
  return { page, files: files.set('SKILL.md', { ...storedPage, bytes: Buffer.from(page.text) }) };
}

/** Not compressed, and with a fixed local time, so that every server makes the same bytes. */
export function archiveOf(files: FolderFiles): Uint8Array {
  const entries = [...files].map(([file, { bytes, executable }]) => [file, [bytes, zipModeOf(executable)]]);
  return zipSync(Object.fromEntries(entries), { level: 0, mtime: new Date(2000, 0, 1, 12) });
}

/** By masker, because a new secret can change what is masked in a file. */
const caches = new WeakMap<object, ReturnType<typeof newCaches>>();
const newCaches = () => ({
  folders: new LRUCache<string, Awaited<ReturnType<typeof build>>, () => ReturnType<typeof build>>({
    maxSize: 64 * 2 ** 20,
    sizeCalculation: ({ files }) => sumOf([...files.values()].map(({ bytes }) => bytes.length + 256)),
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: load }) => load(),
  }),
  listings: new LRUCache<string, FolderListing>({ max: 20_000 }),
});
const currentCaches = () => getOrCreate(caches, secretMasker(), newCaches);
const cacheKeyOf = ({ name, skill }: InstallableSkill): string => `${name} ${skill.hash}`;

export function readFolder(context: FolderContext, one: InstallableSkill): ReturnType<typeof build> {
  return currentCaches().folders.forceFetch(cacheKeyOf(one), { context: () => build(context, one) });
}

export async function listingOf(context: FolderContext, one: InstallableSkill): Promise<FolderListing> {
  const { listings } = currentCaches();
  const known = listings.get(cacheKeyOf(one));
  if (known) return known;
  const { page, files } = await readFolder(context, one);
  const listing = {
    frontmatter: page.frontmatter,
    isStartedByUser: isStartedByUser(page),
    files: [...files].map(([path, { bytes }]) => ({ path, digest: digestOf(bytes), size: bytes.length })),
    archiveDigest: digestOf(archiveOf(files)),
  };
  listings.set(cacheKeyOf(one), listing);
  return listing;
}
