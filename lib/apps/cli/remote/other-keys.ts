import type { VersionDetail } from '@/lib/control/registry/schema';
import { hashOfKeys, otherKeysOf } from '@/lib/control/sources/folder';
import { deliveredDefinitionFiles, isSameJson } from '@/lib/domain/skill/content';
import type { SkillContent } from '@/lib/domain/skill/definition';
import type { JsonObject } from '@/lib/util/json';
import type { ApiClient } from './connect';

/** An instruction skill's unknown frontmatter keys on each side, or null if they agree. An export holds none, so it agrees. */
export async function differingOtherKeys(
  { remote, blobs }: { remote: ApiClient; blobs: Map<string, Uint8Array> },
  local: SkillContent,
  installed: VersionDetail,
): Promise<{ folder: JsonObject; install: JsonObject } | null> {
  const [ours, theirs] = [deliveredDefinitionFiles(local), deliveredDefinitionFiles(installed)];
  if (local.definition.kind !== installed.definition.kind || isSameJson(ours, theirs)) return null;
  const { keys: folder, isExport } = otherKeysOf(local, blobs);
  if (isExport) return null;
  const stored = new Map<string, Uint8Array>();
  for (const [path, { hash }] of Object.entries(theirs)) {
    const asked = { name: installed.definition.name, version: installed.version, path, as_typed: true };
    const { content, encoding } = await remote.call('getSkillFile', asked);
    stored.set(hash, Buffer.from(content, encoding));
  }
  const { keys: install } = otherKeysOf(installed, stored);
  return hashOfKeys(folder) === hashOfKeys(install) ? null : { folder, install };
}
