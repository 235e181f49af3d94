import { isDeepStrictEqual } from 'node:util';
import type { RegistryContext } from '@/lib/control/registry';
import { authorizeByName } from '@/lib/domain/access/authorize';
import {
  MAX_SCENARIOS,
  type PlacedScenario,
  type Scenario,
  type ScenarioOrigin,
  scenarioKey,
  scenarioSchema,
} from '@/lib/domain/scenarios/schema';
import { parseScenarios } from '@/lib/domain/scenarios/yaml';
import type { SkillContent } from '@/lib/domain/skill/definition';
import { type Change, change } from '@/lib/platform/change';
import type { Prisma, Row, Transaction } from '@/lib/platform/db';
import { authorizeStored } from '@/lib/platform/teams';
import { getOrCreate } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import { joinMessages, msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';

// A stored scenario never changes. An edit adds a row and marks the old one as removed, so that reviews can still run it.

export type ScenarioRow = Row.Scenario & { scenario: Scenario };

/** A row that only a newer server can read is left out. */
async function findRows(db: Transaction, where: Prisma.ScenarioWhereInput): Promise<ScenarioRow[]> {
  const rows = await db.scenario.findMany({
    where,
    orderBy: [{ file: 'asc' }, { line: 'asc' }, { createdAt: 'asc' }, { id: 'asc' }],
  });
  return rows.flatMap((row) => {
    const { data } = scenarioSchema.safeParse(row.body);
    return data ? { ...row, scenario: data } : [];
  });
}

/** The current scenarios, and then any that were removed since `removedSince`. Equal scenarios count once. */
export async function findScenarios(db: Transaction, removedSince?: Date): Promise<ScenarioRow[]> {
  const current = await findRows(db, { removedAt: null });
  const removed = removedSince ? await findRows(db, { removedAt: { gte: removedSince } }) : [];
  const distinct = new Map<string, ScenarioRow>();
  for (const row of [...current, ...removed]) getOrCreate(distinct, JSON.stringify(row.scenario), () => row);
  return [...distinct.values()];
}

async function markRemoved({ tx, at, actor, record }: Change, rows: ScenarioRow[]): Promise<void> {
  if (!rows.length) return;
  await tx.scenario.updateMany({
    where: { id: { in: rows.map(({ id }) => id) } },
    data: { removedAt: at, removedBy: actor.name },
  });
  for (const { scenario } of rows)
    record('scenarios.removed', 'scenarios', { before: { name: scenario.name, skill: scenario.skill ?? null } });
}

async function insert(
  { tx, at, actor, record }: Change,
  origin: ScenarioOrigin,
  placed: PlacedScenario[],
  sentWith: string[] = [],
): Promise<string[]> {
  if (!placed.length) return [];
  const data = placed.map(({ file, line, scenario }) => {
    const body = scenario as Prisma.InputJsonObject;
    return {
      id: newId('scn'),
      origin,
      file,
      line,
      body,
      sentWith: scenario.skill ? [] : sentWith,
      createdBy: actor.name,
      createdAt: at,
    };
  });
  await tx.scenario.createMany({ data });
  // The scan limits the folder's scenarios, and must not fail because of anyone else's.
  if (origin !== 'folder') {
    if ((await tx.scenario.count({ where: { removedAt: null } })) > MAX_SCENARIOS)
      throw new Refusal('conflict', msg('scenario.too_many', { limit: MAX_SCENARIOS }));
    record('scenarios.added', 'scenarios', { after: { added: data.length, origin } });
  }
  return data.map(({ id }) => id);
}

/** Takes in the scenarios of a source. Of its earlier ones, those that it no longer has are removed if `isGone` says so. */
export async function syncScenarios(
  work: Change,
  origin: ScenarioOrigin,
  given: PlacedScenario[],
  isGone: (row: ScenarioRow) => boolean,
  sentWith?: string[],
): Promise<void> {
  const incoming = new Map(storable(given).map((placed) => [scenarioKey(placed.scenario), placed]));
  const outdated: ScenarioRow[] = [];
  for (const row of await findRows(work.tx, { origin, removedAt: null })) {
    const key = scenarioKey(row.scenario);
    const placed = incoming.get(key);
    if (placed && isDeepStrictEqual(placed.scenario, row.scenario)) {
      incoming.delete(key);
      const { file, line } = placed;
      if (file !== row.file || line !== row.line)
        await work.tx.scenario.update({ where: { id: row.id }, data: { file, line } });
    } else if (placed || isGone(row)) outdated.push(row);
  }
  await markRemoved(work, outdated);
  await insert(work, origin, [...incoming.values()], sentWith);
}

/** The one scenario that a text must hold. */
export function readOneScenario(text: string): Scenario {
  const { scenarios, faults } = parseScenarios(text);
  const lines = faults.map(({ line, message }) => msg('evals.line_fault', { line, fault: message }));
  if (lines.length) throw new Refusal('invalid_request', joinMessages(lines.slice(0, 5), ' '));
  if (!scenarios[0] || scenarios[1]) throw new Refusal('invalid_request', msg('scenario.not_one'));
  return storable(scenarios[0].scenario);
}

/** A scenario belongs to the skill that it starts from. One that leaves that to routing could run any team's skill. */
export function requireOwnScenario({ actor, catalogue }: RegistryContext, { skill }: Scenario): void {
  if (!authorizeByName(actor, 'test', catalogue.skills)(skill))
    throw new Refusal('forbidden', msg('team.scenario_forbidden'));
}

async function removeById(context: RegistryContext, work: Change, id: string): Promise<void> {
  const [row] = await findRows(work.tx, { id, removedAt: null });
  if (!row) throw new Refusal('conflict', msg('scenario.changed'));
  requireOwnScenario(context, row.scenario);
  if (row.origin === 'folder') throw new Refusal('conflict', msg('scenario.in_folder', { file: row.file ?? '' }));
  await markRemoved(work, [row]);
}

export const removeScenario = (context: RegistryContext, { id }: { id: string }): Promise<void> =>
  change(context, (work) => removeById(context, work, id));

/** Stores a scenario, in place of the one that `replaces` names. */
export function saveScenario(
  context: RegistryContext,
  { text, replaces }: { text: string; replaces?: string },
): Promise<{ id: string }> {
  const scenario = readOneScenario(text);
  requireOwnScenario(context, scenario);
  return change(context, async (work) => {
    if (replaces) await removeById(context, work, replaces);
    if ((await findScenarios(work.tx)).some((row) => scenarioKey(row.scenario) === scenarioKey(scenario)))
      throw new Refusal('conflict', msg('scenario.name_taken', { name: scenario.name }));
    const [id = ''] = await insert(work, 'console', [{ file: null, line: null, scenario }]);
    return { id };
  });
}

/** For a push or an import, which speaks only for the skills that it holds. Returns those that are not the actor's to store. */
export async function storeUploadedScenarios(
  work: Change,
  origin: 'push' | 'import',
  given: PlacedScenario[],
  skills: SkillContent[],
): Promise<PlacedScenario[]> {
  const isOwn = await authorizeStored(work, 'test');
  const names = new Set(skills.map(({ definition }) => definition.name));
  const isGone = ({ scenario, sentWith }: ScenarioRow): boolean =>
    isOwn(scenario.skill) && (scenario.skill ? [scenario.skill] : sentWith).some((name) => names.has(name));
  await syncScenarios(
    work,
    origin,
    given.filter(({ scenario }) => isOwn(scenario.skill)),
    isGone,
    [...names],
  );
  return given.filter(({ scenario }) => !isOwn(scenario.skill));
}

/** Long after a scenario was removed, no open review still needs it. */
export const deleteRemovedScenarios = (db: Transaction, before: Date): Promise<unknown> =>
  db.scenario.deleteMany({ where: { removedAt: { lt: before } } });
