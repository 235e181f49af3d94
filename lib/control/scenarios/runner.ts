import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { SYSTEM } from '@/lib/domain/access/actor';
import { failed } from '@/lib/domain/call/outcome';
import type { FinishedSpan } from '@/lib/domain/call/span';
import type { Scenario, ScenarioResult } from '@/lib/domain/scenarios/schema';
import { coveredBy, servingDefinitions } from '@/lib/domain/skill/approval';
import { calleesOf, type ReadBlobs, writes } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import type { SkillState, SkillVersion } from '@/lib/domain/skill/version';
import { Gateway, type McpServers } from '@/lib/gateway';
import { memoryIdempotencyStore } from '@/lib/gateway/idempotency';
import type { Router, SkillMap } from '@/lib/gateway/routing';
import { emptySkillData, RunnerPool } from '@/lib/gateway/runtimes/process';
import type { Settings } from '@/lib/platform/settings';
import { type Message, msg } from '@/lib/util/message';
import { MINUTE_MS } from '@/lib/util/time';
import { detailFaults, outcomeFaults, refusedSteps, type ScenarioAnswer } from './expectations';
import { maskReasons } from './masking';
import { mockRuntimesOf, scenarioWarnings } from './mocks';

const TIMEOUT_MS = 60_000;
/** These runners come on top of the server's own. */
const MAX_RUNNERS = 6;
const NONE_FITS: ScenarioAnswer = {
  ...failed('SKILL_NOT_FOUND', 'Routing chose no skill.'),
  data: null,
  fallback: false,
  replayed: false,
};
const REFUSED = { run: async () => ({ outcome: failed('RULE_DENIED', 'The scenario may not run this skill.') }) };

export interface RunnerParts {
  settings: Settings;
  readBlobs: ReadBlobs;
  mcpServers?: McpServers;
  /** After this time, the remaining scenarios of a run are skipped. */
  minutes?: number;
}

/** One scenario, and what it runs against. */
export interface ScenarioTask {
  scenario: Scenario;
  skills: SkillMap;
  /** The skill to call. Null if routing chose none. */
  start: string | null;
  /** Why this version's handler must not really run now. The scenario is then skipped. */
  forbids?(skill: SkillVersion): Message | null;
}

/** Pairs each scenario with the skill that it starts from: routing's choice for its query, or else its `skill`. */
export async function tasksOf(router: Router, skills: SkillMap, scenarios: Scenario[]): Promise<ScenarioTask[]> {
  const requests = scenarios.flatMap(({ query }) => (query ? { query, top_k: 1 } : []));
  const [rankings = []] = requests.length ? (await router.rankAll([skills], requests)).rankings : [];
  return scenarios.map((scenario) => {
    const start = scenario.query ? rankings.shift()?.decision : scenario.skill;
    return { scenario, skills, start: start ?? null };
  });
}

/** A rollout has no say, so that every run takes the same versions. A new skill has only its candidate. */
const versionToRun = (state?: SkillState): SkillVersion | null => state?.stable ?? state?.rollout?.candidate ?? null;

/** The skills that a call of `names` may lead to. */
export function reachOf(skills: SkillMap, names: (string | null | undefined)[]): Set<string> {
  const reached = new Set(names.flatMap((name) => name ?? []));
  for (const name of reached) {
    const version = versionToRun(skills.get(name));
    for (const other of version ? calleesOf(version.definition) : []) reached.add(other);
  }
  return reached;
}

/**
 * The skills of other teams that must not really run, because the scenario mocks something that such a skill calls. That
 * mock could be the lookup behind one of their rules.
 */
function undercutByMocks({ scenario, skills, start }: ScenarioTask): string[] {
  const team = skills.get(start ?? '')?.team;
  const others = team ? [...reachOf(skills, [start])].filter((name) => skills.get(name)?.team !== team) : [];
  const callees = others
    .flatMap((name) => versionToRun(skills.get(name)) ?? [])
    .flatMap(({ definition }) => calleesOf(definition));
  return callees.some((name) => Object.hasOwn(scenario.mocks ?? {}, name)) ? others : [];
}

/** A mock may stand in for a skill that is switched off. */
const switchedOn = (skills: SkillMap): SkillMap =>
  new Map(
    [...skills].map(([name, state]) => [name, { ...state, enabled: true, stable: versionToRun(state), rollout: null }]),
  );

