import { type Membership, membershipSchema } from '@/lib/domain/access/team';
import type { Row, Transaction } from '@/lib/platform/db';

export const membershipOf = ({ teamName, role }: Row.Membership): Membership =>
  membershipSchema.parse({ team: teamName, role });

/** A role that an admin gave always holds. One from sign-on groups holds for a while after each sign-on. */
export const isInForce = ({ groups, confirmedUntil }: Row.Membership, now: Date): boolean =>
  !groups.length || (confirmedUntil !== null && confirmedUntil > now);

export const rolesInForce = (rows: Row.Membership[], now: Date): Membership[] =>
  rows.filter((row) => isInForce(row, now)).map(membershipOf);

export const findMemberships = (db: Transaction, userId: string): Promise<Row.Membership[]> =>
  db.membership.findMany({ where: { userId }, orderBy: { teamName: 'asc' } });

/** The roles in teams that a person has at this time. */
export const membershipsOf = async (db: Transaction, userId: string, now: Date): Promise<Membership[]> =>
  rolesInForce(await findMemberships(db, userId), now);
