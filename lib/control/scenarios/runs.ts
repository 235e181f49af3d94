import pLimit from 'p-limit';
import { blobReader } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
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
import type { McpServers } from '@/lib/gateway';
import type { RouterContext } from '@/lib/gateway/routing';
import type { Prisma, Row } from '@/lib/platform/db';
import { withFailureNoted } from '@/lib/platform/failures';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { type Localizable, type Message, msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { restoreFrom, toStored } from '@/lib/util/stored-messages';
import { addMs, DAY_MS, HOUR_MS } from '@/lib/util/time';
import { scenarioWarnings } from './mocks';
import { runScenarios, type ScenarioTask, tasksOf } from './runner';
import { deleteRemovedScenarios, findScenarios, readOneScenario } from './store';

export type ScenarioContext = RouterContext & { mcpServers: McpServers };

const KEEP_REMOVED_MS = 180 * DAY_MS;
const RUN_MINUTES = 10;
/** Each run starts processes beside those that serve agents. */
const fewAtOnce = pLimit(2);

/** A scenario does not get round a switch, or round a viewer's role. */
export function whyNotCallable(
  { actor, catalogue }: ScenarioContext,
  skill: string,
  ignoresSwitch = false,
): Message | null {
  const state = catalogue.skills.get(skill) ?? null;
  if (!authorize(actor, 'execute', state)) return msg('scenario.may_not_call', { skill });
  return state?.enabled || ignoresSwitch ? null : msg('scenario.switched_off', { skill });
}

export function runOnServer(context: ScenarioContext, tasks: ScenarioTask[]): Promise<ScenarioResult[]> {
  const { db, settings, mcpServers } = context;
  const forbids: ScenarioTask['forbids'] = ({ definition }) => whyNotCallable(context, definition.name);
  const guarded = tasks.map((task) => ({ forbids, ...task }));
  return fewAtOnce(runScenarios, { settings, mcpServers, readBlobs: blobReader(db), minutes: RUN_MINUTES }, guarded);
}

/** Runs a scenario that is not stored, against the stable versions. */
export async function tryScenario(context: ScenarioContext, { text }: { text: string }): Promise<ScenarioResult> {
  const tasks = await tasksOf(context.router, context.catalogue.skills, [readOneScenario(text)]);
  return (await runOnServer(context, tasks))[0] as ScenarioResult;
}

function runOf({ id, startedAt, startedBy, results: stored, messages }: Row.ScenarioRun): ScenarioRun {
  const restore = restoreFrom(messages);
  const restored = (texts: Localizable[]) => texts.map((text) => restore(String(text)));
  const results = scenarioRunSchema.shape.results
    .parse(stored)
    .map((result) => ({ ...result, reasons: restored(result.reasons), warnings: restored(result.warnings) }));
  return { id, started_at: startedAt.toISOString(), started_by: startedBy, ...totalsOf(results), results };
}

async function runAndStore(context: ScenarioContext): Promise<ScenarioRun> {
  const { db, router, catalogue, actor, now } = context;
  const [rows, startedAt] = [await findScenarios(db), now()];
  if (!rows.length) throw new Refusal('conflict', msg('scenario.none'));
  const results = await runOnServer(
    context,
    await tasksOf(
      router,
      catalogue.skills,
      rows.map(({ scenario }) => scenario),
    ),
  );
  const asJson = (value: unknown): Prisma.InputJsonArray => storable(JSON.parse(JSON.stringify(value)));
  const data = {
    id: newId('run'),
    startedAt,
    startedBy: actor.name,
    results: asJson(results.map((result, index) => ({ ...result, id: rows[index]?.id }))),
    messages: asJson(toStored(results.flatMap(({ reasons, warnings }) => [...reasons, ...warnings]))),
  };
  return runOf(await db.scenarioRun.create({ data }));
}

let running: Promise<ScenarioRun> | undefined;

/** Runs every scenario against the stable versions, and stores the results. A second request shares the run that is going. */
export function runAllScenarios(context: ScenarioContext): Promise<ScenarioRun> {
  running ??= runAndStore(context).finally(() => {
    running = undefined;
  });
  return running;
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
export async function listScenarios(
  { db, catalogue }: ScenarioContext,
  { skill }: { skill?: string },
): Promise<ScenarioList> {
  const latest = await db.scenarioRun.findFirst({ orderBy: [{ startedAt: 'desc' }, { id: 'desc' }] });
  const run = latest && runOf(latest);
  const results = new Map(run?.results.map(({ id, ...result }) => [id, result]));
  const rows = (await findScenarios(db)).filter(
    ({ id, scenario }) => !skill || skill === (scenario.skill ?? results.get(id)?.skill),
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
  return { items, next_cursor: null, last_run: scenarioListSchema.shape.last_run.parse(run) };
}
