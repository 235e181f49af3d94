import type { Tool } from '@modelcontextprotocol/client';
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
import { mcpToolOf } from '@/lib/domain/skill/mcp-server';
import { type Catalogue, PENDING_PROPOSALS } from '@/lib/gateway';
import { type Change, change } from '@/lib/platform/change';
import type { Transaction } from '@/lib/platform/db';
import { mapInSlices } from '@/lib/platform/pacing';
import { MessageError } from '@/lib/util/errors';
import { type Message, msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';
import { storable } from '@/lib/util/storable';
import { toStored } from '@/lib/util/stored-messages';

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

/** Turns a server's tools into skills. A tool never takes the name of a skill from another source. */
async function readTools(
  catalogue: Catalogue,
  server: string,
  tools: Tool[],
): Promise<{ skills: ComposedSkill[]; problems: Message[] }> {
  const known = skillsByTool(catalogue, server);
  const skills = new Map<string, ComposedSkill>();
  const problems: Message[] = [...known]
    .filter(([tool, name]) => catalogue.has(name) && !tools.some((offered) => offered.name === tool))
    .map(([tool, name]) => msg('mcp.tool_gone', { tool, skill: name }));
  if (tools.length > MAX_TOOLS) problems.push(msg('mcp.too_many_tools', { limit: MAX_TOOLS }));
  await mapInSlices(
    tools.slice(0, MAX_TOOLS),
    ({ name: tool, title, description, inputSchema, outputSchema, annotations }) => {
      try {
        const plain = tool.normalize('NFC').trim();
        const name = known.get(tool) ?? [plain, `${server}_${plain}`].find((free) => !catalogue.skills.has(free));
        if (!name || skills.has(name)) throw new MessageError(msg('mcp.name_taken'));
        const fields = {
          name,
          summary: title ?? annotations?.title ?? null,
          description: description?.trim() || title || tool,
          group: server,
          parameters: inputSchema,
          returns: outputSchema ?? null,
          read_only: annotations?.readOnlyHint ?? false,
          idempotent: annotations?.idempotentHint ?? false,
          timeout_ms: 30_000,
          remote: { server, tool },
        };
        skills.set(name, composeSkill(fields));
      } catch (error) {
        problems.push(msg('mcp.tool_left_out', { tool, cause: reasonOf(error) }));
      }
    },
  );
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
  tools: Tool[],
  again: boolean,
): Promise<OpenedReviews> {
  const { db, catalogue } = context;
  const taken = catalogue.skills;
  const { skills, problems } = await readTools(catalogue, server, tools);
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
  if (opened === 'name_taken') return proposeTools(context, server, tools, again);
  await saveCheck(context, server, problems);
  return opened;
}
