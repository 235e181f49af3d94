import type { Actor } from '@/lib/domain/access/actor';
import { rolesWith } from '@/lib/domain/access/roles';
import type { Owned } from '@/lib/domain/access/team';
import type { Transaction } from '@/lib/platform/db';

/** The admin token, and the keys that it makes, act as the first admin even before there is one. */
const FIRST_ADMIN = 'first-admin';

export function personIdOf({ type, personId }: Actor): string | null {
  return type === 'system' ? null : (personId ?? FIRST_ADMIN);
}

/**
 * The reviews of these skills that this very person or key opened. A review's authors cannot tell, because one admin often
 * makes the keys of every team, and two keys may have the same name.
 */
export async function reviewsOpenedBy(
  db: Transaction,
  { id, replaces = [] }: Actor,
  skills: string[],
): Promise<string[]> {
  const events = await db.auditEvent.findMany({
    where: { action: 'review.opened', target: { in: skills }, actorId: { in: [id, ...replaces] } },
    select: { after: true },
  });
  return events.map(({ after }) => Object(after).review_id);
}

/** Whether the actor is an author of a change, and whether someone who is not an author could approve it. */
export async function authorshipOf(
  db: Transaction,
  actor: Actor,
  authors: string[],
  owners: Owned[],
): Promise<{ own: boolean; othersCould: boolean }> {
  const role = { in: rolesWith('operate') };
  // A role from a group that has only run out still counts, since the person's next sign-on renews it.
  const isNotPaused = { OR: [{ groups: { isEmpty: true } }, { confirmedUntil: { not: null } }] };
  const inEveryTeam = owners.map(({ team }) => ({
    memberships: { some: { teamName: team ?? '', role, ...isNotPaused } },
  }));
  const approvers = await db.user.findMany({
    where: { OR: [{ role }, { AND: inEveryTeam }] },
    select: { id: true, role: true },
    orderBy: { createdAt: 'asc' },
  });
  const firstAdmin = approvers.find(({ role }) => role === 'admin')?.id ?? FIRST_ADMIN;
  const identify = (person: string | null): string | null => (person === FIRST_ADMIN ? firstAdmin : person);
  const involved = authors.map(identify);
  return {
    own: involved.includes(identify(personIdOf(actor))),
    othersCould: approvers.some(({ id }) => !involved.includes(id)),
  };
}
