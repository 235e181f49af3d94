// Connecting an account: the steps of the page that a link opens. The link is their only credential.

import { SYSTEM } from '@/lib/domain/access/actor';
import { routes } from '@/lib/domain/console-routes';
import type { McpServers } from '@/lib/gateway';
import {
  type AdminOfLink,
  createLink,
  findLink,
  finishSignIn,
  linkGone,
  NO_USER,
  saveAccount,
  startSignIn,
} from '@/lib/gateway/upstream-accounts';
import { change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { type AccountContext, auditedUser } from './accounts';
import type { AccountLinkPreview, ConnectedAccount } from './schema';
import { skillsByTool } from './tools';
import { oauthCauseOf } from './trial';
import { checkUpstream } from './upstreams';

function oauthServerOf({ connections, accounts }: McpServers, name: string) {
  const connection = connections.get(name);
  if (!connection) throw new Refusal('not_found', msg('mcp.not_found', { name }));
  if (!connection.address.oauth || !accounts) throw new Refusal('conflict', msg('mcp.has_no_oauth', { name }));
  if (accounts.encryption.problem) throw new Refusal('conflict', accounts.encryption.problem);
  /** Runs a step at the authorization server. */
  async function attempt<Result>(step: () => Promise<Result>): Promise<Result> {
    try {
      return await step();
    } catch (error) {
      if (error instanceof Refusal || !connection) throw error;
      throw new Refusal('upstream_failed', msg('mcp.not_connected', { cause: oauthCauseOf(error, connection) }));
    }
  }
  return { connection, parts: accounts, attempt };
}

function previewOf(servers: McpServers, { server, user }: Row.AccountLink): AccountLinkPreview {
  const { url = '', oauth } = oauthServerOf(servers, server).connection.address;
  return {
    server,
    host: /^https?:\/\/([^/?#{@]+)([/?#]|$)/.exec(url)?.[1] ?? null,
    user: user === NO_USER ? null : user,
    shared: oauth?.account === 'shared',
  };
}

export async function createAccountLink(
  { mcpServers, actor, origin }: AccountContext & { origin: string },
  { name }: { name: string },
): Promise<{ url: string }> {
  const { parts } = oauthServerOf(mcpServers, name);
  return { url: await createLink(parts, { server: name, user: NO_USER, admin: { actor, origin } }) };
}

export async function previewAccountLink({ db, mcpServers }: AccountContext, given: { token: string }) {
  return previewOf(mcpServers, await findLink(db, given));
}

export async function startAccountLink({ db, mcpServers }: AccountContext, given: { token: string }) {
  const link = await findLink(db, given);
  const { connection, parts, attempt } = oauthServerOf(mcpServers, link.server);
  return attempt(() => startSignIn(parts, link, connection.httpTarget()));
}

/** If the tools cannot be listed, the list of servers says why. */
async function proposeToolsOf(context: AccountContext, name: string): Promise<string> {
  const again = !skillsByTool(context.catalogue, name).size;
  const opened = await checkUpstream(context, { name, again }).catch((error) =>
    error instanceof Refusal ? null : Promise.reject(error),
  );
  const review = opened?.reviews[0];
  return review ? routes.review(review.id) : routes.connect('servers');
}

export async function finishAccountLink(
  context: AccountContext,
  { proof, query }: { proof: string; query: string },
): Promise<ConnectedAccount> {
  const link = await findLink(context.db, { proof });
  const { id, server, user } = link;
  const admin = link.admin as AdminOfLink | null;
  const { connection, parts, attempt } = oauthServerOf(context.mcpServers, server);
  const secrets = await attempt(() => finishSignIn(parts, link, connection.httpTarget(), new URLSearchParams(query)));
  const asOwner = { ...context, actor: admin?.actor ?? SYSTEM };
  await change(asOwner, async ({ tx, at, record }) => {
    // Meanwhile the address may have been edited, the user erased, or another of their links used.
    if (!(await tx.accountLink.count({ where: { id } }))) throw linkGone();
    const row = { server, user, connectedAt: at, connectedBy: admin?.actor.name ?? null };
    await saveAccount(tx, parts.encryption, row, secrets);
    record('upstream.account_connected', server, { after: auditedUser(context, user) });
  });
  const console_url = admin && admin.origin + (await proposeToolsOf(asOwner, server));
  return { ...previewOf(context.mcpServers, link), console_url };
}
