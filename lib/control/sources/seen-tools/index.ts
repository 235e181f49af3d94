import { importSkills } from '@/lib/control/sources/import-export';
import { type ImportResult, importSchema } from '@/lib/control/sources/import-export/schema';
import { requirePermission } from '@/lib/domain/access/authorize';
import { listSeenTools } from '@/lib/observe/traces';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

/** Proposes tools from one team's list as skills that run elsewhere, in one review. It is an import of their definitions. */
export async function registerSeenTools(
  context: Parameters<typeof importSkills>[0],
  { names, team = null }: { names?: string[]; team?: string | null },
): Promise<ImportResult> {
  requirePermission(context.actor, 'test', { team });
  const { items } = await listSeenTools(context);
  const chosen = items.filter((tool) => tool.team === team && (!names || names.includes(tool.name)));
  if (!chosen.length) throw new Refusal('not_found', msg('otlp.no_seen_tools'));
  // A skill needs a description, and the review points out one that is this thin.
  const tools = chosen.map(({ name, description, parameters }) => ({
    name,
    description: description || name,
    parameters,
  }));
  const content = Buffer.from(JSON.stringify(tools)).toString('base64');
  const result = await importSkills(context, importSchema.parse({ content, team }));
  // An import names a tool by its place in the file.
  const nameOf = (file: string): string | null => chosen[Number(/\d+/.exec(file))]?.name ?? null;
  return { ...result, problems: result.problems.map((problem) => ({ ...problem, skill: nameOf(problem.file) })) };
}
