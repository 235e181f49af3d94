import { useTranslations } from 'use-intl';
import { bullets, Facts } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { EstimateNotice } from '@/components/routing/estimate';
import { ButtonLink } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import type { Suggestion } from '@/lib/control/learning/schema';
import { routes } from '@/lib/domain/console-routes';

/** What a suggested fix was drafted from, and what it is likely to gain. */
export function SuggestionNotice({ changes, estimate, missed_queries, false_queries, notes }: Suggestion) {
  const t = useTranslations('learning');
  const serverText = useServerText();
  const reasons = notes.map(serverText).map((text) => <p key={text}>{text}</p>);
  if (!Object.keys(changes).length)
    return (
      <Notice tone="neutral" title={t('nothingToSuggest')}>
        {reasons}
        <ButtonLink href={routes.routing('misses')}>{t('openMisses')}</ButtonLink>
      </Notice>
    );
  return (
    <EstimateNotice estimate={estimate}>
      <p>{t('suggested')}</p>
      {changes.description && <p>{t('checkRewrite')}</p>}
      {reasons}
      <Disclosure summary={t('draftedFrom', { count: missed_queries.length + false_queries.length })}>
        <Facts
          className="mt-2 @2xl:grid-cols-2"
          facts={[
            [t('missedQueries'), bullets(missed_queries)],
            [t('falseQueries'), bullets(false_queries)],
          ]}
        />
      </Disclosure>
    </EstimateNotice>
  );
}
