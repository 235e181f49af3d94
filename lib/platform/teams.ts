import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Transaction } from './db';

/** Call this inside the change that gives something to a team, so that the team cannot be removed meanwhile. */
export async function requireTeam(tx: Transaction, name: string | null | undefined): Promise<void> {
  if (name && !(await tx.team.count({ where: { name } })))
    throw new Refusal('invalid_request', msg('team.not_found', { name }));
}
