import pLimit from 'p-limit';
import { type ComposedSkill, composeSkill, proposeFromSource } from '@/lib/control/changes/reviews';
import { assignNewSkills, type RegistryContext, storeBlobs } from '@/lib/control/registry';
import { type Actor, originalIdOf, SYSTEM } from '@/lib/domain/access/actor';
import { authorize, teamsWhere } from '@/lib/domain/access/authorize';
import { sha256 } from '@/lib/domain/skill/digest';
import { toolName } from '@/lib/domain/skill/tool-name';
import { change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { MessageError } from '@/lib/util/errors';
import { bigintReplacer } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { storableText } from '@/lib/util/storable';
import { addMs, DAY_MS } from '@/lib/util/time';
import { beganAsFunction } from './ownership';
import { type DeclaredFunction, FUNCTION_LIMITS, type ProposedFunctions } from './schema';

interface ReadFunction {
  name: string;
  /** Of what the code sent, so that it stays the same when SkillOps is upgraded. */
  hash: string;
  skill: ComposedSkill;
}
type Refused = ProposedFunctions['refused'];

/** When many processes start together, the first takes the lock for changes, and the rest find nothing left to do. */
const oneAtATime = pLimit(1);

function readFunction(declared: DeclaredFunction): ReadFunction {
  const json = JSON.stringify(declared, bigintReplacer);
  if (json.length > FUNCTION_LIMITS.characters)
    throw new MessageError(msg('function.too_large', { limit: FUNCTION_LIMITS.characters }));
  const skill = composeSkill({ ...declared, remote: 'elsewhere' });
  return { name: skill.definition.name, hash: sha256(json), skill };
}

function teamOf(actor: Actor): string | null {
  const teams = teamsWhere(actor, 'execute');
  return actor.scope?.team ?? (teams?.length === 1 ? (teams[0] ?? null) : null);
}

/** Leaves out what any process has reported before, and refuses what this key may not propose. */
async function admit(
  { catalogue, actor, now }: RegistryContext,
  db: Transaction,
  functions: ReadFunction[],
): Promise<{ admitted: ReadFunction[]; refused: Refused }> {
  // Every earlier form counts, and not only the last, because old and new code run side by side during a deploy.
  const known = await db.functionChange.findMany({
    where: { OR: functions.map(({ name, hash }) => ({ skill: name, hash })) },
  });
  const fresh = functions.filter(({ name }) => !known.some(({ skill }) => skill === name));
  if (!fresh.length) return { admitted: [], refused: [] };
  const names = fresh.map(({ name }) => name);
  const isFunction = await beganAsFunction(db, names);
  const rows = await db.skill.findMany({ where: { name: { in: names } }, select: { name: true, team: true } });
  const lastDay = { at: { gt: addMs(now(), -DAY_MS) } };
  const recent = await db.functionChange.findMany({ where: { ...lastDay, skill: { in: names } } });
  let left =
    FUNCTION_LIMITS.perKey - (await db.functionChange.count({ where: { ...lastDay, callerId: originalIdOf(actor) } }));

  function faultOf({ name, skill }: ReadFunction): Message | null {
    const entry = catalogue.skills.get(name);
    const isNew = !isFunction.has(name) && !catalogue.skills.has(catalogue.resolveAlias(toolName(name)));
    const team = isNew ? teamOf(actor) : rows.find((row) => row.name === name)?.team;
    const stable = entry?.shown ?? { ...skill, version: '' };
    const inReach = authorize(actor, 'execute', { name, team, enabled: true, stage: 'live', stable, rollout: null });
    if (isNew && !inReach) return msg('function.outside_limits');
    if (!isNew && !(inReach && isFunction.get(name) && stable.definition.kind === 'external'))
      return msg('function.name_taken');
    if (entry?.stage === 'archived') return msg('function.archived');
    if (recent.filter(({ skill }) => skill === name).length >= FUNCTION_LIMITS.perFunction)
      return msg('function.changes_too_often', { limit: FUNCTION_LIMITS.perFunction });
    return left-- > 0 ? null : msg('function.too_many', { limit: FUNCTION_LIMITS.perKey });
  }
  const faults = fresh.map(faultOf);
  return {
    admitted: fresh.filter((_, index) => !faults[index]),
    refused: fresh.flatMap(({ name }, index) => (faults[index] ? { name, message: faults[index] } : [])),
  };
}

async function proposeFresh(context: RegistryContext, functions: ReadFunction[]): Promise<ProposedFunctions> {
  const { db, actor } = context;
  const early = await admit(context, db, functions);
  if (!early.admitted.length) return { reviews: [], refused: early.refused };
  const blobs = new Map(early.admitted.flatMap(({ skill }) => [...skill.blobs]));
  await storeBlobs(db, [...blobs.keys()], blobs);
  return change(context, async (work) => {
    // Another server or another source may have come first.
    const { admitted, refused } = await admit(context, work.tx, early.admitted);
    const by = { callerId: originalIdOf(actor), caller: actor.name, at: work.at };
    await work.tx.functionChange.createMany({ data: admitted.map(({ name, hash }) => ({ skill: name, hash, ...by })) });
    const names = admitted.map(({ name }) => name);
    await assignNewSkills(context, { ...work, actor: SYSTEM }, names, teamOf(actor));
    const skills = admitted.map(({ skill }) => skill);
    const { reviews } = await proposeFromSource(work, { origin: 'function' }, skills);
    return { reviews, refused: [...early.refused, ...refused] };
  });
}

/** Opens reviews for the functions that have a form which no process has reported before. */
export async function proposeFunctions(
  context: RegistryContext,
  { functions }: { functions: DeclaredFunction[] },
): Promise<ProposedFunctions> {
  const read = new Map<string, ReadFunction>();
  const unreadable: Refused = [];
  // Each start of an agent reports the same functions again, and their schemas need not be compiled again.
  const hashOf = (declared: DeclaredFunction): string => sha256(JSON.stringify(declared, bigintReplacer));
  const forms = functions.map((declared) => ({ skill: storableText(declared.name), hash: hashOf(declared) }));
  const known = new Set((await context.db.functionChange.findMany({ where: { OR: forms } })).map(({ hash }) => hash));
  const names = new Set<string>();
  await mapInSlices(functions, (declared) => {
    try {
      const one = known.has(hashOf(declared)) ? null : readFunction(declared);
      const name = toolName(one?.name ?? declared.name);
      if (names.has(name)) throw new MessageError(msg('function.repeated'));
      names.add(name);
      if (one) read.set(name, one);
    } catch (error) {
      unreadable.push({ name: declared.name, message: reasonOf(error) });
    }
  });
  const { reviews, refused } = await oneAtATime(() => proposeFresh(context, [...read.values()]));
  return { reviews, refused: [...unreadable, ...refused] };
}
