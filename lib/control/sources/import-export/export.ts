import path from 'node:path';
import { promisify } from 'node:util';
import { type AsyncZippable, zip } from 'fflate';
import { stringify } from 'yaml';
import { blobReader, maskFile, offeredVersions, type RegistryContext } from '@/lib/control/registry';
import {
  EXPORT_KEY,
  type ExportedLayout,
  LAYOUT_FILE,
  markdownOf,
  SHARED_FOLDER,
  shortenedTo,
} from '@/lib/control/sources/folder';
import { visibleTo } from '@/lib/domain/access/authorize';
import { agentSkillName } from '@/lib/domain/skill/agent-skill-name';
import { codeFiles, isBlank } from '@/lib/domain/skill/content';
import { type Definition, EDITABLE, type EditableField } from '@/lib/domain/skill/definition';
import { MAX_AGENT_SKILL_DESCRIPTION } from '@/lib/domain/skill/lint';
import { toolList } from '@/lib/domain/skill/provider-tools';
import type { SkillVersion } from '@/lib/domain/skill/version';
import { sumOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { type ExportRequest, type ExportResult, IMPORT_LIMITS } from './schema';

const UNIX = 3;
/** Every other field goes into a skill.yaml, because the specification allows no more keys in a SKILL.md. */
const IN_MARKDOWN: EditableField[] = ['description', 'instructions', 'internal', 'extra_frontmatter'];

interface ExportedFile {
  bytes: Uint8Array;
  executable?: boolean;
}

/** Keeps a file's run bit in a zip. */
export const zipModeOf = (executable?: boolean) => ({ os: UNIX, attrs: (executable ? 0o100755 : 0o100644) * 2 ** 16 });

/** A version's approved text. It has the keys of the specification, and those that its author wrote for other tools. */
export function skillMarkdown({ definition, version }: SkillVersion, alias = agentSkillName(definition.name)): string {
  const { name, description, instructions, internal, extra_frontmatter: { metadata, ...extra } = {} } = definition;
  const shown = shortenedTo(MAX_AGENT_SKILL_DESCRIPTION, description);
  const own = {
    version,
    ...(alias !== name && { 'skillops-name': name }),
    ...(shown !== description && { 'skillops-description': description }),
  };
  const keys = { name: alias, description: shown, ...extra, ...(internal && { 'disable-model-invocation': true }) };
  return markdownOf({ ...keys, metadata: { ...Object(metadata), ...own } }, instructions);
}

/** The files of one skill's folder, by their path in it. */
async function folderOf(
  { db }: RegistryContext,
  skill: SkillVersion,
  alias: string,
): Promise<Map<string, ExportedFile>> {
  const { definition } = skill;
  const { folder, handler } = definition;
  const others = EDITABLE.filter((field) => !IN_MARKDOWN.includes(field) && !isBlank(definition[field]));
  const yaml = stringify(
    Object.fromEntries([[EXPORT_KEY, true], ...others.map((field) => [field, definition[field]])]),
    // This quotes a key named `<<`.
    { compat: ['merge'] },
  );
  const exported = new Map<string, ExportedFile>([
    ['SKILL.md', { bytes: Buffer.from(skillMarkdown(skill, alias)) }],
    ['skill.yaml', { bytes: Buffer.from(yaml) }],
  ]);
  const files = Object.entries(codeFiles(skill));
  const blobs = await blobReader(db)(files.map(([, { hash }]) => hash));
  const layout: ExportedLayout = { folder, handler, shared: [] };
  for (const [stored, { hash, executable }] of files) {
    const own = path.posix.relative(folder, stored);
    const isShared = own.startsWith('../');
    if (isShared) layout.shared.push(stored);
    exported.set(isShared ? `${SHARED_FOLDER}/${stored}` : own, {
      bytes: blobs.get(hash) ?? new Uint8Array(),
      executable,
    });
  }
  // Any other skill loads from its folder as it is, and stays easy to edit there.
  if (folder !== '.' || handler?.module)
    exported.set(LAYOUT_FILE, { bytes: Buffer.from(`${JSON.stringify(layout, null, 2)}\n`) });
  return exported;
}

/** The ways in which an import of the zip would differ from the skill. */
function* warningsOf({ name, description, dependencies }: Definition, names: Set<string>): Generator<Message> {
  if ([...description].length > MAX_AGENT_SKILL_DESCRIPTION)
    yield msg('import.description_shortened', { name, limit: MAX_AGENT_SKILL_DESCRIPTION });
  const missing = dependencies.filter((dependency) => !names.has(dependency));
  if (missing.length > 0) yield msg('import.dependency_left_out', { name, missing });
}

async function zipOf(context: RegistryContext, skills: SkillVersion[]): Promise<Omit<ExportResult, 'filename'>> {
  const sizes = skills.flatMap((skill) => Object.values(skill.files).map(({ size }) => size));
  if (sumOf(sizes) > IMPORT_LIMITS.unpackedBytes) throw new Refusal('too_large', msg('import.export_too_large'));
  const names = new Set(skills.map(({ definition }) => definition.name));
  const entries: AsyncZippable = {};
  const warnings: Message[] = [];
  for (const skill of skills) {
    const { name } = skill.definition;
    const alias = agentSkillName(name, (other) => names.has(other));
    warnings.push(...warningsOf(skill.definition, names));
    for (const [file, { bytes, executable }] of await folderOf(context, skill, alias)) {
      const masked = maskFile(skill, bytes);
      if (masked !== bytes) warnings.push(msg('import.secret_masked', { file: `${alias}/${file}` }));
      entries[`${alias}/${file}`] = [masked, zipModeOf(executable)];
    }
  }
  const bytes = await promisify<AsyncZippable, Uint8Array>(zip)(entries);
  return { encoding: 'base64', content: Buffer.from(bytes).toString('base64'), warnings };
}

/** A zip also holds the internal skills, since the others need them. */
function liveVersions({ catalogue, actor }: RegistryContext): SkillVersion[] {
  return [...visibleTo(actor, catalogue.skills).values()].flatMap(({ enabled, stage, stable }) =>
    enabled && stage === 'live' && stable && !stable.unreadable ? [stable] : [],
  );
}

export async function exportSkills(
  context: RegistryContext & { settings: { toolExamples: boolean } },
  { format, skill }: ExportRequest,
): Promise<ExportResult> {
  const { catalogue, actor, settings } = context;
  const one = skill === undefined ? undefined : catalogue.skills.get(skill)?.shown;
  if (skill !== undefined && !one) throw new Refusal('not_found', msg('skill.not_found', { name: skill }));
  const stem = one ? agentSkillName(one.definition.name) : 'skills';
  if (format === 'agent_skills')
    return { filename: `${stem}.zip`, ...(await zipOf(context, one ? [one] : liveVersions(context))) };
  const skills = (one ? [one] : offeredVersions(catalogue, actor)).map(({ definition }) => definition);
  const { tools, warnings = [] } = toolList({ catalogue, settings }, skills, format);
  return {
    filename: `${stem}.${format}.json`,
    encoding: 'utf-8',
    content: `${JSON.stringify(tools, null, 2)}\n`,
    warnings,
  };
}
