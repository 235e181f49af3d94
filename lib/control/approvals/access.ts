// Who may read and who may approve a request.

import { type Actor, originalIdOf } from '@/lib/domain/access/actor';
import { authorize, teamsWhere } from '@/lib/domain/access/authorize';
import { INSTALL, type Owned } from '@/lib/domain/access/team';
import type { Prisma, Row } from '@/lib/platform/db';
import { type Message, msg } from '@/lib/util/message';
import type { ApprovalContext, ApprovalParts } from './context';
import { storedCallerOf } from './rows';

/** A key and the key that replaces it are one caller, so both find the same requests during their overlap. */
export const isOwnRequest = (actor: Actor, { callerId }: Row.Approval): boolean => originalIdOf(actor) === callerId;

/** An operator's key and the admin token act for a person, as they do in a review. An agent's key acts for nobody. */
export const personBehind = ({ role, personId }: Actor): string | null => (role === 'agent' ? null : personId);

/** An end user may be sensitive, so it is compared by a keyed hash. */
export const userHashOf = ({ callLog }: ApprovalParts, user: string): string =>
  callLog.rows.pseudonymOf(user.normalize('NFKC').trim().toLowerCase());

export const ownerOfSkill = ({ catalogue }: ApprovalParts, name: string): Owned =>
  catalogue.skills.get(name) ?? INSTALL;

export function readableBy({ actor, catalogue }: ApprovalContext): Prisma.ApprovalWhereInput {
  if (teamsWhere(actor, 'read_payloads') === null) return {};
  const skills = [...catalogue.skills.values()].filter((skill) => authorize(actor, 'read_payloads', skill));
  return { OR: [{ callerId: originalIdOf(actor) }, { skill: { in: skills.map(({ name }) => name) } }] };
}

/** Gives a function that says why the actor may not approve a request, or null if they may. */
export async function approvalCheckFor(context: ApprovalContext): Promise<(row: Row.Approval) => Message | null> {
  const { actor, db } = context;
  const personId = personBehind(actor);
  const email = actor.email ?? (personId && (await db.user.findUnique({ where: { id: personId } }))?.email);
  const ownHashes = [actor.id, personId, email].flatMap((name) => (name ? userHashOf(context, name) : []));
  return (row) => {
    // Approving a call also approves the skills that it covers, which may be another team's.
    const skill = [row.skill, ...row.covers].find((name) => !authorize(actor, 'operate', ownerOfSkill(context, name)));
    if (skill) return msg('approval.needs_operator', { skill });
    if (isOwnRequest(actor, row) || (personId && personId === storedCallerOf(row).personId))
      return msg('approval.own_call');
    return row.userHash && ownHashes.includes(row.userHash) ? msg('approval.made_for_you') : null;
  };
}
