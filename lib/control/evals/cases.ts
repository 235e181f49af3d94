import type { RegistryContext } from '@/lib/control/registry';
import { teamsWhere } from '@/lib/domain/access/authorize';
import type { AddedCases, EvalCase, StoredCase } from '@/lib/domain/evals/schema';
import { sha256 } from '@/lib/domain/skill/digest';
import { type Change, change } from '@/lib/platform/change';
import { containing, type Database, type Prisma, type Row, type Transaction } from '@/lib/platform/db';
import type { Settings } from '@/lib/platform/settings';
import { authorizeStored } from '@/lib/platform/teams';
import { chunksOf } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { newId } from '@/lib/util/ids';
import type { JsonObject } from '@/lib/util/json';
import { joinMessages, msg } from '@/lib/util/message';
import { type Page, type PageQuery, pageById } from '@/lib/util/pagination';
import { storable } from '@/lib/util/storable';
import { caseFileIn, type ParsedCases, parseCaseList, readCaseFile, readCases } from './case-file';
import { haveSameExpectation } from './compare';
import { isTrigger } from './score';

const caseOf = ({ query, expectSkill, expectParams, wrongChoice }: Row.EvalCase): EvalCase => ({
  query,
  expect_skill: expectSkill,
  expect_params: expectParams as JsonObject | null,
  wrong_choice: wrongChoice ?? undefined,
});

const CASES_PER_INSERT = 250;

const revisionOf = (row: Row.EvalCase): string => sha256(JSON.stringify(caseOf(row))).slice(0, 16);

/** A case keeps its wrong choice through edits, until that skill becomes the expected one. */
function wrongChoiceOf({ expect_skill, wrong_choice }: EvalCase, earlier?: Row.EvalCase): string | null {
  const wrong = wrong_choice === undefined ? earlier?.wrongChoice : wrong_choice;
  return wrong === expect_skill ? null : (wrong ?? null);
}

/** A case belongs to the skill that it expects or, if it expects none, to the skill that was wrongly chosen. */
async function requireOwn(work: Change, cases: EvalCase[]): Promise<void> {
  const isOwn = await authorizeStored(work, 'test');
  if (!cases.every(({ expect_skill, wrong_choice }) => isOwn(expect_skill ?? wrong_choice)))
    throw new Refusal('forbidden', msg('team.case_forbidden'));
}

/** Stores cases in place of `earlier`. A case that is replaced keeps the id of the row that `rowOf` gives. */
async function store(
  work: Change,
  cases: EvalCase[],
  earlier: Row.EvalCase[],
  rowOf: (one: EvalCase) => Row.EvalCase | undefined,
): Promise<Omit<AddedCases, 'rejected' | 'unknown_skills'>> {
  const { tx, at, actor, record } = work;
  const byQuery = new Map(cases.map((one) => [one.query, one]));
  const replaced = earlier.filter(({ query }) => byQuery.has(query)).map(caseOf);
  await tx.evalCase.deleteMany({ where: { id: { in: earlier.map(({ id }) => id) } } });
  // A case that now expects another skill counts as removed, so that reviews can show it.
  for (const row of earlier.filter(({ query, expectSkill }) => byQuery.get(query)?.expect_skill !== expectSkill))
    record('evals.removed', 'cases', { before: caseOf(row) });
  for (const some of chunksOf(cases, CASES_PER_INSERT))
    await tx.evalCase.createMany({
      data: some.map((one) => ({
        id: rowOf(one)?.id ?? newId('case'),
        key: sha256(one.query),
        query: one.query,
        expectSkill: one.expect_skill,
        expectParams: one.expect_params ? (storable(one.expect_params) as Prisma.InputJsonObject) : undefined,
        wrongChoice: wrongChoiceOf(one, rowOf(one)),
        createdBy: actor.name,
        createdAt: at,
      })),
    });
  const counts = { added: cases.length - replaced.length, replaced: replaced.length };
  record('evals.added', 'cases', { after: counts });
  return { ...counts, overwritten: replaced.filter((old) => !haveSameExpectation(old, byQuery.get(old.query) ?? old)) };
}

