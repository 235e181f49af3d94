import { draftFix, fixTargetOf } from '@/lib/control/learning';
import { isProvenBetter, proofFieldsOf, signalCountsOf } from '@/lib/domain/rollout/evidence';
import { Guard } from '@/lib/domain/rollout/guard';
import { emptyTally } from '@/lib/domain/rollout/tally';
import { contentOf } from '@/lib/domain/skill/digest';
import { versionFor } from '@/lib/domain/skill/resolve';
import type { RunningRollout, SkillState, SkillVersion } from '@/lib/domain/skill/version';
import type { Router, SkillMap } from '@/lib/gateway/routing';
import type { Database } from '@/lib/platform/db';
import { addSampleEvent } from '@/lib/platform/sample-events';
import type { Conversation } from './conversation';
import { FIXED_TOPIC } from './story';

const PERCENT = 50;

/** The fix that the sample releases. The product's own code drafts it from the misses, and a real guard judges it. */
export class StoryFix {
  private readonly guard = new Guard(emptyTally(), new Map(), null);
  private readonly state: SkillState;

  constructor(
    private readonly db: Database,
    private readonly router: Router,
    private readonly skills: SkillMap,
  ) {
    this.state = skills.get(FIXED_TOPIC.wanted) as SkillState;
  }

  async start(at: Date): Promise<void> {
    const { router, skills, state } = this;
    const { definition, files, version } = state.stable as SkillVersion;
    // Half of the topic is left out, as a suggestion would leave it, so that the gain is partly on new queries.
    const misses = FIXED_TOPIC.queries
      .filter((_, index) => index % 2 === 0)
      .map((query) => ({ query, expected: state.name, wrongChoice: null, chosen: null }));
    const { fix } = await draftFix(fixTargetOf(router, skills, definition), misses);
    const candidate = { ...contentOf({ ...definition, ...fix }, files), version: '1.0.1-sample' };
    state.rollout = { id: 'sample', salt: 'sample', percent: PERCENT, candidate };
    await this.record('rollout.started', at, { percent: PERCENT }, version);
  }

  async observe({ called, report }: Conversation, subject: string, at: Date): Promise<void> {
    const { state, guard } = this;
    if (!state.rollout) return;
    const wasProven = isProvenBetter(guard.tally);
    const assigned = {
      subject,
      percent: PERCENT,
      arm: versionFor(state, subject) === state.stable ? 'stable' : 'candidate',
    } as const;
    if (called === state.name) guard.observe({ ...assigned, kind: 'selected' });
    if (report?.outcome === 'wrong_skill' && [called, report.expectSkill].includes(state.name))
      guard.observe({ ...assigned, kind: 'miss' });
    if (wasProven || !isProvenBetter(guard.tally)) return;
    await this.record('rollout.proven', at, {
      ...proofFieldsOf(guard.tally),
      cause: signalCountsOf(guard.tally, 'misses'),
    });
  }

  async release(at: Date): Promise<void> {
    const { state } = this;
    await this.record('skill.released', at, proofFieldsOf(this.guard.tally), state.stable?.version);
    Object.assign(state, { stable: (state.rollout as RunningRollout).candidate, rollout: null });
  }

  private record(action: string, at: Date, more: object, from?: string): Promise<void> {
    const { name, rollout } = this.state;
    const after = { version: rollout?.candidate.version, ...more };
    return addSampleEvent(this.db, { at, action, target: name, before: from ? { version: from } : undefined, after });
  }
}
