import path from 'node:path';
import { MAX_SCENARIOS, type PlacedScenario, scenarioKey } from '@/lib/domain/scenarios/schema';
import { parseScenarios } from '@/lib/domain/scenarios/yaml';
import { groupBy } from '@/lib/util/collections';
import { type Message, msg } from '@/lib/util/message';
import type { ScanContext } from './context';
import { isWithin } from './disk';
import { isToolFolder } from './ignored';
import type { Reporter } from './problems';

const FILE_NAME = /^scenarios\.ya?ml$/i;
const NEAR_MISS = /^(scenario\.ya?ml|scenarios\.(json|ya?ml\.txt))$/i;

export const isScenarioFile = (file: string): boolean => FILE_NAME.test(path.basename(file));

/** Deeper inside a skill, such a file is one of the skill's own files, and is only warned about. */
function findFiles({ disk, dataDir, skillFolders }: ScanContext, report: Reporter): string[] {
  const files: string[] = [];
  // Links are followed only where they have led to a skill.
  const aboveSkills = [...skillFolders].flatMap((folder) => disk.ancestors(folder));
  const folders = new Set([disk.skillsDir, ...aboveSkills.filter((folder) => isWithin(folder, disk.skillsDir))]);
  for (const folder of folders) {
    const isResource = !skillFolders.has(folder) && disk.ancestors(folder).some((above) => skillFolders.has(above));
    try {
      for (const entry of disk.list(folder)) {
        const isFolder = entry.kind === 'folder';
        if (isFolder && !entry.isLink && entry.path !== dataDir && !isToolFolder(disk, entry)) folders.add(entry.path);
        else if (!isFolder && !isResource && FILE_NAME.test(entry.name)) files.push(entry.path);
        else if (FILE_NAME.test(entry.name) || (!isResource && NEAR_MISS.test(entry.name)))
          report.warn({ file: entry.path }, msg('scenario.file_not_read'));
      }
    } catch (error) {
      report.caught(error, folder);
    }
  }
  return files.sort();
}

/** Reads every `scenarios.yaml`. In a skill's own folder, a scenario need not name the skill. */
export function readScenarios(
  context: ScanContext,
  skills: { root: string; definition: { name: string; folder: string } }[],
  report: Reporter,
): PlacedScenario[] {
  const { disk } = context;
  const owners = groupBy(skills, ({ root, definition }) => path.join(root, definition.folder));
  const found = new Map<string, PlacedScenario>();
  for (const file of findFiles(context, report)) {
    const [owner, another] = owners.get(path.dirname(file)) ?? [];
    if (!owner && context.skillFolders.has(path.dirname(file))) {
      report.warn({ file }, msg('scenario.skill_not_loaded'));
      continue;
    }
    try {
      const { scenarios, faults } = parseScenarios(disk.text(file), another ? undefined : owner?.definition.name);
      // The reporter would drop a second problem that has the same words, though it is on another line.
      const fail = (line: number, message: Message) =>
        report.problems.push({ file, line, severity: 'error', message, remedy: null });
      for (const { line, message } of faults) fail(line, message);
      for (const { line, scenario } of scenarios) {
        const twin = found.get(scenarioKey(scenario));
        if (twin)
          fail(line, msg('scenario.name_repeated', { name: scenario.name, place: `${twin.file}:${twin.line}` }));
        else if (found.size >= MAX_SCENARIOS)
          report.error({ file, line }, msg('scenario.too_many', { limit: MAX_SCENARIOS }));
        else found.set(scenarioKey(scenario), { file: path.relative(disk.skillsDir, file), line, scenario });
      }
    } catch (error) {
      report.caught(error, file);
    }
  }
  return [...found.values()];
}