const unknownSkills = ({ catalogue }: RegistryContext, cases: EvalCase[]): string[] =>
  [...new Set(cases.flatMap(({ expect_skill }) => expect_skill ?? []))].filter((name) => !catalogue.has(name));

const queryTaken = ({ query, expect_skill }: EvalCase): Refusal =>
  new Refusal(
    'conflict',
    expect_skill === null
      ? msg('evals.query_taken_no_skill', { query })
      : msg('evals.query_taken', { query, skill: expect_skill }),
  );

/** The stored cases of these queries, by query. */
export async function findCases(db: Transaction, queries: string[]): Promise<Map<string, Row.EvalCase>> {
  const rows = await db.evalCase.findMany({
    where: { key: { in: [...new Set(queries)].map((query) => sha256(query)) } },
  });
  return new Map(rows.map((row) => [row.query, row]));
}

/** A query has one case, so a new case replaces the old one. Without `replace`, nothing is added if one would be lost. */
async function saveCases(
  context: RegistryContext,
  { cases, rejected }: ParsedCases,
  replace = true,
): Promise<AddedCases> {
  if (!cases.length) {
    const faults = rejected.slice(0, 5).map(({ line, message }) => msg('evals.line_fault', { line, fault: message }));
    throw new Refusal('invalid_request', joinMessages([msg('evals.nothing_to_add'), ...faults], ' '));
  }
  return change(context, async (work) => {
    const earlier = await findCases(
      work.tx,
      cases.map(({ query }) => query),
    );
    await requireOwn(work, [...[...earlier.values()].map(caseOf), ...cases]);
    const stored = await store(work, cases, [...earlier.values()], ({ query }) => earlier.get(query));
    const [lost] = stored.overwritten;
    if (lost && !replace) throw queryTaken(lost);
    return { ...stored, rejected, unknown_skills: unknownSkills(context, cases) };
  });
}

export const addCases = (context: RegistryContext, { cases, replace }: { cases: unknown[]; replace: boolean }) =>
  saveCases(context, parseCaseList(cases), replace);

/** Without `text`, it reads the case file of the skills folder. */
export const importCases = (context: RegistryContext & { settings: Settings }, { text }: { text?: string }) =>
  saveCases(context, text === undefined ? readCaseFile(caseFileIn(context.settings.skillsDir)) : readCases(text));

/** Changes one case and no other. With `revision`, it must still be as it was when that was read. */
export function updateCase(
  context: RegistryContext,
  { id, revision, ...changed }: EvalCase & { id: string; revision?: string },
): Promise<AddedCases> {
  return change(context, async (work) => {
    const rows = await work.tx.evalCase.findMany({ where: { OR: [{ id }, { key: sha256(changed.query) }] } });
    const [own, other] = [rows.find((row) => row.id === id), rows.find((row) => row.id !== id)];
    await requireOwn(work, [...rows.map(caseOf), { ...changed, wrong_choice: wrongChoiceOf(changed, own) }]);
    if (revision !== undefined && revision !== (own && revisionOf(own)))
      throw new Refusal('conflict', msg('evals.case_changed'));
    if (other) throw queryTaken(caseOf(other));
    const stored = await store(work, [changed], rows, () => own);
    return { ...stored, rejected: [], unknown_skills: unknownSkills(context, [changed]) };
  });
}

export function removeCases(context: RegistryContext, { ids }: { ids: string[] }): Promise<void> {
  return change(context, async (work) => {
    const { tx, record } = work;
    const where = { id: { in: ids } };
    const rows = await tx.evalCase.findMany({ where });
    if (rows.length < new Set(ids).size) throw new Refusal('not_found', msg('evals.no_such_case'));
    await requireOwn(work, rows.map(caseOf));
    await tx.evalCase.deleteMany({ where });
    for (const row of rows) record('evals.removed', 'cases', { before: caseOf(row) });
  });
}

