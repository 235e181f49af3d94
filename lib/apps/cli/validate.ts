import { formatProblem, isError, NO_SKILLS, scanSkills } from '@/lib/control/sources/folder';
import { toolName } from '@/lib/domain/skill/tool-name';
import { readSettings } from '@/lib/platform/settings';
import { adviceOn } from './author/advice';
import { counted } from './output';

export async function validate(dir: string | undefined, options: { json?: boolean; lint: boolean }): Promise<void> {
  const settings = readSettings();
  const { skills, problems } = await scanSkills(dir ?? settings.skillsDir, settings);
  if (skills.length + problems.length === 0) problems.push(NO_SKILLS);
  if (options.lint) problems.push(...adviceOn(skills));
  const errors = problems.filter(isError).length;
  process.exitCode = errors > 0 ? 1 : 0;

  if (options.json) {
    const listed = skills.map(({ definition, enabled, source: file }) => {
      const { name, version, description, triggers, parameters, kind } = definition;
      return { name, version, description, triggers, parameters, kind, enabled, tool_name: toolName(name), file };
    });
    return console.log(JSON.stringify({ skills: listed, problems }, null, 2));
  }
  for (const problem of problems) console.log(formatProblem(problem));
  const totals = `${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}`;
  console.log(`${problems.length > 0 ? '\n' : ''}${counted(skills.length, 'skill')} loaded, ${totals}.`);
}
