import path from 'node:path';
import type { Definition } from '@/lib/domain/skill/definition';
import { type Files, makeFolder } from '@/lib/testing/files';
import type { ScanOptions } from './options';
import { formatProblem } from './problems';
import { scanSkills } from './scan';

/** Scans `skills/` in a project folder. */
export async function scanAt(project: string, options: Partial<ScanOptions> = {}) {
  const defaults = { python: null, skillEnv: [], dataDir: path.join(project, 'state') };
  const scan = await scanSkills(path.join(project, 'skills'), { ...defaults, ...options });
  const lines = (severity: string) => scan.problems.filter((one) => one.severity === severity).map(formatProblem);
  const errors = lines('error');

  function skill(name: string) {
    const found = scan.skills.find(({ definition }) => definition.name === name);
    if (!found) throw new Error(`${name} did not load:\n${errors.join('\n')}`);
    return { ...found, paths: Object.keys(found.files) };
  }
  const names = scan.skills.map(({ definition }) => definition.name).sort();
  return { ...scan, project, names, errors, warnings: lines('warning'), skill };
}

/** Scans these files, whose paths start at the skills folder; `../` is its parent. */
export function scanFiles(files: Files, options: Partial<ScanOptions> = {}) {
  const entries = Object.entries(files).map(([name, content]) => [path.join('skills', name), content]);
  return scanAt(makeFolder(Object.fromEntries(entries)), options);
}

export const RUN = 'def run(params):\n    return params\n';

export const page = (keys = '') => `---\ndescription: Does a thing.\n${keys}\n---\nBody.\n`;

/** A Python skill in a folder of this name. */
export function pythonSkill(folder: string, keys = '', code = ''): Files {
  return { [`${folder}/SKILL.md`]: page(keys), [`${folder}/handler.py`]: `${code}\n${RUN}` };
}

/** A JavaScript skill, which is the quickest kind of code to read. */
export function codeSkill(folder: string, keys = ''): Files {
  return { [`${folder}/SKILL.md`]: page(keys), [`${folder}/handler.js`]: 'export default () => 1;' };
}

/** The definition of a code skill with these lines of frontmatter. */
export async function definitionWith(keys: string): Promise<Definition> {
  return (await scanFiles(codeSkill('one', keys))).skill('one').definition;
}
