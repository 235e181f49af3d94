'use client';

import { usePathname } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { RunProblems } from '@/components/editor/run-problems';
import { NotFound } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Page } from '@/components/patterns/page';
import { Time } from '@/components/patterns/time';
import { EstimateNotice } from '@/components/routing/estimate';
import { StoryBadge } from '@/components/stories/story-badge';
import { useApi } from '@/lib/apps/console/queries';
import { lastSegment, routes } from '@/lib/domain/console-routes';
import { Conversation } from './conversation';
import { isWaiting, useReviewTitle } from './labels';
import { NextStep } from './next-step';
import { Proposals } from './proposals';
import { EmergencyRelease } from './release';
import { ReviewImpact } from './review-impact';
import { ReviewScenarios } from './review-scenarios';
import { SentSecrets } from './sent-secrets';
import { TeamNotices } from './team-notices';

export function ReviewPage() {
  const t = useTranslations();
  const titleOf = useReviewTitle();
  const id = lastSegment(usePathname());
  const query = useApi(
    'getReview',
    { id },
    {
      refetchInterval: ({ state: { data } }) =>
        [data?.impact.status, data?.scenarios.status].includes('running') ? 1000 : 10_000,
    },
  );
  const review = query.data;
  const lead = review && (
    <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
      <StoryBadge story={review.story} />
      {t(`review.origins.${review.origin}`, { name: review.proposed_by })}
      <Time at={review.created_at} />
    </div>
  );
  return (
    <Page
      title={review ? titleOf(review) : id}
      parent={{ href: routes.reviews, label: t('nav.changes') }}
      lead={lead}
      actions={review && <EmergencyRelease review={review} />}
    >
      <Loaded
        query={query}
        missing={<NotFound title={t('review.missing')} back={{ href: routes.reviews, label: t('reviews.seeOpen') }} />}
      >
        {(loaded) => (
          <>
            {isWaiting(loaded) && (loaded.origin === 'openapi' || loaded.changes.length > 1) && (
              <SentSecrets secrets={loaded.sent_secrets} />
            )}
            <RunProblems problems={loaded.run_problems} />
            <TeamNotices review={loaded} />
            <NextStep review={loaded} />
            <div className="grid items-start gap-5 @4xl:grid-cols-[1fr_21rem]">
              <div className="min-w-0 space-y-5">
                {loaded.estimate && <EstimateNotice estimate={loaded.estimate} />}
                <Proposals review={loaded} />
                <ReviewScenarios id={id} impact={loaded.scenarios} />
                <ReviewImpact id={id} impact={loaded.impact} />
              </div>
              <Conversation review={loaded} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
