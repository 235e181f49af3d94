import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { formatProblem, isError } from '@/lib/control/sources/folder';
import { CommandError } from '@/lib/util/errors';
import { checkSkill, type SkillCheck } from './checks';
import { openFolder, requireSkill } from './workbench';

const LABELS = { passed: 'ok  ', incomplete: 'part', failed: 'FAIL' };

interface TestResult {
  name: string;
  /** No check failed. */
  ok: boolean;
  /** `incomplete` if no check failed, but one was skipped. */
  status: keyof typeof LABELS;
  checks: SkillCheck[];
}

function statusOf(checks: SkillCheck[]): TestResult['status'] {
  if (checks.some(({ status }) => status === 'failed')) return 'failed';
  return checks.some(({ status }) => status === 'skipped') ? 'incomplete' : 'passed';
}

function formatResult({ name, status, checks }: TestResult): string {
  const summary = checks.map(({ check, status, detail }) =>
    status !== 'failed' && detail ? `${check} ${status} (${detail})` : `${check} ${status}`,
  );
  const failures = checks
    .filter(({ status }) => status === 'failed')
    .map(({ detail }) => detail.replace(/^/gm, '     '));
  return [`${LABELS[status]} ${name}: ${summary.join(', ') || 'no code to test'}`, ...failures].join('\n');
}

export async function testSkills(names: string[], { dir, json }: { dir?: string; json?: boolean }): Promise<void> {
  const folder = await openFolder(dir);
  const all = names.length === 0;
  const skills = all ? folder.scan.skills : [...new Set(names)].map((name) => requireSkill(folder, name));
  // A skill that does not load cannot be tested, and that counts as a failure.
  const problems = all ? folder.scan.problems.filter(isError) : [];
  if (skills.length + problems.length === 0) throw new CommandError(`There are no skills in ${folder.skillsDir}.`);

  const limit = pLimit(Math.min(availableParallelism(), 4));
  const pending = skills.map((skill) =>
    limit(async (): Promise<TestResult> => {
      const checks = await checkSkill(folder, skill);
      const status = statusOf(checks);
      const tested = { name: skill.definition.name, ok: status !== 'failed', status, checks };
      if (!json) console.log(formatResult(tested));
      return tested;
    }),
  );
  const results = await Promise.all(pending);
  const failures = results.filter(({ ok }) => !ok).length;
  const ok = failures + problems.length === 0;
  process.exitCode = ok ? 0 : 1;

  if (json) return console.log(JSON.stringify({ ok, skills: results, problems }, null, 2));
  for (const problem of problems) console.log(formatProblem(problem));
  const unloaded = problems.length > 0 ? ', and some did not load' : '';
  const incomplete = results.filter(({ status }) => status === 'incomplete').length;
  const partly = incomplete > 0 ? `, ${incomplete} only partly checked` : '';
  console.log(`\n${results.length - failures - incomplete} passed${partly}, ${failures} failed${unloaded}.`);
}
