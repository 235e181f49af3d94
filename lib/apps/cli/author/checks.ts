import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { ScannedSkill } from '@/lib/control/sources/folder';
import type { Handler } from '@/lib/domain/skill/definition';
import { messageOf } from '@/lib/util/errors';
import { sampleInputs } from './inputs';
import { findLeak, type Round } from './leaks';
import { runUnitTests } from './unit-tests';
import { type SkillsFolder, type Workbench, withWorkbench } from './workbench';

const CONCURRENT_ROUNDS = 4;

export interface SkillCheck {
  check: 'import' | 'tests' | 'leaks';
  status: 'passed' | 'failed' | 'skipped';
  detail: string;
}

type CheckOutcome = Omit<SkillCheck, 'check'>;
const passed = (detail = ''): CheckOutcome => ({ status: 'passed', detail });
const failed = (detail: string): CheckOutcome => ({ status: 'failed', detail });
const skipped = (detail: string): CheckOutcome => ({ status: 'skipped', detail });

async function checkImport({ pool }: Workbench, skill: ScannedSkill): Promise<CheckOutcome> {
  const result = await pool.run(skill, {
    mode: 'import',
    input: {},
    traceId: '',
    idempotencyKey: null,
    shared: {},
    deadline: Infinity,
    nested: false,
    call: async () => ({ ok: true, data: null }),
  });
  return result.ok ? passed() : failed(`${result.failure.message}\n${result.printed}`.trim());
}

async function checkUnitTests(folder: SkillsFolder, skill: ScannedSkill, handler: Handler): Promise<CheckOutcome> {
  if (skill.isExport) return skipped('its folder is an export; run them in the original');
  if (skill.testFiles.length === 0)
    return skipped(skill.hasTests ? 'it has only scenarios, which `skillops eval` runs' : 'it has none');
  return runUnitTests(folder, skill, handler).then(
    () => passed(),
    (error) => failed(messageOf(error)),
  );
}

async function checkLeaks(folder: SkillsFolder, bench: Workbench, { definition }: ScannedSkill): Promise<CheckOutcome> {
  if (!definition.read_only)
    return skipped(
      definition.side_effects.length
        ? 'it writes'
        : 'it counts as a write; if it changes nothing, add `read_only: true`',
    );
  const inputs = sampleInputs(definition);
  if (inputs.length === 0) return skipped('no valid input could be made up; give it an `example`');
  if (inputs.length === 1) return skipped('its input cannot vary');

  let tooSlow = false;
  const ask = async ({ execute }: Workbench, input: unknown) => {
    const { data, error, fallback } = await execute({ skill: definition.name, input, trace_id: 'trc_test' });
    tooSlow ||= fallback || error?.code === 'EXTERNAL_TIMEOUT';
    return error ? { error: error.message } : { data };
  };
  const oneAtATime = async (on: Workbench, ordered: unknown[]) => {
    const answers = [];
    for (const input of ordered) answers.push(await ask(on, input));
    return answers;
  };

  const before = await oneAtATime(bench, inputs);
  const errors = before.flatMap((answer) => answer.error ?? []);
  if (errors.length === inputs.length)
    return skipped(`every call failed; give it an \`example\` that works: ${errors[0]}`);
  const together: Round[] = [];
  while (together.length < CONCURRENT_ROUNDS)
    together.push(await Promise.all(inputs.map((input) => ask(bench, input))));
  // New runners and another order show what a handler keeps from whichever call came first.
  const after = await withWorkbench(folder, (fresh) => oneAtATime(fresh, inputs.toReversed()));
  if (tooSlow) return skipped('calls timed out, so their answers cannot be compared');
  const leak = findLeak(inputs, [before, after.reverse()], together);
  const advice = 'Keep what belongs to one call in local variables, not on `self` or in the module.';
  return leak ? failed(`${leak}\n${advice}`) : passed(`${inputs.length} inputs`);
}

/** Checks one skill, with a `ctx.dataDir` that is thrown away. A skill of instructions has nothing to check. */
export async function checkSkill(given: SkillsFolder, skill: ScannedSkill): Promise<SkillCheck[]> {
  const { handler } = skill.definition;
  if (!handler) return [];
  const folder = { ...given, skillDataDir: await mkdtemp(path.join(tmpdir(), 'skillops-test-')) };
  try {
    return await withWorkbench(folder, async (bench): Promise<SkillCheck[]> => {
      const imported: SkillCheck = { check: 'import', ...(await checkImport(bench, skill)) };
      if (imported.status === 'failed') return [imported];
      const tests = await checkUnitTests(folder, skill, handler);
      return [imported, { check: 'tests', ...tests }, { check: 'leaks', ...(await checkLeaks(folder, bench, skill)) }];
    });
  } finally {
    await rm(folder.skillDataDir, { recursive: true, force: true });
  }
}
