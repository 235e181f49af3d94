import pLimit from 'p-limit';
import { openReview, planVersions, supersede } from '@/lib/control/changes/proposals';
import type { EvalContext } from '@/lib/control/evals';
import { requirePermission, teamsWhere } from '@/lib/domain/access/authorize';
import type { Estimate } from '@/lib/domain/routing/estimate';
import { contentOf, digestOf } from '@/lib/domain/skill/digest';
import { type Learnt, learntQueries, withLearnt } from '@/lib/domain/skill/learnt';
import { PENDING_PROPOSALS } from '@/lib/gateway';
import { change } from '@/lib/platform/change';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { decisionsAfterTeaching, decisionsOf, estimateOf } from './estimate';
import { chooseExamples, withExamples } from './examples';
import { type Label, readableLabels, usableLabels } from './labels';
import type { LearntResult } from './schema';

/** Opens a review in place of an earlier one from learning. If that one already proposes the same, it is returned. */
function propose(
  context: EvalContext,
  learnt: Map<string, Learnt>,
  estimate: Estimate,
  among?: string[],
): Promise<string | null> {
  const inScope = { review: { origin: 'learning' }, skillName: among && { in: among } };
  return change(context, async (work) => {
    const incoming = [...learnt].flatMap(([name, fields]) => {
      const { stable, rollout } = context.catalogue.skills.get(name) ?? {};
      const start = rollout?.candidate ?? stable;
      if (!start || !(learntQueries(fields).length || learntQueries(start.definition).length)) return [];
      return { content: contentOf(withLearnt(start.definition, fields), start.files), ancestor: digestOf(start) };
    });
    const plans = (await planVersions(work.tx, incoming)).filter(({ outline }) => outline.parts.length);
    const waiting = await work.tx.proposal.findMany({
      where: { AND: [PENDING_PROPOSALS, inScope] },
      include: { review: true },
    });
    const proposed = new Set(waiting.map(({ versionId, baseId }) => `${versionId} ${baseId}`));
    const review = waiting[0]?.review;
    const isProposed = plans.every(({ version, base }) => proposed.has(`${version.id} ${base?.id}`));
    if (isProposed && plans.length === waiting.length) return review?.id ?? null;
    await supersede(work, inScope);
    const revisions = plans.map((plan) => ({ ...plan, revises: review }));
    return plans.length ? openReview(work, { origin: 'learning', estimate }, revisions) : null;
  });
}

/** Turns the cases into routing examples, and proposes them in one review. Routing changes only when that is released. */
async function learn(context: EvalContext, team?: string): Promise<LearntResult> {
  const { actor, router, catalogue } = context;
  const { skills } = catalogue;
  if (team) requirePermission(actor, 'test', { team });
  const among = (team ? [team] : teamsWhere(actor, 'test'))?.flatMap((one) => catalogue.namesInTeam(one));
  const examplesFrom = async (taught: Label[]): Promise<Map<string, Learnt>> =>
    new Map([...(await chooseExamples(router, skills, taught))].filter(([name]) => among?.includes(name) ?? true));
  const labels = await readableLabels(context);
  const { usable, contradictory } = usableLabels(skills, labels);
  const learnt = await examplesFrom(usable);
  const before = await decisionsOf(router, skills, usable);
  const after = await decisionsAfterTeaching(router, usable, async (taught) =>
    withExamples(skills, await examplesFrom(taught)),
  );
  const estimate = estimateOf(usable, before, after);
  const review_id = await propose(context, learnt, estimate, among);
  if (!review_id && !labels.length) throw new Refusal('conflict', msg('learning.no_cases'));
  return { review_id, estimate, contradictory };
}

/** Learning builds a dozen indexes, so only one runs at a time. */
const inTurn = pLimit(1);

export const learnFromCases = (context: EvalContext, { team }: { team?: string } = {}): Promise<LearntResult> =>
  inTurn(learn, context, team);
