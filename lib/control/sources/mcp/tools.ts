import { type ComposedSkill, composeSkill, proposeFromSource } from '@/lib/control/changes/reviews';
import type { OpenedReviews } from '@/lib/control/changes/reviews/schema';
import {
  assignNewSkills,
  filterUnseen,
  markUnseen,
  type RegistryContext,
  SERVING,
  storeBlobs,
} from '@/lib/control/registry';
import { contentKindOfTool, LIVE_TEXT_TAG } from '@/lib/domain/skill/mcp-content';
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { type Catalogue, PENDING_PROPOSALS, type ServerOffer } from '@/lib/gateway';
import { type Change, change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { MessageError } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { storable } from '@/lib/util/storable';
import { toStored } from '@/lib/util/stored-messages';
import { itemOfTool, itemsOfContent } from './content';
import type { Upstream } from './schema';

const MAX_TOOLS = 5000;

export async function saveCheck({ db, now }: RegistryContext, name: string, problems: Message[]): Promise<void> {
  const columns = storable({ problems: problems.map(String), messages: toStored(problems) });
  await db.upstream.updateMany({ where: { name }, data: { checkedAt: now(), ...columns } });
}

/** Maps a server's tool names to the names of their skills. */
export function skillsByTool({ skills }: Catalogue, server: string): Map<string, string> {
  return new Map(
    [...skills.values()].flatMap(({ name, shown }) => {
      const remote = mcpToolOf(shown.definition);
      return remote?.server === server ? [[remote.tool, name]] : [];
    }),
  );
}

/** Those of a server's skills that are not tools. */
export function contentOfServer(catalogue: Catalogue, server: string): Upstream['content'] {
  return [...skillsByTool(catalogue, server)].flatMap(([tool, skill]) => {
    const kind = contentKindOfTool(tool);
    return kind ? { kind, skill } : [];
  });
}

/** Turns what a server offers into skills. None takes the name of a skill from another source. */
async function composeOffer(
  catalogue: Catalogue,
  server: string,
  { tools, content }: ServerOffer,
): Promise<{ skills: ComposedSkill[]; problems: Message[] }> {
  const known = skillsByTool(catalogue, server);
  const hasLiveText = (tool: string): boolean =>
    Boolean(catalogue.skills.get(known.get(tool) ?? '')?.stable?.definition.tags.includes(LIVE_TEXT_TAG));
  const { items, problems } = itemsOfContent(server, content, hasLiveText);
  const offered = new Set([...tools.map(({ name }) => name), ...items.map(({ tool }) => tool)]);
  const wasRead = (tool: string): boolean => !content.failures.some(({ kind }) => kind === contentKindOfTool(tool));
  for (const [tool, name] of known)
    if (catalogue.has(name) && !offered.has(tool) && wasRead(tool))
      problems.push(msg('mcp.tool_gone', { tool, skill: name }));
  if (tools.length > MAX_TOOLS) problems.push(msg('mcp.too_many_tools', { limit: MAX_TOOLS }));
  const skills = new Map<string, ComposedSkill>();
  const ofTools = tools.slice(0, MAX_TOOLS).map((tool) => itemOfTool(server, tool));
  await mapInSlices([...ofTools, ...items], ({ tool, names, fields }) => {
    try {
      const name = names.length && (known.get(tool) ?? names.find((free) => !catalogue.skills.has(free)));
      if (!name || skills.has(name)) throw new MessageError(msg('mcp.name_taken'));
      skills.set(name, composeSkill({ name, ...fields }));
    } catch (error) {
      problems.push(msg('mcp.tool_left_out', { tool, cause: reasonOf(error) }));
    }
  });
  return { skills: [...skills.values()], problems };
}

/** Whether a skill from another source has one of these names. */
async function isAnyNameTaken(tx: Transaction, server: string, names: string[]): Promise<boolean> {
  const versions = await tx.version.findMany({
    where: { skillName: { in: names }, OR: [SERVING, { proposals: { some: PENDING_PROPOSALS } }] },
    select: { definition: true },
  });
  return versions.some(({ definition }) => mcpToolOf(definition)?.server !== server);
}

/**
 * Proposes the tools that have changed since they were last read, as one review. With `again`, it also proposes those
 * that were read before and never released, such as the tools of a withdrawn review.
 */
export async function proposeTools(
  context: RegistryContext,
  server: string,
  offer: ServerOffer,
  again: boolean,
): Promise<OpenedReviews> {
  const { db, catalogue } = context;
  const taken = catalogue.skills;
  const { skills, problems } = await composeOffer(catalogue, server, offer);
  const fresh = again ? skills : await filterUnseen(db, 'upstream', skills);
  const names = fresh.map(({ definition }) => definition.name);
  const blobs = new Map(fresh.flatMap((skill) => [...skill.blobs]));
  await storeBlobs(db, [...blobs.keys()], blobs);
  const newNames = names.filter((name) => !taken.has(name));
  const propose = async (work: Change): Promise<OpenedReviews | 'name_taken'> => {
    // While the tools were being read, the server may have been removed, or another source may have taken a name.
    const row = await work.tx.upstream.findUnique({ where: { name: server } });
    if (!row) return { reviews: [] };
    if (await isAnyNameTaken(work.tx, server, newNames)) return 'name_taken';
    await assignNewSkills(context, work, newNames, row.team);
    if (again) await markUnseen(work.tx, 'upstream', names);
    return proposeFromSource(work, { origin: 'upstream', note: server }, fresh);
  };
  const opened = fresh.length ? await change(context, propose) : { reviews: [] };
  // The catalogue has caught up with the change, so the next try chooses other names.
  if (opened === 'name_taken') return proposeTools(context, server, offer, again);
  await saveCheck(context, server, problems);
  return opened;
}
