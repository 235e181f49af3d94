import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { StoryBadge } from '@/components/stories/story-badge';
import { Badge, type Tone } from '@/components/ui/badge';
import type { Assessment, Rollout } from '@/lib/control/changes/rollouts/schema';

const TONES: Record<Assessment['verdict'] | Rollout['status'], Tone> = {
  running: 'accent',
  collecting: 'accent',
  healthy: 'good',
  unguarded: 'warn',
  cannot_see: 'bad',
  outage: 'warn',
  warning: 'warn',
  draws_more: 'warn',
  not_enough_traffic: 'warn',
  needs_feedback: 'warn',
  promoted: 'neutral',
  withdrawn: 'neutral',
  rolled_back: 'neutral',
  replaced: 'neutral',
};

const statusOf = ({ assessment, status }: Rollout) => assessment?.verdict ?? status;

/** "Too early to tell" would seem to deny the badge "Proven better", which is about misses and not about harm. */
export const isOnlyRunning = ({ proven_better, assessment }: Rollout): boolean =>
  proven_better && assessment?.verdict === 'collecting';

/** The guard's verdict on a running rollout. For an ended one, the state of its change, unless a later rollout took over. */
export function RolloutStatusBadge({ rollout }: { rollout: Rollout }) {
  const { id, story, assessment } = rollout;
  if (!assessment && story?.rollout?.id === id) return <StoryBadge story={story} />;
  if (isOnlyRunning(rollout)) return <VerdictBadge verdict="running" />;
  return <VerdictBadge verdict={statusOf(rollout)} />;
}

export function VerdictBadge({ verdict }: { verdict: keyof typeof TONES }) {
  const t = useTranslations('rollout.standing');
  return <Badge tone={TONES[verdict]}>{t(`${verdict}.name`)}</Badge>;
}

/** The guard's verdict, or how the rollout ended, with the counts behind it. */
export function RolloutStatusNotice({ rollout }: { rollout: Rollout }) {
  const t = useTranslations('rollout');
  const standing = statusOf(rollout);
  const { stable, candidate, control, assessment, failure_ceiling, cause } = rollout;
  // The counts of failed calls already say what the signal `errors` would.
  const otherCause = cause?.signal === 'errors' ? null : cause;
  const counts = {
    failures: candidate.failures,
    calls: candidate.calls,
    stableFailures: stable.failures,
    stableCalls: stable.calls,
  };
  const needs = (['calls_needed', 'subjects_needed', 'feedback_needed'] as const).flatMap((need) =>
    assessment?.[need] ? t(`needs.${need}`, { count: assessment[need] }) : [],
  );
  return (
    <Notice tone={TONES[standing]} title={t(`standing.${standing}.text`, { name: rollout.ended_by ?? '' })}>
      {otherCause && <p>{t('cause', otherCause)}</p>}
      {!otherCause && candidate.calls > 0 && (
        <p>{control ? t('counts', counts) : t('countsAlone', { ...counts, ceiling: failure_ceiling ?? 0 })}</p>
      )}
      {!otherCause && candidate.failures + stable.failures > candidate.failed_calls + stable.failed_calls && (
        <p>{t('countsFeedback')}</p>
      )}
      {!assessment && candidate.calls > 0 && <p>{t('countingStopped')}</p>}
      {rollout.guard && standing !== 'cannot_see' && bullets(needs)}
    </Notice>
  );
}
