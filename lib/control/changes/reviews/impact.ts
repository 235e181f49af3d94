import { type EvalContext, impactOf, RUNNING_IMPACT, readableImpact } from '@/lib/control/evals';
import type { ScenarioContext } from '@/lib/control/scenarios';
import { chooserFor } from '@/lib/control/test-agent';
import type { RoutingImpact, ScoringMethod } from '@/lib/domain/evals/schema';
import type { ScenarioImpact } from '@/lib/domain/scenarios/schema';
import { withTimeout } from '@/lib/util/async';
import { planDraft, type SkillDraft } from './edit';
import { getReview } from './queries';
import { readableScenarios, scenariosOfReview } from './scenarios';
import type { Review } from './schema';
import { reviewedChangeOf } from './swaps';

const WAIT_MS = 2000;
const RUNNING_SCENARIOS: ScenarioImpact = { status: 'running', items: [] };

export async function impactOfReview(
  context: EvalContext,
  id: string,
  scored: ScoringMethod = 'retrieval',
): Promise<RoutingImpact> {
  const { swaps, proposedAt } = await reviewedChangeOf(context.db, id);
  const choose = scored === 'model' ? chooserFor(context.settings) : undefined;
  return readableImpact(context, await impactOf(context, swaps, { proposedAt, choose }));
}

export async function impactOfDraft(context: EvalContext, draft: SkillDraft): Promise<RoutingImpact> {
  const plan = await planDraft(context, draft);
  const swaps = plan ? [{ before: plan.base, after: { ...plan.content, version: plan.version.number } }] : [];
  return readableImpact(context, await impactOf(context, swaps));
}

/** If the impact takes long to compute, it is reported as unfinished. The work goes on, for the next request. */
export async function getReviewWithImpact(
  context: EvalContext & ScenarioContext,
  { id }: { id: string },
): Promise<Review & { impact: RoutingImpact; scenarios: ScenarioImpact }> {
  const review = await getReview(context, id);
  const [impact = RUNNING_IMPACT, scenarios = RUNNING_SCENARIOS] = await Promise.all([
    withTimeout(WAIT_MS, impactOfReview(context, id)),
    withTimeout(WAIT_MS, scenariosOfReview(context, id, 'look')),
  ]);
  return { ...review, impact, scenarios: readableScenarios(context, scenarios) };
}
