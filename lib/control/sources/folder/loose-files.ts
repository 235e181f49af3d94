// Finds the files that look like skills but lie in no skill's folder, so that none is skipped in silence.

import path from 'node:path';
import { SCENARIOS_FILE, TEST_FILE } from '@/lib/domain/skill/test-files';
import { type Message, msg } from '@/lib/util/message';
import type { Disk } from './disk';
import { fieldsOf } from './fields/aliases';
import { listedSkills } from './formats/listing';
import { readMarkdown } from './parsing/frontmatter';
import { readDataFile } from './parsing/read-data';
import type { SourceNode } from './parsing/source-node';
import { Reporter } from './problems';

const NEVER_A_SKILL =
  /^(package(-lock)?|composer|plugin|marketplace|manifest|tsconfig.*)\.json$|^(readme|changelog)\b|^conftest\.py$/i;
const HANDLER_CODE = /^(async )?def run\(|^\s+(async )?def execute\(self|^export (default )?(async )?function run\b/m;

const has = (source: SourceNode, keys: string[]): boolean => keys.some((key) => source.at(key).value !== undefined);

/** A product in a data file has a name and a description too, so an item of a list must have more. */
function isListedSkill(item: SourceNode): boolean {
  const { description, parameters, triggers } = fieldsOf(item, new Reporter());
  return Boolean(description && (parameters ?? triggers)) || has(item, ['function', 'class_name']);
}

function remedyFor(disk: Disk, file: string): Message | null {
  const { name, ext } = path.parse(file);
  const ownFolder = (definition: string) => msg('remedy.move_to_own_folder', { file: `${name}/${definition}` });
  const options = { file, report: new Reporter(), matters: () => false };
  if (/^\.(py|[cm]?[jt]s)$/i.test(ext))
    return HANDLER_CODE.test(disk.text(file)) ? msg('remedy.define_loose_code') : null;
  if (/^\.md$/i.test(ext)) {
    const { frontmatter } = readMarkdown(disk.text(file), options);
    return frontmatter && has(frontmatter, ['description']) && !has(frontmatter, ['title'])
      ? ownFolder('SKILL.md')
      : null;
  }
  if (!/^\.(ya?ml|json)$/i.test(ext)) return null;
  const source = readDataFile(disk, options);
  if (/^index$/i.test(name) && listedSkills(source).length > 0) return msg('remedy.move_index');
  const isOne = [source, source.at('skill'), source.at('function')].some(
    (one) => has(one, ['description', 'parameters', 'triggers']) && !has(one, ['properties', 'openapi']),
  );
  if (isOne) return ownFolder(`skill${ext}`);
  return [...listedSkills(source), ...source.at('tools').items()].some(isListedSkill)
    ? msg('remedy.split_skill_list')
    : null;
}

/** `files` lie outside every skill's folder, and no skill uses them. With a manifest, code that it leaves out is meant to be. */
export async function warnOfLooseSkills(
  disk: Disk,
  files: string[],
  hasManifest: boolean,
  report: Reporter,
): Promise<void> {
  for (const file of files) {
    const isTest = [SCENARIOS_FILE, ...Object.values(TEST_FILE)].some((pattern) => pattern.test(file));
    const isAside = /(^|\/)(\.|(tests?|fixtures?|docs?)\/)/.test(path.relative(disk.skillsDir, file));
    if (isTest || isAside || NEVER_A_SKILL.test(path.basename(file)) || (hasManifest && file.endsWith('.py'))) continue;
    try {
      const remedy = remedyFor(disk, file);
      if (remedy) report.warn({ file }, msg('folder.loose_skill'), remedy);
    } catch (error) {
      // A file that cannot be parsed matters only if it was meant as a skill.
      if (seemsDescribed(disk, file)) report.caught(error, file, 'warning');
    }
    await disk.yieldIfBusy();
  }
}

function seemsDescribed(disk: Disk, file: string): boolean {
  try {
    return /^ {0,4}"?description"?\s*:/m.test(disk.text(file));
  } catch {
    return false;
  }
}
