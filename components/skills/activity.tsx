import { useFormatter, useTranslations } from 'use-intl';
import { formatSuccess } from '@/components/patterns/format';
import { useApi } from '@/lib/client/queries';
import type { Activity } from '@/lib/features/traces/schema';

const HEALTHY_RATE = 0.95;
const SPARK = { step: 3, height: 16 };

export function useActivity() {
  return useApi('listActivity', {}, { refetchInterval: 15_000 });
}

export function Sparkline({ hourly }: { hourly: number[] }) {
  const peak = Math.max(0, ...hourly);
  const bar = (calls: number, hour: number) =>
    `M${hour * SPARK.step + 1} ${SPARK.height}v-${1 + Math.ceil((calls / peak) * (SPARK.height - 1))}`;
  return (
    <svg aria-hidden="true" width={hourly.length * SPARK.step} height={SPARK.height} className="shrink-0 stroke-chart">
      {peak > 0 && <path d={hourly.map(bar).join('')} strokeWidth={2} />}
    </svg>
  );
}

/** Trials are named when there is nothing else, or a first run in the playground would seem to have been lost. */
export function CallCount({ activity }: { activity: Activity | undefined }) {
  const t = useTranslations('skill');
  const format = useFormatter();
  const { calls = 0, trials = 0 } = activity ?? {};
  return (
    <span title={t('callsDetail', { calls, trials })} className={calls ? undefined : 'text-muted'}>
      {calls === 0 && trials > 0 ? t('trials', { trials }) : format.number(calls)}
    </span>
  );
}

export function SuccessRate({ activity }: { activity: Activity | undefined }) {
  const t = useTranslations('skill');
  if (!activity?.calls) return <span className="text-muted @xl:pr-14">–</span>;
  const { calls, failures } = activity;
  return (
    <span title={t('successDetail', { calls, failures })}>
      <span className={1 - failures / calls < HEALTHY_RATE ? 'font-semibold text-warn' : undefined}>
        {formatSuccess(calls, failures)}
      </span>{' '}
      <span className="-mt-1 block text-xs text-muted @xl:mt-0 @xl:inline-block @xl:min-w-13 @xl:text-left">
        {t('sample', { calls })}
      </span>
    </span>
  );
}
