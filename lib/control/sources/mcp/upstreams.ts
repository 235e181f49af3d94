import type { OpenedReviews } from '@/lib/control/changes/reviews/schema';
import { moveSkills, type RegistryContext, SERVING } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
import { credentialWarnings, maskAddress } from '@/lib/domain/skill/credentials';
import { sha256 } from '@/lib/domain/skill/digest';
import { contentKindOfTool } from '@/lib/domain/skill/mcp-content';
import { type McpAddress, mcpAddressError, mcpAddressSchema, mcpToolOf } from '@/lib/domain/skill/mcp-server';
import type { Catalogue, McpServers } from '@/lib/gateway';
import { deleteAccounts, NO_USER } from '@/lib/gateway/upstream-accounts';
import { change } from '@/lib/platform/change';
import type { Row, Transaction } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { messageOf, Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { restoreFrom } from '@/lib/util/stored-messages';
import { revokeAccounts, summarizeAccounts } from './accounts';
import type { AddedUpstream, NewUpstream, Upstream } from './schema';
import { contentOfServer, proposeTools, saveCheck, skillsByTool } from './tools';
import { tryAddress } from './trial';

export interface UpstreamContext extends RegistryContext {
  mcpServers: McpServers;
}

/** The revision is made from the masked address, so that a typed credential cannot be guessed from it. */
const revisionOf = ({ address }: Row.Upstream): string => sha256(JSON.stringify(maskAddress(address))).slice(0, 16);

/** What the audit log keeps of an address. */
function auditedAddress(address: unknown) {
  const { url, command, cwd, forward_headers, oauth } = Object(address);
  return maskAddress({ url, command, cwd, forward_headers, oauth });
}

/** Reads a server's tools again. Whatever has changed becomes a review, and agents go on seeing the approved text. */
export async function checkUpstream(
  context: UpstreamContext,
  { name, again = false }: { name: string; again?: boolean },
): Promise<OpenedReviews> {
  if (!context.mcpServers.connections.has(name)) throw new Refusal('not_found', msg('mcp.not_found', { name }));
  const tools = await context.mcpServers.readOffer(name).catch(async (error) => {
    const problem = msg('mcp.list_failed', { cause: messageOf(error) });
    await saveCheck(context, name, [problem]);
    throw new Refusal('upstream_failed', problem);
  });
  return proposeTools(context, name, tools, again);
}

export async function checkUpstreams(context: UpstreamContext): Promise<void> {
  const checks = [...context.mcpServers.connections.keys()].map((name) =>
    checkUpstream(context, { name }).catch((error) => (error instanceof Refusal ? null : Promise.reject(error))),
  );
  await Promise.all(checks);
}

function refuseOverwrite(existing: Row.Upstream | null, { name, replace, revision }: NewUpstream): void {
  if (existing && !replace) throw new Refusal('conflict', msg('mcp.exists', { name }));
  if (revision !== undefined && revision !== (existing && revisionOf(existing)))
    throw new Refusal('conflict', msg('mcp.changed', { name }));
}

/** Adding a server again does not switch its skills back on or restore archived ones, so warn about those skills. */
function idleSkillWarnings(catalogue: Catalogue, server: string): Message[] {
  const skills = [...skillsByTool(catalogue, server).values()].flatMap((name) => catalogue.skills.get(name) ?? []);
  const off = skills.filter(({ name, stable, enabled }) => catalogue.has(name) && stable && !enabled);
  const archived = skills.filter(({ name }) => !catalogue.has(name));
  const namesOf = (some: typeof skills): string[] => some.map(({ name }) => name);
  return [
    ...(off.length ? [msg('mcp.skills_off', { skills: namesOf(off) })] : []),
    ...(archived.length ? [msg('mcp.skills_archived', { skills: namesOf(archived) })] : []),
  ];
}

/** Tokens are for one URL and one client, and end users' tokens are kept only while they are used. */
async function deleteOutdatedAccounts(tx: Transaction, { name: server, address }: Row.Upstream, now: McpAddress) {
  const { url, oauth } = Object(address);
  if (!oauth || !now.oauth || url !== now.url || oauth.client_id !== now.oauth.client_id)
    return deleteAccounts(tx, { server });
  return now.oauth.account === 'shared' ? deleteAccounts(tx, { server, user: { not: NO_USER } }) : [];
}

/** Adds a server, or changes its address. The server must list its tools first, unless it needs an account for that. */
export async function addUpstream(context: UpstreamContext, given: NewUpstream): Promise<AddedUpstream> {
  const { name } = given;
  const address = storable(mcpAddressSchema.parse(given));
  const fault = mcpAddressError(address);
  if (fault) throw new Refusal('invalid_request', fault);
  // Checked here too, so that no program is started for a request that will be refused.
  const known = await context.db.upstream.findUnique({ where: { name } });
  refuseOverwrite(known, given);
  const { team = known?.team ?? null } = given;
  const listed = await tryAddress(context.mcpServers, name, address, team);
  const { isNew, removed } = await change(context, async (work) => {
    const { tx, record } = work;
    const existing = await tx.upstream.findUnique({ where: { name } });
    refuseOverwrite(existing, given);
    await requireTeam(tx, team);
    await tx.upstream.upsert({ where: { name }, create: { name, address, team }, update: { address, team } });
    // Tools that were given to another team than their server's stay there.
    const tools = [...skillsByTool(context.catalogue, name).values()];
    const following = tools.filter((tool) => context.catalogue.skills.get(tool)?.team === existing?.team);
    if (existing && existing.team !== team)
      await moveSkills(
        context,
        work,
        following.map((name) => ({ name, team })),
      );
    // A server of an earlier release removes an MCP server and leaves its accounts.
    const removed = await (existing
      ? deleteOutdatedAccounts(tx, existing, address)
      : deleteAccounts(tx, { server: name }));
    record('upstream.added', name, {
      before: existing ? auditedAddress(existing.address) : undefined,
      after: { ...auditedAddress(address), team: team ?? undefined },
    });
    return { isNew: !existing, removed };
  });
  await revokeAccounts(context.mcpServers, removed);
  const tools = address.oauth && removed.some(({ user }) => user === NO_USER) ? null : listed;
  const again = isNew || !skillsByTool(context.catalogue, name).size;
  const opened = tools ? await proposeTools(context, name, tools, again) : { reviews: [], needs_account: true };
  const warnings = [...credentialWarnings(address), ...(isNew ? idleSkillWarnings(context.catalogue, name) : [])];
  if (removed.length) warnings.push(msg('mcp.accounts_removed', { count: removed.length }));
  return { ...opened, warnings: warnings.length ? warnings : undefined };
}

export async function removeUpstream(context: UpstreamContext, { name }: { name: string }): Promise<void> {
  const accounts = await change(context, async ({ tx, record }) => {
    if (!(await tx.upstream.deleteMany({ where: { name } })).count)
      throw new Refusal('not_found', msg('mcp.not_found', { name }));
    const versions = await tx.version.findMany({
      where: { ...SERVING, skill: { enabled: true, stage: { not: 'archived' } } },
      select: { skillName: true, definition: true },
      orderBy: { skillName: 'asc' },
    });
    // Only tools must be switched off first. Its prompts and resources count as off while it is missing.
    const calling = versions.filter(({ definition }) => {
      const remote = mcpToolOf(definition);
      return remote?.server === name && !contentKindOfTool(remote.tool);
    });
    const serving = [...new Set(calling.map(({ skillName }) => skillName))];
    if (serving.length) throw new Refusal('conflict', msg('mcp.skills_on', { skills: serving }));
    record('upstream.removed', name);
    return deleteAccounts(tx, { server: name });
  });
  await revokeAccounts(context.mcpServers, accounts);
}

export async function listUpstreams({ db, actor, catalogue }: RegistryContext): Promise<Upstream[]> {
  const rows = await db.upstream.findMany({ orderBy: { name: 'asc' } });
  const accountsOf = await summarizeAccounts(db);
  return rows
    .filter((row) => authorize(actor, 'operate', row))
    .map((row) => ({
      ...maskAddress(mcpAddressSchema.parse(row.address)),
      name: row.name,
      team: row.team,
      revision: revisionOf(row),
      problems: [...credentialWarnings(row.address), ...row.problems.map(restoreFrom(row.messages))],
      checked_at: row.checkedAt?.toISOString() ?? null,
      skills: [...skillsByTool(catalogue, row.name).values()],
      content: contentOfServer(catalogue, row.name),
      accounts: Object(row.address).oauth && accountsOf(row.name),
    }));
}
