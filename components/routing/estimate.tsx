import type { PropsWithChildren } from 'react';
import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { ENOUGH_CASES } from '@/lib/domain/evals/schema';
import { formatRate } from '@/lib/domain/metrics/counting';
import type { Estimate } from '@/lib/domain/routing/estimate';

/** An estimate as one sentence. */
export function useEstimateText(): (estimate: Estimate) => string {
  const t = useTranslations('learning');
  return ({ cases, before, after }) =>
    cases ? t('estimate', { cases, before: formatRate(before), after: formatRate(after) }) : t('noEstimate');
}

export function EstimateNotice({ estimate, children }: PropsWithChildren<{ estimate: Estimate }>) {
  const t = useTranslations('learning');
  const { cases, before, after } = estimate;
  const gain = (after ?? 0) - (before ?? 0);
  const isSure = cases >= ENOUGH_CASES;
  return (
    <Notice tone={gain < 0 ? 'warn' : gain > 0 && isSure ? 'good' : 'accent'} title={useEstimateText()(estimate)}>
      {cases > 0 && <p>{t(isSure ? 'heldOut' : 'fewCases')}</p>}
      {children}
    </Notice>
  );
}
