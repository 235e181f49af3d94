import type { RegistryContext } from '@/lib/control/registry';
import { requirePermission } from '@/lib/domain/access/authorize';
import type { McpServers } from '@/lib/gateway';
import { deleteAccounts, NO_USER, revokeTokens } from '@/lib/gateway/upstream-accounts';
import type { CallLog } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import { containing, type Database, type Row } from '@/lib/platform/db';
import { DISCARDED } from '@/lib/platform/encryption';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type Page, pageOf } from '@/lib/util/pagination';
import type { AccountFilter, ListedAccount, Upstream } from './schema';

export interface AccountContext extends RegistryContext {
  mcpServers: McpServers;
  callLog: CallLog;
}

const stateOf = ({ sealed }: Row.UpstreamAccount): ListedAccount['state'] =>
  sealed && sealed !== DISCARDED ? 'connected' : 'expired';

/** The audit log cannot be erased, so it names an end user by a pseudonym. */
export const auditedUser = ({ callLog }: AccountContext, user: string) => ({
  user: user === NO_USER ? null : callLog.eraser.pseudonymOf(user),
});

export async function summarizeAccounts(db: Database): Promise<(server: string) => Upstream['accounts']> {
  const [admins, counts] = await Promise.all([
    db.upstreamAccount.findMany({ where: { user: NO_USER } }),
    db.upstreamAccount.groupBy({
      by: ['server'],
      where: { user: { not: NO_USER }, sealed: { not: null }, NOT: { sealed: DISCARDED } },
      _count: true,
    }),
  ]);
  return (name) => {
    const admin = admins.find(({ server }) => server === name);
    return { admin: admin ? stateOf(admin) : null, users: counts.find(({ server }) => server === name)?._count ?? 0 };
  };
}

/** In the order of the users' names, after the admin's account. `user` finds the names that hold it. */
export async function listAccounts(
  { db, actor, catalogue }: RegistryContext,
  { name, user, cursor, limit }: AccountFilter,
): Promise<Page<ListedAccount>> {
  const server = catalogue.servers.get(name);
  requirePermission(actor, 'operate', server ?? null);
  if (!server) throw new Refusal('not_found', msg('mcp.not_found', { name }));
  const rows = await db.upstreamAccount.findMany({
    where: { server: name, user: containing(user), AND: { user: { gt: cursor?.slice(1) } } },
    orderBy: { user: 'asc' },
    take: limit + 1,
  });
  const accounts = rows.map((row) => ({
    id: row.id,
    user: row.user === NO_USER ? null : row.user,
    state: stateOf(row),
    connected_at: row.connectedAt.toISOString(),
    connected_by: row.connectedBy,
  }));
  // A cursor cannot be empty.
  return pageOf(accounts, limit, (last) => `>${last.user ?? NO_USER}`);
}

export async function revokeAccounts({ accounts, connections }: McpServers, rows: Row.UpstreamAccount[]) {
  if (accounts) await revokeTokens(accounts.encryption, rows, (name) => connections.get(name)?.httpTarget());
}

export async function removeAccount(context: AccountContext, { name, id }: { name: string; id: string }) {
  const removed = await change(context, async ({ tx, record }) => {
    const row = await tx.upstreamAccount.findFirst({ where: { id, server: name } });
    if (!row) throw new Refusal('not_found', msg('mcp.no_such_account'));
    record('upstream.account_removed', name, { before: auditedUser(context, row.user) });
    return deleteAccounts(tx, { server: name, user: row.user });
  });
  await revokeAccounts(context.mcpServers, removed);
}
