// What a key may report, and whose traces it may add to.

import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import { isLimited } from '@/lib/domain/access/key-scope';
import { KINDS } from '@/lib/domain/skill/kinds';
import type { Catalogue } from '@/lib/gateway';

export const teamOfSender = ({ scope, teams }: Actor): string | undefined => scope?.team ?? teams?.[0]?.team;

export const hasLimits = ({ scope }: Actor): boolean => Boolean(scope && isLimited(scope));

export const keySenderOf = (keyId: string): string => `key ${keyId}`;
export const teamSenderOf = (actor: Actor): string => `team ${teamOfSender(actor) ?? ''}`;

/** Anyone can name a trace. So only keys with the same reach share one, and a limited key shares it with no other. */
export const senderOf = (actor: Actor): string =>
  hasLimits(actor) ? keySenderOf(originalIdOf(actor)) : teamSenderOf(actor);

/** As for `POST /executions`, a key reports only what it could call. */
export const mayReport = (catalogue: Catalogue, name: string, actor: Actor): boolean =>
  authorize(actor, 'execute', catalogue.skills.get(catalogue.resolveAlias(name)) ?? null);

/** A team's key lists its tools for that team, although their calls are kept only once they are registered. */
export const mayListTools = (actor: Actor): boolean => authorize(actor, 'execute', { team: teamOfSender(actor) });

/** The skill that the gateway serves under this name, or under the name without a prefix such as `mcp__skillops__`. */
export function servedSkillOf(catalogue: Catalogue, name: string, actor?: Actor): string | undefined {
  for (let start = 0; start < name.length; start++) {
    if (start && !'_.:/-'.includes(name.charAt(start - 1))) continue;
    const skill = catalogue.skills.get(catalogue.resolveAlias(name.slice(start)));
    if (!skill) continue;
    const isServed = KINDS[skill.shown.definition.kind].isServed;
    return isServed && (!actor || authorize(actor, 'execute', skill)) ? skill.name : undefined;
  }
  return undefined;
}
