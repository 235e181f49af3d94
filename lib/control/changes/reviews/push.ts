import { isDeepStrictEqual } from 'node:util';
import {
  applyEnabledFlags,
  assignNewSkills,
  clearFolderGone,
  fileHashesOf,
  filterUnseen,
  missingBlobs,
  type RegistryContext,
  saveTested,
  updatePushedManifests,
} from '@/lib/control/registry';
import { storeUploadedScenarios } from '@/lib/control/scenarios';
import { readChanges, withDoubles } from '@/lib/control/sources/folder';
import { MAX_BYTES, MAX_FILES, type SkillContent } from '@/lib/domain/skill/definition';
import { contentOf } from '@/lib/domain/skill/digest';
import { variablePaths } from '@/lib/domain/skill/expressions';
import { kindProblem } from '@/lib/domain/skill/logic-checks';
import { type Change, change } from '@/lib/platform/change';
import { authorizeStored } from '@/lib/platform/teams';
import { groupBy, sumOf } from '@/lib/util/collections';
import { MessageError, Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { storable } from '@/lib/util/storable';
import { proposeFromSource } from './intake';
import type { PushRequest, PushResult } from './schema';

/** The CLI checks all this too, but the request may come from another client. */
function checkPushed({ definition, files }: SkillContent): void {
  const { name, version, description, parameters, returns, secrets, handler, steps } = definition;
  const refuse = (cause: Message): never => {
    throw new Refusal('invalid_request', msg('push.refused', { name, cause }));
  };
  try {
    const read = readChanges({ name, version, description, parameters, returns, secrets });
    variablePaths([
      steps,
      definition.output,
      definition.preconditions,
      definition.success_criteria,
      definition.requires_approval,
    ]);
    if (!isDeepStrictEqual([read.name, read.version], [name, version]))
      throw new MessageError(msg('push.name_not_plain'));
  } catch (error) {
    refuse(reasonOf(error));
  }
  const sizes = Object.values(files).map(({ size }) => size);
  if (sizes.length > MAX_FILES || sumOf(sizes) > MAX_BYTES) refuse(msg('push.too_large'));
  const fault = kindProblem(definition);
  if (fault) refuse(fault.message);
  for (const path of [handler?.entry, handler?.packages])
    if (path && !Object.hasOwn(files, path)) refuse(msg('push.file_missing', { file: path }));
}

/** Saves what the pushed folder says of its skills, apart from their content. */
async function saveFolderState(work: Change, pushed: PushRequest['skills']): Promise<PushResult['switches']> {
  const skills = pushed.map(({ definition: { name }, enabled, has_tests = false, manifest }) => ({
    name,
    enabled,
    hasTests: has_tests,
    manifest,
  }));
  const namesOf = (some: typeof skills): string[] => some.map(({ name }) => name);
  const manifests = groupBy(
    skills.filter(({ manifest }) => manifest),
    ({ manifest }) => manifest,
  );
  await clearFolderGone(work.tx, namesOf(skills));
  await updatePushedManifests(work.tx, [...manifests.values()].map(namesOf), namesOf(skills));
  await saveTested(work.tx, 'push', skills);
  const flags = new Map(
    skills.flatMap(({ name, enabled }) => (enabled === undefined ? [] : [[name, enabled] as const])),
  );
  // A push must not let an author do what only an operator may.
  const mayOperate = await authorizeStored(work, 'operate');
  return applyEnabledFlags(work, flags, { origin: 'push', mayTurn: (name, on) => !on && mayOperate(name) });
}

/** Proposes the skills of a folder that the CLI has scanned and uploaded. None of their code runs. */
export async function push(
  context: RegistryContext,
  { skills, scenarios, team, note }: PushRequest,
): Promise<PushResult> {
  const { db } = context;
  if (new Set(skills.map(({ definition }) => definition.name)).size < skills.length)
    throw new Refusal('invalid_request', msg('push.duplicate_name'));
  const pushed = storable(withDoubles(skills)).map(({ definition, files }) => contentOf(definition, files));
  const contents = await filterUnseen(db, 'push', pushed);
  contents.forEach(checkPushed);
  const [missing] = await missingBlobs(db, fileHashesOf(contents));
  if (missing) throw new Refusal('invalid_request', msg('push.file_not_uploaded', { hash: missing }));
  return change(context, async (work) => {
    const names = pushed.map(({ definition }) => definition.name);
    await assignNewSkills(context, work, names, team);
    const ignored = scenarios ? await storeUploadedScenarios(work, 'push', scenarios, pushed) : [];
    const { reviews } = await proposeFromSource(work, { origin: 'push', note }, contents);
    // Another team's skill gets a proposal, and nothing that would act without review.
    const isOwn = await authorizeStored(work, 'test');
    const switches = await saveFolderState(
      work,
      storable(skills).filter(({ definition }) => isOwn(definition.name)),
    );
    const warnings = ignored.map(({ scenario }) => msg('team.scenario_left_out', { name: scenario.name }));
    return { reviews, switches, warnings: warnings.length ? warnings : undefined };
  });
}
