'use client';

import { GitPullRequest } from 'lucide-react';
import { useSearchParams } from 'next/navigation';
import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useNames } from '@/components/patterns/use-names';
import { useMe } from '@/components/shell/session';
import { StoryBadge } from '@/components/stories/story-badge';
import { useTeamFilter } from '@/components/teams/team-filter';
import { Badge } from '@/components/ui/badge';
import { ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { useApiPages } from '@/lib/apps/console/queries';
import { type Inbox, inboxSchema, type ReviewSummary } from '@/lib/control/changes/reviews/schema';
import { routes } from '@/lib/domain/console-routes';
import { ChangesPage, changesUrl } from './changes-page';
import { Flags, useReviewTitle } from './labels';

export function ReviewsPage() {
  const inbox = inboxSchema.catch('open').parse(useSearchParams().get('inbox'));
  return (
    <ChangesPage tab={inbox}>
      <ReviewList key={inbox} inbox={inbox} />
    </ChangesPage>
  );
}

const isRollingOut = ({ changes }: ReviewSummary): boolean =>
  changes.some(({ story }) => story.state === 'rolling_out');

function ReviewList({ inbox }: { inbox: Inbox }) {
  const t = useTranslations('reviews');
  const tRoot = useTranslations();
  const fieldName = useNames('fields');
  const titleOf = useReviewTitle();
  const team = useTeamFilter();
  const reviews = useApiPages('listReviews', { inbox, team }, 15_000);
  // A released review counts as closed for the API, but while it is rolling out it belongs under Rollouts.
  const listed = inbox === 'closed' ? reviews.data?.filter((review) => !isRollingOut(review)) : reviews.data;
  const teamColumn: Column<ReviewSummary> = {
    header: tRoot('team.label'),
    className: 'w-32 text-muted @max-4xl:hidden',
    cell: ({ changes }) => [...new Set(changes.flatMap(({ team }) => team ?? []))].join(', '),
  };
  const columns: Column<ReviewSummary>[] = [
    {
      header: t('change'),
      className: '@3xl:w-1/4',
      cell: (review) => (
        <Link data-opens-row href={routes.review(review.id)} className="ident rounded-xs font-medium">
          {titleOf(review)}
        </Link>
      ),
    },
    {
      header: t('what'),
      className: 'text-muted @max-3xl:hidden',
      cell: ({ note, changes }) =>
        note ?? [...new Set(changes.flatMap(({ parts }) => parts))].map(fieldName).join(', '),
    },
    {
      header: t(inbox === 'closed' ? 'status' : 'flags'),
      className: 'w-28 space-x-1 @2xl:w-56 @5xl:w-72',
      cell: (review) =>
        review.story.state === 'proposed' || review.story.state === 'approved' ? (
          <>
            {review.affected_teams.length > 0 && <Badge tone="warn">{tRoot('ownership.affectsFlag')}</Badge>}
            <Flags changes={review.changes} />
          </>
        ) : (
          <StoryBadge story={review.story} />
        ),
    },
    ...(useMe().data?.has_teams ? [teamColumn] : []),
    { header: t('by'), className: 'w-32 @max-xl:hidden', cell: ({ proposed_by }) => proposed_by },
    {
      header: t('when'),
      className: 'w-24 text-muted @max-md:hidden',
      cell: ({ created_at }) => <Time at={created_at} />,
    },
  ];
  const empty = (
    <EmptyState icon={GitPullRequest} title={t(`empty.${inbox}`)} text={t(`emptyText.${inbox}`)}>
      {inbox === 'open' ? (
        <ButtonLink href={routes.skills}>{t('chooseSkill')}</ButtonLink>
      ) : (
        <ButtonLink href={changesUrl('open', team)}>{t('seeOpen')}</ButtonLink>
      )}
    </EmptyState>
  );
  return (
    <div className="card overflow-clip">
      <QueryTable
        query={{ ...reviews, data: listed }}
        label={t(`inboxes.${inbox}`)}
        columns={columns}
        empty={reviews.hasNextPage ? null : empty}
      />
    </div>
  );
}
