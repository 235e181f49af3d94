import { type IncomingContent, planVersions } from '@/lib/control/changes/proposals';
import type { ProposalSource } from '@/lib/control/changes/proposals/schema';
import { proposeFromSource } from '@/lib/control/changes/reviews';
import {
  assignNewSkills,
  markUnseen,
  type RegistryContext,
  SERVING,
  saveImportedOperations,
  storeBlobs,
} from '@/lib/control/registry';
import type { Problem } from '@/lib/control/sources/folder/schema';
import type { ImportRequest, ImportResult } from '@/lib/control/sources/import-export/schema';
import { authorizeByName } from '@/lib/domain/access/authorize';
import { type Digest, sha256 } from '@/lib/domain/skill/digest';
import { offeredDefinitions } from '@/lib/domain/skill/resolve';
import { toolName } from '@/lib/domain/skill/tool-name';
import { PENDING_PROPOSALS } from '@/lib/gateway';
import { change } from '@/lib/platform/change';
import { mapInSlices } from '@/lib/platform/pacing';
import { Refusal } from '@/lib/util/errors';
import { type Localizable, msg } from '@/lib/util/message';
import type { ConvertedOperation, KnownSkills } from './convert';
import { describedOf } from './look-alikes';
import { readDocument } from './reader';
import type { ImportedOperation, OperationSummary, RememberedOptions } from './schema';
import { keepWording } from './wording';

type Skill = NonNullable<ConvertedOperation['skill']>;
interface EarlierImport {
  operation: ImportedOperation;
  /** The options of the last import that is in review, rolling out or stable. */
  remembered: RememberedOptions;
  seen: string;
  base: Digest | null;
  inReview: boolean;
  /** It is in review or rolling out. Otherwise the same content is proposed again, as after a rejection or a rollback. */
  isUnderWay: boolean;
}
type Earlier = Map<string, EarlierImport>;

const origin = 'openapi';

/** The skills of earlier imports that this actor may update. Another team's skills are only names that are taken. */
async function findEarlier(
  { db, actor, catalogue }: RegistryContext,
  team: string | null | undefined,
): Promise<Earlier> {
  const rows = await db.source.findMany({ where: { origin }, orderBy: { skillName: 'asc' } });
  const rollingOut = { state: 'released', version: { rollouts: { some: { status: 'running' } } } };
  const proposals = await db.proposal.findMany({
    where: { OR: [PENDING_PROPOSALS, rollingOut], source: { path: ['origin'], equals: origin } },
    select: { skillName: true, state: true, source: true },
    orderBy: { review: { createdAt: 'asc' } },
  });
  const underWay = new Map(proposals.map(({ skillName, source }) => [skillName, (source as ProposalSource).digest]));
  const inReview = new Set(proposals.flatMap(({ skillName, state }) => (state === 'pending' ? skillName : [])));
  const isOwn = authorizeByName(actor, 'test', catalogue.skills);
  return new Map(
    rows.flatMap(({ skillName, operation, seen, base }) => {
      const skill = catalogue.skills.get(skillName);
      if (!skill || !operation || !isOwn(skillName) || (team && skill.team !== team)) return [];
      const stored = { operation: operation as unknown as ImportedOperation, base: base as Digest | null };
      const { remote = '' } = underWay.get(skillName) ?? stored.base ?? {};
      const remembered = stored.operation.options[remote] ?? { base_url: null, secrets: {} };
      const state = { seen, inReview: inReview.has(skillName), isUnderWay: underWay.has(skillName) };
      return [[skillName, { ...stored, ...state, remembered }]];
    }),
  );
}

function installOf({ actor, catalogue }: RegistryContext, earlier: Earlier): KnownSkills {
  const mayRead = authorizeByName(actor, 'read', catalogue.skills);
  return {
    imported: Array.from(
      earlier,
      ([
        skill,
        {
          operation: { wording, options, ...operation },
          remembered,
        },
      ]) => ({ ...operation, ...remembered, skill }),
    ),
    takenNames: [...catalogue.skills.keys()].flatMap((name) => [name, toolName(name)]),
    offered: offeredDefinitions(catalogue.skills.values())
      .filter(({ name }) => mayRead(name))
      .map(describedOf),
  };
}

const wordingKeeper =
  (earlier: Earlier): IncomingContent['refine'] =>
  (merged, base) => {
    const known = earlier.get(base.definition.name);
    return known ? keepWording(merged, base, known.operation.wording) : merged;
  };

