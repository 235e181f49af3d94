// Which team a skill belongs to, and which other teams may depend on it.

import { authorize, authorizeByName, requirePermission, teamsWhere } from '@/lib/domain/access/authorize';
import { mayDependOn } from '@/lib/domain/access/team';
import { servingDefinitions } from '@/lib/domain/skill/approval';
import { calleesOf, type Definition } from '@/lib/domain/skill/definition';
import { KINDS } from '@/lib/domain/skill/kinds';
import { toolName } from '@/lib/domain/skill/tool-name';
import { type Catalogue, PENDING_PROPOSALS } from '@/lib/gateway';
import type { Change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { groupBy } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { RegistryContext } from './context';

/** A skill, and another that it calls. */
type Dependency = { skill: string; dependency: string };

export const dependenciesIn = (definition: Definition): Dependency[] =>
  KINDS[definition.kind].acts
    ? calleesOf(definition).map((dependency) => ({ skill: definition.name, dependency }))
    : [];

function servingDependencies({ skills }: Catalogue): Dependency[] {
  return [...skills.values()]
    .filter(({ stage }) => stage !== 'archived')
    .flatMap(servingDefinitions)
    .flatMap(dependenciesIn);
}

export async function setSharing({ tx, record }: Change, skill: Row.Skill, teams: string[]): Promise<void> {
  const sharedWith = [...new Set(teams)].filter((team) => team !== skill.team).sort();
  if (String(sharedWith) === String(skill.sharedWith)) return;
  for (const team of sharedWith) await requireTeam(tx, team);
  await tx.skill.update({ where: { name: skill.name }, data: { sharedWith } });
  record('skill.shared', skill.name, { before: { shared_with: skill.sharedWith }, after: { shared_with: sharedWith } });
}

/** Shares each dependency with the team that needs it. It refuses if the actor may not share one of them. */
export async function shareDependencies(work: Change, dependencies: Dependency[]): Promise<void> {
  if (!dependencies.length) return;
  const names = new Set(dependencies.flatMap(({ skill, dependency }) => [skill, dependency]));
  const rows = new Map(
    (await work.tx.skill.findMany({ where: { name: { in: [...names] } } })).map((row) => [row.name, row]),
  );
  for (const [name, callers] of groupBy(dependencies, ({ dependency }) => dependency)) {
    const callee = rows.get(name);
    if (!callee) continue;
    const blocked = callers
      .flatMap(({ skill }) => rows.get(skill) ?? [])
      .filter((caller) => !mayDependOn(caller, callee));
    const [first] = blocked;
    if (!first) continue;
    if (!authorize(work.actor, 'operate', callee))
      throw new Refusal(
        'forbidden',
        msg('team.not_shared', { skill: first.name, dependency: name, team: first.team ?? '' }),
      );
    await setSharing(work, callee, [...callee.sharedWith, ...blocked.flatMap(({ team }) => team ?? [])]);
  }
}

/**
 * Gives skills to teams. The actor must operate both the old and the new team, because a skill can read its team's
 * secrets. Calls between skills that worked before the move go on working.
 */
export async function moveSkills(
  { catalogue }: RegistryContext,
  work: Change,
  moves: { name: string; team: string | null }[],
): Promise<void> {
  const { tx, actor, record } = work;
  const before = new Map((await tx.skill.findMany()).map((row) => [row.name, row]));
  const moved = new Set<string>();
  for (const [team, some] of groupBy(moves, (move) => move.team)) {
    await requireTeam(tx, team);
    const skills = some.flatMap(({ name }) => before.get(name) ?? []).filter((skill) => skill.team !== team);
    for (const skill of skills) {
      for (const owner of [skill, { team }]) requirePermission(actor, 'operate', owner);
      record('skill.moved', skill.name, { before: { team: skill.team }, after: { team } });
      moved.add(skill.name);
      if (team && skill.sharedWith.includes(team)) await setSharing(work, { ...skill, team }, skill.sharedWith);
    }
    await tx.skill.updateMany({ where: { name: { in: skills.map(({ name }) => name) } }, data: { team } });
  }
  const working = servingDependencies(catalogue).filter(
    ({ skill, dependency }) =>
      (moved.has(skill) || moved.has(dependency)) && mayDependOn(before.get(skill) ?? {}, before.get(dependency) ?? {}),
  );
  await shareDependencies(work, working);
}

export async function stopSharingWith(work: Change, team: string): Promise<void> {
  for (const skill of await work.tx.skill.findMany({ where: { sharedWith: { has: team } } }))
    await setSharing(
      work,
      skill,
      skill.sharedWith.filter((other) => other !== team),
    );
}

/** The team that an actor's new skills go to: the one that it names, or else its only one. */
function teamForNewSkills({ actor }: Change, named: string | null | undefined): string | null {
  const own = teamsWhere(actor, 'test');
  if (named || !own) {
    requirePermission(actor, 'test', { team: named });
    return named ?? null;
  }
  if (own.length !== 1) throw new Refusal('invalid_request', msg('team.choose_for_new', { teams: own }));
  return own[0] as string;
}

/** Gives a team to those of these skills that are new. A skill that is known, even only as a proposal, stays where it is. */
export async function assignNewSkills(
  { catalogue }: RegistryContext,
  work: Change,
  names: string[],
  named: string | null | undefined,
): Promise<void> {
  const { tx, at } = work;
  const fresh = names.filter((name) => !catalogue.skills.has(name));
  if (!fresh.length) return;
  // Models call `bank.refund` as `bank_refund`. A new skill of that name would get those calls, even before its review.
  const isOwn = authorizeByName(work.actor, 'test', catalogue.skills);
  const holders = fresh.map((name) => catalogue.resolveAlias(toolName(name)));
  const taken = holders.find((holder) => catalogue.skills.has(holder) && !isOwn(holder));
  if (taken) throw new Refusal('conflict', msg('skill.name_taken', { name: taken }));
  const team = teamForNewSkills(work, named);
  await requireTeam(tx, team);
  // A name whose only proposal was rejected still has a row, with the team that proposed it.
  const unused = {
    none: { OR: [{ stableAt: { not: null } }, { rollouts: { some: {} } }, { proposals: { some: PENDING_PROPOSALS } }] },
  };
  await tx.skill.updateMany({ where: { name: { in: fresh }, versions: unused }, data: { team, sharedWith: [] } });
  if (team)
    await tx.skill.createMany({
      data: fresh.map((name) => ({ name, team, enabled: false, createdAt: at })),
      skipDuplicates: true,
    });
}
