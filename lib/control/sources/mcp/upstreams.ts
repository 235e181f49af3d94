import type { OpenedReviews } from '@/lib/control/changes/reviews/schema';
import { moveSkills, type RegistryContext, SERVING } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
import { credentialWarnings, maskAddress } from '@/lib/domain/skill/credentials';
import { sha256 } from '@/lib/domain/skill/digest';
import { hasMisplacedContext, mcpAddressSchema, mcpForwardingError, mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { containsMask, MASKED_ADDRESS } from '@/lib/domain/skill/remote';
import { type Catalogue, McpConnection, type McpServers } from '@/lib/gateway';
import { change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { messageOf, Refusal } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { storable } from '@/lib/util/storable';
import { restoreFrom } from '@/lib/util/stored-messages';
import type { NewUpstream, Upstream } from './schema';
import { contentOfServer, proposeTools, readOffer, saveCheck, skillsByTool } from './tools';

interface UpstreamContext extends RegistryContext {
  mcpServers: McpServers;
}

/** The revision is made from the masked address, so that a typed credential cannot be guessed from it. */
const revisionOf = ({ address }: Row.Upstream): string => sha256(JSON.stringify(maskAddress(address))).slice(0, 16);

/** What the audit log keeps of an address. */
function auditedAddress(address: unknown) {
  const { url, command, forward_headers } = Object(address);
  return maskAddress({ url, command, forward_headers });
}

/** Reads a server's tools again. Whatever has changed becomes a review, and agents go on seeing the approved text. */
export async function checkUpstream(
  context: UpstreamContext,
  { name, again = false }: { name: string; again?: boolean },
): Promise<OpenedReviews> {
  const connection = context.mcpServers.connections.get(name);
  if (!connection) throw new Refusal('not_found', msg('mcp.not_found', { name }));
  const tools = await readOffer(connection).catch(async (error) => {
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

/** Adds a server, or changes its address. The server must list its tools first. */
export async function addUpstream(
  context: UpstreamContext,
  given: NewUpstream,
): Promise<OpenedReviews & { warnings?: Message[] }> {
  const { name } = given;
  const address = storable(mcpAddressSchema.parse(given));
  if (!address.url === !address.command) throw new Refusal('invalid_request', msg('mcp.url_or_command'));
  if (hasMisplacedContext(address)) throw new Refusal('invalid_request', msg('mcp.misplaced_context'));
  if (containsMask(address)) throw new Refusal('invalid_request', MASKED_ADDRESS);
  const forwarding = mcpForwardingError(address);
  if (forwarding) throw new Refusal('invalid_request', forwarding);
  // Checked here too, so that no program is started for a request that will be refused.
  const known = await context.db.upstream.findUnique({ where: { name } });
  refuseOverwrite(known, given);
  const { team = known?.team ?? null } = given;
  const trial = new McpConnection(address, context.mcpServers.skillEnv, { team });
  const tools = await readOffer(trial)
    .catch((error) => Promise.reject(new Refusal('upstream_failed', msg('mcp.not_added', { cause: messageOf(error) }))))
    .finally(() => trial.close());
  const isNew = await change(context, async (work) => {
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
    record('upstream.added', name, {
      before: existing ? auditedAddress(existing.address) : undefined,
      after: { ...auditedAddress(address), team: team ?? undefined },
    });
    return !existing;
  });
  const opened = await proposeTools(context, name, tools, isNew || !skillsByTool(context.catalogue, name).size);
  const warnings = [...credentialWarnings(address), ...(isNew ? idleSkillWarnings(context.catalogue, name) : [])];
  return { ...opened, warnings: warnings.length ? warnings : undefined };
}

export function removeUpstream(context: RegistryContext, { name }: { name: string }): Promise<void> {
  return change(context, async ({ tx, record }) => {
    if (!(await tx.upstream.deleteMany({ where: { name } })).count)
      throw new Refusal('not_found', msg('mcp.not_found', { name }));
    const versions = await tx.version.findMany({
      where: { ...SERVING, skill: { enabled: true, stage: { not: 'archived' } } },
      select: { skillName: true, definition: true },
      orderBy: { skillName: 'asc' },
    });
    const calling = versions.filter(({ definition }) => mcpToolOf(definition)?.server === name);
    const serving = [...new Set(calling.map(({ skillName }) => skillName))];
    if (serving.length) throw new Refusal('conflict', msg('mcp.skills_on', { skills: serving }));
    record('upstream.removed', name);
  });
}

export async function listUpstreams({ db, actor, catalogue }: RegistryContext): Promise<Upstream[]> {
  const rows = await db.upstream.findMany({ orderBy: { name: 'asc' } });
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
    }));
}
