// Compares one skill of a folder with one version on an install.
import { isUtf8 } from 'node:buffer';
import type { PulledSkill } from '@/lib/control/changes/reviews/schema';
import type { VersionDetail } from '@/lib/control/registry/schema';
import { hashOfKeys } from '@/lib/control/sources/folder';
import { codeFiles, isSameJson } from '@/lib/domain/skill/content';
import { withoutCredentials } from '@/lib/domain/skill/credentials';
import { EDITABLE, type SkillContent } from '@/lib/domain/skill/definition';
import { digestOf, type Part, sha256 } from '@/lib/domain/skill/digest';
import { containsMask } from '@/lib/domain/skill/remote';
import type { ApiClient } from './connect';
import { differingOtherKeys } from './other-keys';
import { changedLines, linesOfChange } from './plain-text';

/** Which side changed since the folder's last push was released. Null if that cannot be told. */
export type Side = 'folder' | 'install' | 'both' | null;

export interface Differences {
  fields: { field: string; moved: Side; install: unknown; folder: unknown }[];
  /** `lines` has `-` for the install's text and `+` for the folder's. */
  files: { path: string; moved: Side; change: FileChange; lines: string[] }[];
}
export type FileChange = 'only_in_folder' | 'only_in_install' | 'changed' | 'executable';

/** A stable version comes with its history. Other versions, and those of an older server, have less. */
export type InstalledVersion = VersionDetail & Partial<Pick<PulledSkill, 'known' | 'digest' | 'base'>>;

export interface Sources {
  remote: ApiClient;
  /** The folder's files, by hash. */
  blobs: Map<string, Uint8Array>;
}

const LAYOUT = ['kind', 'folder', 'handler'] as const;

/** A file's text, whatever a checkout did to its line ends and its byte order mark. Null if it is not text. */
const textOf = (bytes: Uint8Array): string | null =>
  isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes).replaceAll('\r\n', '\n') : null;

function sideOf(part: Part, ours: string | undefined, { known, digest, base }: InstalledVersion): Side {
  if (base && base[part] === ours) return 'install';
  if (base && base[part] === digest?.[part]) return 'folder';
  // The install has had the folder's value before, as after a pull.
  if (known?.[part]?.includes(ours ?? '')) return 'install';
  return base ? 'both' : null;
}

async function compareFiles({ remote, blobs }: Sources, local: SkillContent, installed: InstalledVersion) {
  const [ours, theirs] = [codeFiles(local), codeFiles(installed)];
  const changes: Omit<Differences['files'][number], 'moved'>[] = [];
  // The folder's files as they would be with the install's line ends.
  const files = { ...ours };
  for (const path of Object.keys({ ...ours, ...theirs }).sort()) {
    const [our, their] = [ours[path], theirs[path]];
    if (!our || !their) {
      changes.push({ path, change: our ? 'only_in_folder' : 'only_in_install', lines: [] });
      continue;
    }
    const text = our.hash === their.hash ? null : textOf(blobs.get(our.hash) as Uint8Array);
    let isSame = our.hash === their.hash || (text !== null && sha256(text) === their.hash);
    let lines: string[] = [];
    if (!isSame && text !== null) {
      const { definition, version } = installed;
      const { content, encoding } = await remote.call('getSkillFile', { name: definition.name, version, path });
      const stored = textOf(Buffer.from(content, encoding));
      isSame = stored === text;
      if (stored !== null) lines = changedLines(stored, text);
    }
    if (!isSame) changes.push({ path, change: 'changed', lines });
    else if (Boolean(our.executable) !== Boolean(their.executable)) changes.push({ path, change: 'executable', lines });
    else files[path] = their;
  }
  return { changes, digest: digestOf({ definition: local.definition, files }).code };
}

/** The version's number and its learnt examples belong to the install, so they are not compared. */
export async function differencesOf(
  sources: Sources,
  local: SkillContent,
  installed: InstalledVersion,
): Promise<Differences> {
  const [folder, install] = [withoutCredentials(local.definition), withoutCredentials(installed.definition)];
  const isMasked = !installed.digest && containsMask(installed.definition.remote);
  const ours = digestOf(isMasked ? { ...local, definition: folder } : local);
  const theirs = installed.digest ?? digestOf(installed);
  const code = await compareFiles(sources, local, installed);
  const codeMoved = sideOf('code', code.digest, installed);
  const others = await differingOtherKeys(sources, local, installed);
  const othersMoved: Side =
    others && installed.known?.frontmatter?.includes(hashOfKeys(others.folder)) ? 'install' : null;
  const values = (field: keyof typeof folder) => ({
    field,
    install: install[field] ?? null,
    folder: folder[field] ?? null,
  });
  return {
    fields: [
      ...EDITABLE.filter((field) => ours[field] !== theirs[field]).map((field) => ({
        ...values(field),
        moved: sideOf(field, ours[field], installed),
      })),
      ...(others ? [{ field: 'frontmatter', moved: othersMoved, ...others }] : []),
      ...LAYOUT.filter((field) => !isSameJson(folder[field], install[field])).map((field) => ({
        ...values(field),
        moved: codeMoved,
      })),
    ],
    files: code.changes.map((change) => ({ ...change, moved: codeMoved })),
  };
}

/** Two values that differ and read the same differ in a credential. */
export const linesOfField = ({ install, folder }: Differences['fields'][number]): string[] =>
  isSameJson(install, folder) ? ['A masked value differs.'] : linesOfChange(install, folder);
