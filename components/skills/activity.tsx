import type { ReactNode } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { CallsLink } from '@/components/health/calls-link';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { formatRate, successRate } from '@/lib/domain/metrics/counting';
import type { Activity, CallFilter } from '@/lib/domain/traces/schema';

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

const callsOf = (activity: Activity, filter?: CallFilter): string =>
  routes.callsInRange(activity, { skill: activity.skill, ...filter });

/** Links to the refused calls and the trial calls, which the figures leave out. */
function useExcludedCallLinks(activity: Activity | undefined): ReactNode[] {
  const t = useTranslations();
  if (!activity) return [];
  const { refused, trials } = activity;
  return [
    refused > 0 && (
      <CallsLink key="refused" href={callsOf(activity, { outcome: 'refused' })}>
        {t('health.refusedShort', { count: refused })}
      </CallsLink>
    ),
    trials > 0 && (
      <CallsLink key="trials" href={callsOf(activity, { source: 'trial' })}>
        {t('skill.trials', { trials })}
      </CallsLink>
    ),
  ].filter(Boolean);
}

/** With no production calls, shows refused or trial calls, so that a first playground run does not look lost. */
export function CallCount({ activity, inFull }: { activity: Activity | undefined; inFull?: boolean }) {
  const t = useTranslations('skill');
  const format = useFormatter();
  const uncounted = useExcludedCallLinks(activity);
  const { calls = 0, trials = 0 } = activity ?? {};
  const count = activity && calls > 0 && <CallsLink href={callsOf(activity)}>{format.number(calls)}</CallsLink>;
  return (
    <span title={t('callsDetail', { calls, trials })} className="inline-flex gap-3 text-muted">
      {count ? <span className="text-ink">{count}</span> : (inFull || !uncounted.length) && <span>0</span>}
      {inFull ? uncounted : !count && uncounted[0]}
    </span>
  );
}

export function SuccessRate({ activity }: { activity: Activity | undefined }) {
  const t = useTranslations('skill');
  if (!activity?.calls) return <span className="text-muted @xl:pr-14">–</span>;
  const { calls, failures } = activity;
  const rate = successRate(activity);
  return (
    <span title={t('successDetail', { calls, failures })}>
      <CallsLink
        href={callsOf(activity, { outcome: failures ? 'failed' : undefined })}
        className={Number(rate) < HEALTHY_RATE ? 'font-semibold text-warn' : undefined}
      >
        {formatRate(rate)}
      </CallsLink>{' '}
      <span className="-mt-1 block text-xs text-muted @xl:mt-0 @xl:inline-block @xl:min-w-13 @xl:text-left">
        {t('sample', { calls })}
      </span>
    </span>
  );
}
