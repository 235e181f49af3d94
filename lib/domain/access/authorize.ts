import type { SkillState } from '@/lib/domain/skill/version';
import { getOrCreate } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Actor } from './actor';
import { isInScope, isLimited } from './key-scope';
import { type Permission, type Role, rolesWith } from './roles';
import { INSTALL, type Owned } from './team';

export type Rights = Pick<Actor, 'role' | 'scope' | 'teams' | 'grant'>;

/** A role in any team gives these for every skill. */
const ACROSS_TEAMS: Permission[] = ['list', 'read', 'propose'];

/** A person's MCP client may do what an agent does and no more, whatever the person's role. */
const rolesThatMay = (action: Permission, grant: Actor['grant']): Role[] =>
  grant && !rolesWith(action).includes('agent') ? [] : rolesWith(action);

function scopeReaches(scope: NonNullable<Actor['scope']>, target: SkillState | Owned | null): boolean {
  if (scope.team && scope.team !== target?.team) return false;
  if (!isLimited(scope)) return true;
  const skill = target && 'stable' in target ? target : null;
  // The stable version's tags and group count, so that a candidate cannot widen a key's reach.
  const { tags = [], group = null } = (skill?.stable ?? skill?.rollout?.candidate)?.definition ?? {};
  return isInScope(scope, { name: skill?.name, tags, group });
}

/**
 * The one decision on who may do what, for every door, list and search. Without `target`, it says whether the actor may
 * do the action anywhere at all. `null` stands for a skill that is not registered.
 */
export function authorize(
  { role, scope, teams, grant }: Rights,
  action: Permission,
  target?: SkillState | Owned | null,
): boolean {
  const roles = rolesThatMay(action, grant);
  if (roles.includes(role)) return !scope || target === undefined || scopeReaches(scope, target);
  if (!teams) return false;
  const isAnywhere = target === undefined || ACROSS_TEAMS.includes(action);
  return teams.some(({ team, role }) => roles.includes(role) && (isAnywhere || target?.team === team));
}

/** Each target is a skill's name, or something else that has a team. */
export type SkillPredicate = (...targets: (string | Owned | null | undefined)[]) => boolean;

/** For rows that name skills: whether the actor may do the action across the install, or with any one of the targets. */
export function authorizeByName(actor: Rights, action: Permission, skills: ReadonlyMap<string, Owned>): SkillPredicate {
  if (authorize(actor, action, INSTALL)) return () => true;
  return (...targets) =>
    targets.some((target) =>
      authorize(actor, action, (typeof target === 'string' ? skills.get(target) : target) ?? null),
    );
}

/** The teams in which an actor may do the action, or null if it may do it across the install. */
export function teamsWhere({ role, teams = [], grant }: Rights, action: Permission): string[] | null {
  const roles = rolesThatMay(action, grant);
  return roles.includes(role) ? null : teams.filter(({ role }) => roles.includes(role)).map(({ team }) => team);
}

/** The roles to name to someone who lacks the permission. */
export const rolesToAskFor = (action: Permission) => rolesWith(action).filter((role) => role !== 'member');

export function requirePermission(actor: Rights, action: Permission, target?: Owned | null): void {
  if (authorize(actor, action, target)) return;
  const roles = rolesToAskFor(action).join(' or ');
  const why =
    target === undefined || (actor.role !== 'member' && !actor.teams?.length)
      ? msg('access.role_forbidden', { role: actor.teams?.[0]?.role ?? actor.role, roles })
      : target?.team
        ? msg('access.team_forbidden', { team: target.team, roles })
        : msg('access.install_forbidden', { roles });
  throw new Refusal('forbidden', why);
}

/** A skill that the actor may not list is answered as an unknown one, so that the actor does not learn that it exists. */
export function requireSkillAccess(
  actor: Actor,
  action: Permission,
  name: string,
  skills: ReadonlyMap<string, SkillState>,
): void {
  const skill = skills.get(name) ?? null;
  if (authorize(actor, action, skill)) return;
  if (skill && authorize(actor, 'list', skill)) requirePermission(actor, action, skill);
  throw new Refusal('not_found', msg('skill.not_found', { name }));
}

const views = new WeakMap<object, Map<string, ReadonlyMap<string, SkillState>>>();

/** The skills that `authorize` lets an actor list. The answer is kept until the catalogue changes. */
export function visibleTo<State extends SkillState>(
  actor: Actor,
  skills: ReadonlyMap<string, State>,
): ReadonlyMap<string, State> {
  if (!actor.scope) return skills;
  const byActor = getOrCreate(views, skills, () => new Map());
  return getOrCreate(
    byActor,
    actor.id,
    () => new Map([...skills].filter(([, state]) => authorize(actor, 'list', state))),
  );
}