/** Sends the scenario's request through a gateway of its own, whose spans, keys, breakers and flows stay in memory. */
async function play({ settings, ...parts }: RunnerParts, pool: RunnerPool, task: ScenarioTask) {
  const { scenario, start, forbids } = task;
  const skills = switchedOn(task.skills);
  const { input, query, user, idempotency_key, real = [], repeat = 1, approved } = scenario;
  const definitionsOf = (name: string) => servingDefinitions(task.skills.get(name));
  const mocks = mockRuntimesOf(scenario);
  const undercut = undercutByMocks(task);
  const spans: FinishedSpan[] = [];
  const refusals: { status: 'failed' | 'skipped'; reason: Message }[] = [];

  /** Once one skill is refused, the scenario has left its path, so no other really runs. */
  function mayRun(skill: SkillVersion): boolean {
    const { name, kind } = skill.definition;
    if (!KINDS[kind].hasHandler) {
      // A flow has no code to forbid, but its switch must still stop its steps.
      const isOff = forbids !== undefined && !task.skills.get(name)?.enabled;
      if (isOff) refusals.push({ status: 'skipped', reason: msg('scenario.switched_off', { skill: name }) });
      return !isOff;
    }
    // Nobody has really approved the call.
    if (approved && (writes(skill.definition) || definitionsOf(name).some((one) => one.requires_approval)))
      refusals.push({ status: 'failed', reason: msg('scenario.approved_needs_mock', { skill: name }) });
    if (writes(skill.definition) && !real.includes(name))
      refusals.push({ status: 'failed', reason: msg('scenario.unmocked_write', { skill: name }) });
    if (undercut.includes(name))
      refusals.push({ status: 'failed', reason: msg('team.scenario_needs_mock', { skill: name }) });
    const reason = forbids?.(skill);
    if (reason) refusals.push({ status: 'skipped', reason });
    return refusals.length === 0;
  }
  const gateway = new Gateway({
    ...parts,
    pool,
    skillEnv: settings.skillEnv,
    skills: () => skills,
    now: () => new Date(),
    recorder: { hasRoom: () => true, record: (call) => spans.push(...call.spans) },
    idempotencyStore: memoryIdempotencyStore(),
    standIn: (skill) => mocks.get(skill.definition.name) ?? (mayRun(skill) ? null : REFUSED),
  });
  const covers = definitionsOf(start ?? '').flatMap((definition) => coveredBy(definition, definitionsOf));
  let answer = NONE_FITS;
  for (let sent = 0; start && sent < repeat; sent++) {
    const request = {
      skill: start,
      input: structuredClone(input),
      query,
      user: user?.toString(),
      timeout_ms: TIMEOUT_MS,
    };
    answer = await gateway.execute(
      { ...request, idempotency_key: idempotency_key?.toString() },
      { source: 'playground', actor: SYSTEM, approval: approved ? { covers } : undefined },
    );
  }
  const nested = spans.filter(({ kind, parentId }) => kind === 'call' && parentId !== null);
  const calls = nested.sort((a, b) => (a.id < b.id ? -1 : 1)).map(({ skill }) => skill);
  return { answer, calls, refusal: refusals[0], spans };
}

async function runScenario(
  parts: RunnerParts,
  pool: RunnerPool,
  task: ScenarioTask,
  began: number,
): Promise<ScenarioResult> {
  const { scenario, skills, start } = task;
  const { name, skill, mocks = {}, real = [], expect } = scenario;
  const known = {
    name,
    skill: skill ?? start,
    warnings: scenarioWarnings(scenario, skills),
    executed: false,
    calls: [],
  };
  const { minutes = Number.POSITIVE_INFINITY } = parts;
  if (performance.now() - began > minutes * MINUTE_MS)
    return { ...known, status: 'skipped', reasons: [msg('scenario.out_of_time', { minutes })] };
  const named = new Set([skill ?? [], Object.keys(mocks), real, expect.calls ?? []].flat());
  const unknown = [...named].filter((one) => !skills.has(one));
  if (unknown.length)
    return { ...known, status: 'failed', reasons: [msg('scenario.unknown_skills', { skills: unknown })] };
  if (skill && (!skills.get(skill)?.stable || skills.get(skill)?.stage === 'archived'))
    return { ...known, status: 'skipped', reasons: [msg('scenario.not_released', { skill })] };
  if (skill && start !== skill) {
    const reason = msg('scenario.other_choice', { skill, chosen: start ?? msg('scenario.nothing') });
    return { ...known, status: skills.get(skill)?.enabled ? 'failed' : 'skipped', reasons: [reason] };
  }

  const { answer, calls, refusal, spans } = await play(parts, pool, task);
  if (refusal) return { ...known, calls, status: refusal.status, reasons: [refusal.reason] };
  const ofOutcome = outcomeFaults(scenario, answer);
  const faults = [...ofOutcome, ...detailFaults(scenario, answer, start, calls), ...refusedSteps(spans)];
  const reasons = maskReasons(faults, scenario, spans);
  return { ...known, calls, status: reasons.length ? 'failed' : 'passed', executed: !ofOutcome.length, reasons };
}

/** Runs scenarios one after another. Handlers get runners of their own, and an empty `ctx.dataDir` for each scenario. */
export async function runScenarios(parts: RunnerParts, tasks: ScenarioTask[]): Promise<ScenarioResult[]> {
  const skillDataDir = await mkdtemp(path.join(tmpdir(), 'skillops-scenarios-'));
  const pool = new RunnerPool({ ...parts.settings, readBlobs: parts.readBlobs, skillDataDir, maxRunners: MAX_RUNNERS });
  const results: ScenarioResult[] = [];
  const began = performance.now();
  try {
    for (const task of tasks) {
      results.push(await runScenario(parts, pool, task, began));
      await emptySkillData(skillDataDir);
    }
    return results;
  } finally {
    await pool.close();
    await rm(skillDataDir, { recursive: true, force: true });
  }
}