/** Says what would become of each operation. */
async function summarise(
  context: RegistryContext,
  operations: ConvertedOperation[],
  earlier: Earlier,
): Promise<OperationSummary[]> {
  const refine = wordingKeeper(earlier);
  const incoming = operations.flatMap(({ summary, skill }): IncomingContent | [] => {
    const known = earlier.get(summary.skill);
    if (!skill || (known?.isUnderWay && known.seen === skill.hash)) return [];
    return { content: skill, ancestor: known?.base ?? null, latestOf: origin, refine };
  });
  const plans = new Map((await planVersions(context.db, incoming)).map((plan) => [plan.name, plan]));
  return operations.map(({ summary, skill }) => {
    const [known, plan] = [earlier.get(summary.skill), plans.get(summary.skill)];
    const isArchived = known && context.catalogue.skills.get(summary.skill)?.stage === 'archived';
    const reason = isArchived ? msg('openapi.archived') : summary.reason;
    const unchanged = known?.inReview && known.seen === skill?.hash ? 'waiting' : 'same';
    const change = reason ? 'unusable' : !known ? 'new' : plan ? (plan.base ? 'changed' : 'new') : unchanged;
    return { ...summary, reason, change, imported: Boolean(known), breaking: plan?.outline.breaking ?? false };
  });
}

async function propose(
  context: RegistryContext,
  skills: Skill[],
  operations: OperationSummary[],
  earlier: Earlier,
  { team, note }: Pick<ImportRequest, 'team' | 'note'>,
): Promise<string | null> {
  const blobs = new Map(
    await mapInSlices(skills, ({ markdown }) => [sha256(markdown), Buffer.from(markdown)] as const),
  );
  await storeBlobs(context.db, [...blobs.keys()], blobs);
  const newNames = skills.map(({ definition }) => definition.name).filter((name) => !earlier.has(name));
  const again = operations.flatMap(({ skill, change }) => (change === 'new' || change === 'changed' ? skill : []));
  const rows = skills.map(({ definition: { name }, operation }) => {
    const before = earlier.get(name)?.operation;
    const wording = [...new Set([...(before?.wording ?? []), ...operation.wording])];
    return { skill: name, operation: { ...operation, wording, options: { ...before?.options, ...operation.options } } };
  });
  return change(context, async (work) => {
    // While the document was being read, another import or source may have taken a name.
    const taken = await work.tx.version.findFirst({
      where: { skillName: { in: newNames }, OR: [SERVING, { proposals: { some: PENDING_PROPOSALS } }] },
      select: { skillName: true },
    });
    if (taken) throw new Refusal('conflict', msg('openapi.name_just_taken', { name: taken.skillName }));
    await assignNewSkills(context, work, newNames, team);
    await markUnseen(work.tx, origin, again);
    const { reviews } = await proposeFromSource(work, { origin, note }, skills, wordingKeeper(earlier));
    await saveImportedOperations(work.tx, rows);
    return reviews[0]?.id ?? null;
  });
}

function problemOf(file: string, severity: Problem['severity'], skill: string | null, message: Localizable): Problem {
  return { file, line: null, severity, message, remedy: null, skill };
}

/** Proposes a document's operations as HTTP skills, in one review. Null if the file is not an OpenAPI document. */
export async function importOpenApi(
  context: RegistryContext,
  bytes: Uint8Array,
  { content, preview, team, note, ...options }: ImportRequest,
): Promise<ImportResult | null> {
  const earlier = await findEarlier(context, team);
  const converted = await readDocument(bytes, { options, preview, install: installOf(context, earlier) });
  if (!converted) return null;
  const operations = await summarise(context, converted.operations, earlier);
  const gone = converted.gone.filter((name) => context.catalogue.skills.get(name)?.stage !== 'archived');
  const skills = converted.operations.flatMap(({ skill }, index) => (skill && !operations[index]?.reason ? skill : []));
  const opening = { team, note: note ?? converted.api_name };
  return {
    skills: operations.flatMap(({ skill: name, summary: description, change }) =>
      change === 'unusable' ? [] : { name, description, kind: 'http', change: change === 'waiting' ? 'same' : change },
    ),
    problems: [
      ...operations.flatMap(({ id, method, path, skill, reason }) =>
        reason ? problemOf(`${id} (${method} ${path})`, 'error', skill, reason) : [],
      ),
      ...(operations.length || options.only ? [] : [problemOf('paths', 'warning', null, msg('openapi.no_operations'))]),
      ...gone.map((name) => problemOf(name, 'warning', name, msg('openapi.gone'))),
    ],
    review_id: preview || !skills.length ? null : await propose(context, skills, operations, earlier, opening),
    openapi: { ...converted, operations, gone },
  };
}
