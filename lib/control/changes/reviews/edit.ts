import { isDeepStrictEqual } from 'node:util';
import {
  incomingFromEdit,
  openReview,
  planVersions,
  supersede,
  type VersionPlan,
} from '@/lib/control/changes/proposals';
import { assignNewSkills, diffOf, type RegistryContext, storeBlobs } from '@/lib/control/registry';
import { storeHandler, withHandler } from '@/lib/control/sources/editor';
import { readChanges } from '@/lib/control/sources/folder';
import { credentialWarnings, withoutCredentials } from '@/lib/domain/skill/credentials';
import type { Definition } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { KINDS } from '@/lib/domain/skill/kinds';
import { logicProblems, withStepDependencies } from '@/lib/domain/skill/logic-checks';
import { type Catalogue, findVersion, PENDING_PROPOSALS, versionOf } from '@/lib/gateway';
import { type Change, change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { refuseField } from '@/lib/util/reasons';
import { composeSkill } from './compose';
import type { DraftPreview, EditResult, SkillCreation, SkillEdit } from './schema';

function checkReferences(catalogue: Catalogue, name: string, changes: Partial<Definition>): void {
  for (const field of ['dependencies', 'undo', 'fallback'] as const) {
    const unknown = [changes[field] ?? []].flat().find((skill) => !catalogue.has(skill));
    if (unknown) refuseField(field, msg('skill.not_found', { name: unknown }));
  }
  const circular = changes.dependencies?.find((skill) => [skill, ...catalogue.dependenciesOf(skill)].includes(name));
  if (circular) refuseField('dependencies', msg('skill.dependency_cycle', { dependency: circular, name }));
}

function checkLogic(catalogue: Catalogue, given: Definition): Definition {
  const fault = logicProblems(given, (name) => catalogue.skills.get(name)?.shown.definition).find(
    ({ severity }) => severity === 'error',
  );
  if (fault) refuseField(fault.field, fault.message);
  const definition = withStepDependencies(given);
  if (definition.kind === 'flow')
    checkReferences(catalogue, definition.name, { dependencies: definition.dependencies });
  return definition;
}

async function planEdit(
  db: Transaction,
  catalogue: Catalogue,
  { name, changes, from, handler }: SkillEdit,
): Promise<VersionPlan | undefined> {
  const number = from ?? catalogue.skills.get(name)?.shown.version;
  if (!number) throw new Refusal('not_found', msg('skill.not_found', { name }));
  const start = await findVersion(db, name, number);
  const read = readChanges(changes);
  if ((read.name ?? name) !== name) refuseField('name', msg('skill.cannot_rename'));
  if (read.version && (await db.version.count({ where: { skillName: name, version: read.version } })))
    refuseField('version', msg('skill.version_taken', { name, version: read.version }));
  checkReferences(catalogue, name, read);

  const { definition, files } = await withHandler(db, versionOf(start), handler);
  // A client that sends back a masked credential has not changed it.
  if (isDeepStrictEqual(read.remote, withoutCredentials(definition).remote)) delete read.remote;
  if (!KINDS[definition.kind].acts && read.read_only === false)
    refuseField('read_only', msg('skill.instructions_cannot_write'));
  const content = contentOf(checkLogic(catalogue, { ...definition, ...read }), files);
  return (await planVersions(db, [await incomingFromEdit(db, start, content)]))[0];
}

async function planCreation(
  db: Transaction,
  catalogue: Catalogue,
  { name, changes, handler }: SkillCreation,
): Promise<{ plan: VersionPlan; blobs: Map<string, Uint8Array> }> {
  const { definition, files, blobs } = composeSkill({ ...changes, name }, handler);
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u.test(name)) refuseField('name', msg('skill.bad_name'));
  if (catalogue.skills.has(definition.name)) refuseField('name', msg('skill.name_taken', { name }));
  checkReferences(catalogue, name, definition);
  const content = contentOf(checkLogic(catalogue, definition), files);
  const [plan] = await planVersions(db, [{ content, ancestor: null }]);
  return { plan: plan ?? refuseField('name', msg('skill.name_taken', { name })), blobs };
}

/** If the same change is already waiting in a review, that review is returned. */
async function propose(work: Change, plan: VersionPlan, note: string | undefined): Promise<EditResult> {
  const { name, version, base, replaces, revises } = plan;
  const waiting = await work.tx.proposal.findFirst({
    where: { ...PENDING_PROPOSALS, versionId: version.id, baseId: base?.id ?? null, replaces: { hasEvery: replaces } },
  });
  if (!waiting && revises) await supersede(work, { skillName: name, review: { thread: revises.thread } });
  const review_id = waiting?.reviewId ?? (await openReview(work, { origin: 'console', note }, [plan]));
  const warnings = credentialWarnings(plan.content.definition.remote);
  return { version: version.number, review_id, warnings: warnings.length ? warnings : undefined };
}

export function editSkill(context: RegistryContext, edit: SkillEdit): Promise<EditResult> {
  return change(context, async (work) => {
    const plan = await planEdit(work.tx, context.catalogue, edit);
    if (!plan) throw new Refusal('invalid_request', msg('skill.unchanged'));
    await storeHandler(work.tx, edit.handler);
    return propose(work, plan, edit.note);
  });
}

export function createSkill(context: RegistryContext, creation: SkillCreation): Promise<EditResult> {
  return change(context, async (work) => {
    const { plan, blobs } = await planCreation(work.tx, context.catalogue, creation);
    await storeBlobs(work.tx, [...blobs.keys()], blobs);
    await assignNewSkills(context, work, [plan.name], creation.team);
    return propose(work, plan, creation.note);
  });
}

/** An edit, or with `is_new` a creation, that has not been submitted. */
export type SkillDraft = SkillEdit & SkillCreation & { is_new?: boolean };

export async function planDraft(
  { db, catalogue }: RegistryContext,
  draft: SkillDraft,
): Promise<VersionPlan | undefined> {
  return draft.is_new ? (await planCreation(db, catalogue, draft)).plan : planEdit(db, catalogue, draft);
}

/** What a draft would propose. Nothing is stored. */
export async function previewDraft(context: RegistryContext, draft: SkillDraft): Promise<DraftPreview> {
  const { catalogue } = context;
  const plan = await planDraft(context, draft);
  if (plan) {
    const { base, content, version, outline } = plan;
    return { ...diffOf(context, base, content), version: version.number, conflicts: outline.conflicts };
  }
  const skill = catalogue.skills.get(draft.name);
  const current = skill?.rollout?.candidate ?? skill?.shown;
  if (!current) throw new Refusal('not_found', msg('skill.not_found', { name: draft.name }));
  return { ...diffOf(context, current, current), version: current.version, conflicts: [] };
}
