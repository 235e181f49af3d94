import { useState } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { Facts } from '@/components/patterns/facts';
import { formatDuration } from '@/components/patterns/format';
import { Panel } from '@/components/patterns/panel';
import { useProgressToast } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Field } from '@/components/ui/field';
import { useApiMutation } from '@/lib/apps/console/queries';
import {
  type Assessment,
  CALLS_PER_STEP,
  minutesToCollectCalls,
  type ReleaseOptions,
  type Rollout,
} from '@/lib/control/changes/rollouts/schema';
import { WARN_AT, WITHDRAW_AT } from '@/lib/domain/rollout/evidence';
import { signalSchema } from '@/lib/domain/rollout/schema';
import { ReleaseDialog } from './release-dialog';

const rounded = (evidence: number): number => Number(evidence.toFixed(1));

export function Traffic({ rollout, assessment }: { rollout: Rollout; assessment: Assessment }) {
  const t = useTranslations('rollout');
  const mayOperate = useCan()('operate', rollout.skill);
  const showProgress = useProgressToast();
  const duration = useDuration();
  const release = useApiMutation('release');
  const { id, skill, version, percent, plan, guard, step_minutes, failure_ceiling, signals, slow_over_ms } = rollout;
  // The share of an unapproved version can only be lowered here.
  const mayRaise = (rollout.story?.verdict ?? 'approved') === 'approved';
  const [wanted, setWanted] = useState(percent);
  const [isPlanning, setPlanning] = useState(false);
  const move = (options: ReleaseOptions) => release.mutateAsync({ name: skill, version, rollout_id: id, ...options });

  const minutesToCollect = minutesToCollectCalls(CALLS_PER_STEP, assessment.calls_per_hour, wanted);
  const minutes =
    wanted === percent ? assessment.minutes_left : minutesToCollect && Math.max(minutesToCollect, step_minutes);
  const outlook =
    minutes === null
      ? assessment.verdict !== 'cannot_see' && t('noTraffic')
      : minutes > 0 &&
        t('verdictIn', { time: duration(minutes), percent: wanted, rate: Math.round(assessment.calls_per_hour) });
  const settings = mayOperate && mayRaise && (
    <Button size="small" onClick={() => setPlanning(true)}>
      {t('settings')}
    </Button>
  );

  return (
    <Panel title={t('traffic')} note={t('subjectNote')} actions={settings}>
      <Field
        label={t('share')}
        aside={<span className="ml-auto text-xl font-semibold tabular-nums">{wanted}%</span>}
        hint={outlook}
      >
        {(control) => (
          <input
            {...control}
            type="range"
            max={99}
            disabled={!mayOperate}
            value={wanted}
            onChange={(event) => setWanted(Math.min(event.target.valueAsNumber, mayRaise ? 99 : percent))}
            className="block h-6 w-full accent-accent"
          />
        )}
      </Field>
      {wanted !== percent && (
        <Button
          variant="primary"
          busy={release.isPending}
          onClick={() => showProgress(move({ percent: wanted }), t('moved', { percent: wanted }))}
        >
          {t('move', { percent: wanted })}
        </Button>
      )}
      <Facts
        className="border-t pt-4"
        facts={[
          [
            t('plan'),
            plan.length
              ? t('planSteps', { steps: plan.map((step) => `${step}%`).join(' → '), minutes: step_minutes })
              : t('byHand'),
          ],
          [
            t('evidence'),
            t('evidenceValue', { value: rounded(rollout.evidence), warn: WARN_AT, withdraw: WITHDRAW_AT }),
          ],
          [
            t('bySignal'),
            rollout.control &&
              signalSchema.options
                .map((signal) => t('signalValue', { signal, value: rounded(signals[signal]) }))
                .join(' · '),
          ],
          [
            t('slowLimit'),
            rollout.control &&
              (slow_over_ms === null ? t('noSlowLimit') : t('slowOver', { time: formatDuration(slow_over_ms) })),
          ],
        ]}
      />
      {isPlanning && (
        <ReleaseDialog
          title={t('settings')}
          start={{ percent, plan, guard, step_minutes, failure_ceiling: failure_ceiling ?? undefined }}
          isNew={rollout.control === null}
          release={move}
          onClose={() => setPlanning(false)}
        />
      )}
    </Panel>
  );
}

function useDuration(): (minutes: number) => string {
  const format = useFormatter();
  return (minutes) => {
    const [unit, size] = minutes < 90 ? ['minute', 1] : minutes < 2880 ? ['hour', 60] : ['day', 1440];
    return format.number(Math.ceil(minutes / size), { style: 'unit', unit, unitDisplay: 'long' });
  };
}
