import { openReview } from '@/lib/control/changes/proposals';
import { composeSkill, planFromSource } from '@/lib/control/changes/reviews';
import { assignNewSkills, markSeen, type RegistryContext, storeBlobs } from '@/lib/control/registry';
import type { ImportResult } from '@/lib/control/sources/import-export/schema';
import { requirePermission } from '@/lib/domain/access/authorize';
import { listSeenTools } from '@/lib/observe/traces';
import { change } from '@/lib/platform/change';
import { mapInSlices } from '@/lib/platform/pacing';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { reasonOf } from '@/lib/util/reasons';

/**
 * Proposes tools from one team's list as skills that run elsewhere, in one review. Their source is the agent's code, as for
 * wrapped functions, so a function that is wrapped later goes on from here and keeps the edits made since.
 */
export async function registerSeenTools(
  context: RegistryContext,
  { names, team = null }: { names?: string[]; team?: string | null },
): Promise<ImportResult> {
  requirePermission(context.actor, 'test', { team });
  const { items } = await listSeenTools(context);
  const chosen = items.filter((tool) => tool.team === team && (!names || names.includes(tool.name)));
  if (!chosen.length) throw new Refusal('not_found', msg('otlp.no_seen_tools'));
  const problems: ImportResult['problems'] = [];
  const composed = await mapInSlices(chosen, ({ name, description, parameters }) => {
    try {
      // A skill needs a description, and the review points out one that is this thin.
      return [composeSkill({ name, description: description || name, parameters, remote: 'elsewhere' })];
    } catch (error) {
      problems.push({ file: name, line: null, severity: 'error', message: reasonOf(error), remedy: null, skill: name });
      return [];
    }
  });
  const contents = composed.flat();
  if (!contents.length) return { problems, skills: [], review_id: null };
  const blobs = new Map(contents.flatMap(({ blobs }) => [...blobs]));
  await storeBlobs(context.db, [...blobs.keys()], blobs);
  return change(context, async (work) => {
    const skills = contents.map(({ definition: { name, description, kind } }) => ({
      name,
      description,
      kind,
      change: 'new' as const,
    }));
    const skillNames = skills.map(({ name }) => name);
    await assignNewSkills(context, work, skillNames, team);
    const plans = await planFromSource(work, 'function', contents);
    const review_id = plans.length ? await openReview(work, { origin: 'function' }, plans) : null;
    await markSeen(work.tx, 'function', contents, new Set(skillNames));
    return { problems, skills, review_id };
  });
}
