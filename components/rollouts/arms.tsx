import type { ReactNode } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { CallsLink } from '@/components/health/calls-link';
import { formatDuration, formatSuccess } from '@/components/patterns/format';
import { Panel } from '@/components/patterns/panel';
import { ButtonLink } from '@/components/ui/button';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { routes } from '@/lib/domain/console-routes';
import { formatRate } from '@/lib/domain/metrics/counting';
import type { Arm } from '@/lib/domain/rollout/tally';
import type { CallFilter } from '@/lib/domain/traces/schema';
import { ArmsTable } from './arms-table';

type RolloutArm = Rollout['stable'];

/** The figures that are numbers of calls, each with the filter that finds those calls. */
const CALL_FILTERS: Record<string, CallFilter> = {
  calls: {},
  failed_calls: { outcome: 'failed' },
  invalid: { error_code: 'INVALID_PARAMS' },
};

export function Arms({ rollout }: { rollout: Rollout }) {
  const t = useTranslations('rollout');
  const format = useFormatter();
  const { id, skill, control, version, stable, candidate, counted, expected_share } = rollout;
  const count = (measure: Exclude<keyof RolloutArm, 'p50_ms' | 'p95_ms'>) => (arm: RolloutArm) =>
    format.number(arm[measure]);
  const withShare = (measure: 'calls' | 'subjects') => (arm: RolloutArm) => (
    <>
      {control && arm[measure] > 0 && (
        <span className="mr-2 inline-block text-xs font-normal text-muted">
          {formatRate(arm[measure] / (stable[measure] + candidate[measure]))}
        </span>
      )}
      {format.number(arm[measure])}
    </>
  );
  const duration = (ms: number | null) => (ms === null ? '–' : formatDuration(ms));
  const measures = [
    ['calls', withShare('calls')],
    ['subjects', withShare('subjects')],
    ['success', ({ calls, failed_calls }: RolloutArm) => formatSuccess(calls, failed_calls)],
    ['failed_calls', count('failed_calls')],
    ['invalid', count('invalid')],
    ['wrong_skill', count('wrong_skill')],
    ['completed', count('completed')],
    ['failed_tasks', count('failed_tasks')],
    ['p50', (arm: RolloutArm) => duration(arm.p50_ms)],
    ['p95', (arm: RolloutArm) => duration(arm.p95_ms)],
    ['slow_calls', (arm: RolloutArm) => (rollout.slow_over_ms === null ? '–' : format.number(arm.slow_calls))],
  ] as const;
  const linked = (measure: string, arm: Arm, figure: ReactNode) =>
    CALL_FILTERS[measure] && rollout[arm][measure as keyof RolloutArm] ? (
      <CallsLink href={routes.traces({ skill, rollout: id, arm, ...CALL_FILTERS[measure], ...counted })}>
        {figure}
      </CallsLink>
    ) : (
      figure
    );
  const failed = (
    <ButtonLink
      size="small"
      href={routes.traces({ skill, version, outcome: 'failed', from: counted.from, to: rollout.ended_at ?? undefined })}
    >
      {t('failedCalls', { version })}
    </ButtonLink>
  );

  return (
    <Panel title={t('arms')} actions={failed} flush>
      <ArmsTable
        label={t('arms')}
        rollout={rollout}
        rows={measures.map(([measure, show]) => [
          t(`measures.${measure}`),
          (arm) => linked(measure, arm, show(rollout[arm])),
        ])}
      />
      {expected_share !== null && (
        <p className="border-t bg-canvas px-4 py-2.5 text-xs text-muted">
          {t('drawn', {
            drawn: formatRate(candidate.calls / (stable.calls + candidate.calls)),
            expected: formatRate(expected_share),
          })}
        </p>
      )}
    </Panel>
  );
}
