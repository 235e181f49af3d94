import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { ButtonLink } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import type { LearntResult } from '@/lib/control/learning/schema';
import { routes } from '@/lib/domain/console-routes';
import { EstimateNotice } from './estimate';

export function LearnResult({ review_id, estimate, contradictory }: LearntResult) {
  const t = useTranslations('learning');
  const leftOut = contradictory.length > 0 && (
    <Disclosure summary={t('contradictory', { count: contradictory.length })}>{bullets(contradictory)}</Disclosure>
  );
  if (!review_id)
    return (
      <Notice tone="neutral" title={t('nothingNew')}>
        {leftOut}
      </Notice>
    );
  return (
    <EstimateNotice estimate={estimate}>
      <p>{t('proposed')}</p>
      {leftOut}
      <ButtonLink href={routes.review(review_id)}>{t('openReview')}</ButtonLink>
    </EstimateNotice>
  );
}
