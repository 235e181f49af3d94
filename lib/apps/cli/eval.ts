import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { evaluate, findCaseFile, readCaseFile } from '@/lib/control/evals';
import { runScenarios, tasksOf } from '@/lib/control/scenarios';
import { formatProblem, isError, scanSkills } from '@/lib/control/sources/folder';
import type { Problem } from '@/lib/control/sources/folder/schema';
import { chooserFor } from '@/lib/control/test-agent';
import { ENOUGH_CASES, type EvalResult } from '@/lib/domain/evals/schema';
import { type PlacedScenario, type ScenarioResult, totalsOf } from '@/lib/domain/scenarios/schema';
import { Router, skillsOf } from '@/lib/gateway/routing';
import { declareSecrets } from '@/lib/platform/secrets';
import { readSettings } from '@/lib/platform/settings';
import { CommandError, messageOf } from '@/lib/util/errors';
import { junitOf, type TestCaseReport } from './junit';
import { counted } from './output';

interface EvalOptions {
  cases?: string;
  minHit1?: number;
  minHit5?: number;
  minAccuracy?: number;
  maxFalseTriggers?: number;
  model?: boolean;
  json?: boolean;
  junit?: string;
}

const percent = (rate: number | null): string => (rate === null ? 'no cases' : `${(100 * rate).toFixed(1)}%`);

const formatRow = ([label, rate]: [string, number | null]): string =>
  `  ${label.padEnd(18)}${percent(rate).padStart(8)}`;

function formatResult(result: EvalResult): string {
  const { cases, method, scored, trigger_copies, skipped, confusions, skills, degraded } = result;
  const few = skills.filter(({ too_few }) => too_few).map(({ name }) => name);
  const rows = {
    'Hit rate at 1': result.hit_at_1,
    'Hit rate at 5': result.hit_at_5,
    'Right choice': result.accuracy,
    'False triggers': result.false_trigger_rate,
    ...(scored === 'model' && { 'Right parameters': result.params_accuracy }),
  };
  return [
    `${cases} cases, ${method}, ${scored === 'model' ? 'chosen by the chat model' : 'retrieval only'}.`,
    trigger_copies + skipped > 0 &&
      `Left out: ${trigger_copies} that equal a trigger, ${skipped} for a skill that is off.`,
    degraded,
    ...Object.entries(rows).map(formatRow),
    confusions.length > 0 && 'Most often confused:',
    ...confusions.map(
      ({ expected, chosen, count }) =>
        `  ${String(count).padStart(4)}  ${expected ?? '(none)'} -> ${chosen ?? '(none)'}`,
    ),
    few.length > 0 &&
      `Fewer than ${ENOUGH_CASES} cases: ${few.slice(0, 20).join(', ')}${few.length > 20 ? `, and ${few.length - 20} more` : ''}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** A limit that no case measures is not met. */
function unmetLimits(result: EvalResult, options: EvalOptions): string[] {
  const limits: [label: string, rate: number | null, limit: number | undefined, sign: number][] = [
    ['The hit rate at 1', result.hit_at_1, options.minHit1, 1],
    ['The hit rate at 5', result.hit_at_5, options.minHit5, 1],
    ['The share of right choices', result.accuracy, options.minAccuracy, 1],
    ['The false-trigger rate', result.false_trigger_rate, options.maxFalseTriggers, -1],
  ];
  return limits.flatMap(([label, rate, limit, sign]) =>
    limit !== undefined && (rate === null || sign * (rate - limit) < 0)
      ? `${label} is ${percent(rate)}; the limit is ${percent(limit)}.`
      : [],
  );
}

const isScenarioWarning = ({ severity, message }: Problem): boolean =>
  severity === 'warning' && String(Object(message).code).startsWith('scenario.');

type PlacedResult = ScenarioResult & Omit<PlacedScenario, 'scenario'>;

const describe = ({ file, line, name }: PlacedResult, verdict: string, texts: unknown[]): string =>
  `${file}:${line}: ${verdict}: ${name}${texts.map((text) => `\n    ${text}`).join('')}`;

function formatScenarios(results: PlacedResult[]): string {
  const { passed, failed, execution, completion } = totalsOf(results);
  return [
    `${counted(results.length, 'scenario')}: ${passed} passed, ${failed} failed.`,
    ...Object.entries({ Execution: execution, Completion: completion }).map(formatRow),
    ...results.filter(({ warnings }) => warnings.length).map((one) => describe(one, 'warning', one.warnings)),
  ].join('\n');
}

/** Each scenario is a test. All other failures, such as a bad file or an unmet limit, are one more. */
function writeJunit(file: string, results: PlacedResult[], failures: string[]): void {
  const tests: TestCaseReport[] = [
    {
      suite: 'folder',
      name: 'Files, cases and limits',
      status: failures.length ? 'failed' : 'passed',
      message: failures.join('\n'),
    },
    ...results.map((one) => ({ ...one, suite: one.skill ?? 'routing', message: one.reasons.join('\n') })),
  ];
  try {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, junitOf(tests));
  } catch (error) {
    throw new CommandError(`${file} could not be written: ${messageOf(error)}`);
  }
}

export async function evalFolder(dir: string | undefined, options: EvalOptions): Promise<void> {
  const settings = readSettings();
  const folder = dir ?? settings.skillsDir;
  const { skills, scenarios, problems, blobs } = await scanSkills(folder, settings);
  const errors = problems.filter(isError).map(formatProblem);
  if (errors.length && !skills.length) throw new CommandError(errors.join('\n'));
  const file = options.cases ?? findCaseFile(folder);
  if (file && !existsSync(file)) throw new CommandError(`There is no file ${file}.`);
  if (!file && !scenarios.length && !errors.length)
    throw new CommandError('The skills folder has no evals.jsonl or evals.csv, and no scenario in a scenarios.yaml.');
  const { cases, rejected } = file ? readCaseFile(file) : { cases: [], rejected: [] };

  const choose = options.model ? chooserFor(settings) : undefined;
  const [router, states] = [new Router(settings), skillsOf(skills)];
  const [result, tasks] = await Promise.all([
    evaluate(router, states, cases, choose),
    tasksOf(
      router,
      states,
      scenarios.map(({ scenario }) => scenario),
    ),
  ]).finally(() => router.close());
  declareSecrets([...settings.skillEnv, ...skills.flatMap(({ definition }) => definition.secrets)]);
  const results = (await runScenarios({ settings, readBlobs: async () => blobs }, tasks)).map((one, index) => {
    const { file = null, line = null } = scenarios[index] ?? {};
    return { ...one, file, line };
  });

  const failures = [
    ...errors,
    ...rejected.map(({ line, message }) => `${file}:${line}: ${message}`),
    ...(result.cases || results.length ? unmetLimits(result, options) : ['There is no case to score.']),
  ];
  const texts = [file && formatResult(result), results.length > 0 && formatScenarios(results)].filter(Boolean);
  const json = { ...result, rejected, scenarios: { ...totalsOf(results), results }, problems };
  console.log(options.json ? JSON.stringify(json, null, 2) : texts.join('\n\n'));
  for (const one of results) if (one.status !== 'passed') console.error(describe(one, one.status, one.reasons));
  if (!options.json) for (const problem of problems.filter(isScenarioWarning)) console.error(formatProblem(problem));
  for (const failure of failures) console.error(failure);
  if (options.junit) writeJunit(options.junit, results, failures);
  process.exitCode = failures.length || json.scenarios.failed ? 1 : 0;
}
