import pLimit from 'p-limit';
import { blobReader } from '@/lib/control/registry';
import { authorize, authorizeByName, teamsWhere } from '@/lib/domain/access/authorize';
import { INSTALL, mayDependOn } from '@/lib/domain/access/team';
import {
  type ScenarioList,
  type ScenarioResult,
  type ScenarioRun,
  scenarioListSchema,
  scenarioOriginSchema,
  scenarioRunSchema,
  totalsOf,
} from '@/lib/domain/scenarios/schema';
import { yamlOf } from '@/lib/domain/scenarios/yaml';
import { servingDefinitions } from '@/lib/domain/skill/approval';
import type { Definition } from '@/lib/domain/skill/definition';
import type { McpServers } from '@/lib/gateway';
import type { RouterContext } from '@/lib/gateway/routing';
import type { Prisma, Row } from '@/lib/platform/db';
import { withFailureNoted } from '@/lib/platform/failures';
import { getOrCreate } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { type Localizable, type Message, msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { restoreFrom, toStored } from '@/lib/util/stored-messages';
import { addMs, DAY_MS, HOUR_MS } from '@/lib/util/time';
import { scenarioWarnings } from './mocks';
import { runScenarios, type ScenarioTask, tasksOf } from './runner';
import { deleteRemovedScenarios, findScenarios, readOneScenario, requireOwnScenario } from './store';

export type ScenarioContext = RouterContext & { mcpServers: McpServers };

const KEEP_REMOVED_MS = 180 * DAY_MS;
const RUN_MINUTES = 10;
/** Each run starts processes beside those that serve agents. */
const fewAtOnce = pLimit(2);

/** A scenario does not get round a switch or a role. Another team's skill runs only for a skill that it is shared with. */
export function whyNotCallable(
  { actor, catalogue }: ScenarioContext,
  { start }: ScenarioTask,
  skill: string,
  ignoresSwitch = false,
): Message | null {
  const state = catalogue.skills.get(skill) ?? null;
  const caller = catalogue.skills.get(start ?? '') ?? INSTALL;
  const isShared = authorize(actor, 'execute', caller) && mayDependOn(caller, state ?? INSTALL);
  if (!isShared && !authorize(actor, 'execute', state)) return msg('scenario.may_not_call', { skill });
  return state?.enabled || ignoresSwitch ? null : msg('scenario.switched_off', { skill });
}

/** A scenario runs one version, which may lack the `requires_approval` of a version that serves agents. */
function whyNeedsApproval({ catalogue }: ScenarioContext, { name, requires_approval }: Definition): Message | null {
  const rules = servingDefinitions(catalogue.skills.get(name)).flatMap((one) => one.requires_approval ?? []);
  return rules.some((rule) => rule !== requires_approval) ? msg('scenario.other_approval_rule', { skill: name }) : null;
}

export function runOnServer(context: ScenarioContext, tasks: ScenarioTask[]): Promise<ScenarioResult[]> {
  const { db, settings, mcpServers } = context;
  const guarded = tasks.map((task): ScenarioTask => {
    const { forbids = ({ definition }) => whyNotCallable(context, task, definition.name) } = task;
    return { ...task, forbids: (skill) => forbids(skill) ?? whyNeedsApproval(context, skill.definition) };
  });
  return fewAtOnce(runScenarios, { settings, mcpServers, readBlobs: blobReader(db), minutes: RUN_MINUTES }, guarded);
}

/** Runs a scenario that is not stored, against the stable versions. */
export async function tryScenario(context: ScenarioContext, { text }: { text: string }): Promise<ScenarioResult> {
  const scenario = readOneScenario(text);
  requireOwnScenario(context, scenario);
  const tasks = await tasksOf(context.router, context.catalogue.skills, [scenario]);
  return (await runOnServer(context, tasks))[0] as ScenarioResult;
}

/** The reasons of a result quote what the skill was given and what it answered. */
export function readableResult({
  actor,
  catalogue,
}: ScenarioContext): <Result extends ScenarioResult>(result: Result) => Result {
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  return (result) =>
    mayRead(result.skill)
      ? result
      : { ...result, warnings: [], reasons: result.reasons.length ? [msg('team.reasons_hidden')] : [] };
}

const latestRun = async ({ db }: ScenarioContext): Promise<ScenarioRun | null> => {
  const row = await db.scenarioRun.findFirst({ orderBy: [{ startedAt: 'desc' }, { id: 'desc' }] });
  return row && runOf(row);
};

function runOf({ id, startedAt, startedBy, results: stored, messages }: Row.ScenarioRun): ScenarioRun {
  const restore = restoreFrom(messages);
  const restored = (texts: Localizable[]) => texts.map((text) => restore(String(text)));
  const results = scenarioRunSchema.shape.results
    .parse(stored)
    .map((result) => ({ ...result, reasons: restored(result.reasons), warnings: restored(result.warnings) }));
  return { id, started_at: startedAt.toISOString(), started_by: startedBy, ...totalsOf(results), results };
}

/** A run with only the results that the actor may read, and with their totals. */
function readableRun({ actor, catalogue }: ScenarioContext, run: ScenarioRun): ScenarioRun {
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  const results = run.results.filter(({ skill }) => mayRead(skill));
  return { ...run, ...totalsOf(results), results };
}

async function runAndStore(context: ScenarioContext): Promise<ScenarioRun> {
  const { db, router, catalogue, actor, now } = context;
  const isOwn = authorizeByName(actor, 'test', catalogue.skills);
  const [all, startedAt] = [await findScenarios(db), now()];
  const rows = all.filter(({ scenario }) => isOwn(scenario.skill));
  if (!rows.length) throw new Refusal('conflict', msg('scenario.none'));
  const tasks = await tasksOf(
    router,
    catalogue.skills,
    rows.map(({ scenario }) => scenario),
  );
  const own = (await runOnServer(context, tasks)).map((result, index) => ({ ...result, id: rows[index]?.id }));
  // Reports read the latest run, so a team's run keeps the last results of the other teams.
  const others = new Set(all.filter((row) => !rows.includes(row)).map(({ id }) => id));
  const kept = others.size ? ((await latestRun(context))?.results.filter(({ id }) => others.has(id ?? '')) ?? []) : [];
  const results = [...own, ...kept];
  const asJson = (value: unknown): Prisma.InputJsonArray => storable(JSON.parse(JSON.stringify(value)));
  const data = {
    id: newId('run'),
    startedAt,
    startedBy: actor.name,
    results: asJson(results),
    messages: asJson(toStored(results.flatMap(({ reasons, warnings }) => [...reasons, ...warnings]))),
  };
  return runOf(await db.scenarioRun.create({ data }));
}

const running = new Map<string, Promise<ScenarioRun>>();

/**
 * Runs every scenario of the actor's teams against the stable versions, and stores the results. A second request for the
 * same teams shares the run that is going.
 */
export async function runAllScenarios(context: ScenarioContext): Promise<ScenarioRun> {
  const key = JSON.stringify(teamsWhere(context.actor, 'test'));
  const run = await getOrCreate(running, key, () => runAndStore(context).finally(() => running.delete(key)));
  return readableRun(context, run);
}

/** Daily. Of the runs older than the retention period, each week keeps its last, which its report reads. */
export async function runScenariosOnSchedule(context: ScenarioContext): Promise<void> {
  const { db, actor, now, settings } = context;
  if (
    await db.scenarioRun.count({ where: { startedBy: actor.name, startedAt: { gt: addMs(now(), -23.5 * HOUR_MS) } } })
  )
    return;
  if (await db.scenario.count({ where: { removedAt: null } }))
    await withFailureNoted('run_evals', () => runAllScenarios(context), 'scenarios');
  await deleteRemovedScenarios(db, addMs(now(), -KEEP_REMOVED_MS));
  await db.$executeRaw`
    DELETE FROM scenario_runs WHERE started_at < ${addMs(now(), -settings.retentionDays * DAY_MS)} AND id NOT IN (
      SELECT DISTINCT ON (week) id
      FROM (SELECT id, started_at, date_trunc('week', started_at, ${settings.timezone}) AS week FROM scenario_runs) AS runs
      ORDER BY week, started_at DESC)`;
}

/** The scenarios, each with its result in the latest run. `skill` keeps those that start from that skill. */
export async function listScenarios(context: ScenarioContext, { skill }: { skill?: string }): Promise<ScenarioList> {
  const { db, actor, catalogue } = context;
  const mayRead = authorizeByName(actor, 'read_payloads', catalogue.skills);
  const run = await latestRun(context);
  const results = new Map(run?.results.map(({ id, ...result }) => [id, result]));
  const rows = (await findScenarios(db)).filter(
    ({ id, scenario }) => mayRead(scenario.skill) && (!skill || skill === (scenario.skill ?? results.get(id)?.skill)),
  );
  const items = rows.map(({ id, origin, file, line, scenario, createdBy, createdAt }) => ({
    id,
    origin: scenarioOriginSchema.catch('console').parse(origin),
    file,
    line,
    scenario,
    text: yamlOf(scenario),
    created_by: createdBy,
    created_at: createdAt.toISOString(),
    warnings: scenarioWarnings(scenario, catalogue.skills),
    result: results.get(id) ?? null,
  }));
  return {
    items,
    next_cursor: null,
    last_run: scenarioListSchema.shape.last_run.parse(run && readableRun(context, run)),
  };
}