/** A case that `labelCases` wrote, and the case that it replaced. */
export type LabelledCase = { after: EvalCase; before?: EvalCase };

/** Stores cases as a part of another change. A case that already expects the same skill stays as it is. */
export async function labelCases(work: Change, cases: EvalCase[], replace: boolean): Promise<LabelledCase[]> {
  const rows = await findCases(
    work.tx,
    cases.map(({ query }) => query),
  );
  const changed = cases.filter(({ query, expect_skill }) => rows.get(query)?.expectSkill !== expect_skill);
  const earlier = changed.flatMap(({ query }) => rows.get(query) ?? []);
  // The log shows that the team's skill was wrongly chosen, so the team may say that another team's skill was right.
  const isOwn = await authorizeStored(work, 'test');
  await requireOwn(work, [...earlier.map(caseOf), ...changed.filter(({ wrong_choice }) => !isOwn(wrong_choice))]);
  if (earlier[0] && !replace) throw queryTaken(caseOf(earlier[0]));
  if (changed.length) await store(work, changed, earlier, ({ query }) => rows.get(query));
  return changed.map((after) => {
    const row = rows.get(after.query);
    return { after, before: row && caseOf(row) };
  });
}

/** Undoes `labelCases`, except for cases that were edited since. Reviews do not show these cases as removed. */
export async function revertCases(work: Change, labelled: LabelledCase[]): Promise<void> {
  const rows = await findCases(
    work.tx,
    labelled.map(({ after }) => after.query),
  );
  const unedited = labelled.flatMap(({ after, before }) => {
    const row = rows.get(after.query);
    return row && haveSameExpectation(caseOf(row), after) ? { id: row.id, before } : [];
  });
  await work.tx.evalCase.deleteMany({ where: { id: { in: unedited.map(({ id }) => id) } } });
  const restored = unedited.flatMap(({ before }) => before ?? []);
  if (restored.length) await store(work, restored, [], () => undefined);
}

export async function allCases(db: Database): Promise<EvalCase[]> {
  return (await db.evalCase.findMany({ orderBy: { key: 'asc' } })).map(caseOf);
}

type RemovedCase = EvalCase & { removed_by: string; removed_at: string };

/** The cases that were removed or relabelled since then, by the audit log. Each counts once, at its latest removal. */
export async function removedCases(db: Database, since: Date): Promise<RemovedCase[]> {
  const events = await db.auditEvent.findMany({
    where: { target: 'cases', action: 'evals.removed', at: { gte: since } },
    orderBy: { id: 'asc' },
  });
  const removed = events.map(({ before, actorName, at }) => ({
    ...(before as EvalCase),
    removed_by: actorName,
    removed_at: at.toISOString(),
  }));
  return [...new Map(removed.map((one) => [JSON.stringify([one.query, one.expect_skill]), one])).values()];
}

export async function listCases(
  { db, actor, catalogue }: RegistryContext,
  { skill, search, ...page }: PageQuery & { skill?: string; search?: string },
): Promise<Page<StoredCase>> {
  const own = teamsWhere(actor, 'read_payloads')?.flatMap((team) => catalogue.namesInTeam(team));
  const OR = own && [{ expectSkill: { in: own } }, { wrongChoice: { in: own } }];
  const { items: rows, next_cursor } = await pageById(page, (window) =>
    db.evalCase.findMany({
      where: { expectSkill: skill, query: containing(search), OR },
      orderBy: [{ createdAt: 'desc' }, { expectSkill: 'asc' }, { id: 'asc' }],
      ...window,
    }),
  );
  const items = rows.map((row) => ({
    ...caseOf(row),
    wrong_choice: row.wrongChoice,
    id: row.id,
    revision: revisionOf(row),
    created_by: row.createdBy,
    created_at: row.createdAt.toISOString(),
    is_trigger: isTrigger(catalogue.skills, caseOf(row)),
  }));
  return { items, next_cursor };
}
