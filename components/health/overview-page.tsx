'use client';

import {
  ChevronRight,
  CircleAlert,
  FileWarning,
  GitPullRequest,
  Inbox,
  type LucideIcon,
  Split,
  UserCheck,
} from 'lucide-react';
import Link from 'next/link';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { useApprovalCount } from '@/components/approvals/use-approvals';
import { useAttentionNotices } from '@/components/flows/attention';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { RolloutStatusBadge } from '@/components/rollouts/rollout-status';
import { useKeyExpiryNotices } from '@/components/settings/key-expiry';
import { useMe } from '@/components/shell/session';
import { useSwitchRequestNotices } from '@/components/skills/switch-requests';
import { StoryNotice } from '@/components/stories/story-notice';
import { PausedTeamsNotice } from '@/components/teams/own-teams';
import { TeamFilter, useTeamFilter } from '@/components/teams/team-filter';
import { cn } from '@/components/ui/cn';
import { useApi, useSkills } from '@/lib/apps/console/queries';
import { queryString, routes } from '@/lib/domain/console-routes';
import { Dashboard } from './dashboard';
import { SampleTour } from './sample';

export function OverviewPage() {
  const t = useTranslations();
  const team = useTeamFilter();
  return (
    <Page title={t('nav.overview')} lead={t('overview.lead')} actions={useMe().data?.has_teams && <TeamFilter />}>
      <PausedTeamsNotice />
      {team ? <TeamNeedsAttention team={team} /> : <NeedsAttention />}
      {!team && <SampleTour />}
      <Dashboard team={team} />
    </Page>
  );
}

interface AttentionItem {
  icon: LucideIcon;
  href: string;
  text: string;
  isUrgent?: boolean;
  aside?: ReactNode;
}

const STORIES_SHOWN = 20;
const LIVE = { refetchInterval: 10_000 };

function TeamNeedsAttention({ team }: { team: string }) {
  const skills = useSkills().data?.filter((skill) => skill.team === team);
  return skills && <NeedsAttention team={team} skills={new Set(skills.map(({ name }) => name))} />;
}

/** With a team, `skills` are its skills. */
function NeedsAttention({ team, skills }: { team?: string; skills?: Set<string> }) {
  const isShown = ({ skill }: { skill: string | null }) => skills?.has(skill ?? '') ?? true;
  const t = useTranslations('overview');
  const incidents = useApi('listIncidents', { team }, LIVE).data?.items;
  const rollouts = useApi('listRollouts', { running: true, limit: 10, team }, LIVE).data?.items;
  const stories = useApi('listStories', {}, LIVE).data?.items.filter(isShown);
  const reviews = useApi('countReviews', { team }, LIVE).data;
  const errors = useApi('listProblems', {}).data?.items.filter(
    (one) => one.severity === 'error' && isShown(one),
  ).length;
  // This reads many rows of the log, so it is not polled, and the other items do not wait for it.
  const misses = useApi('countMisses', { team });
  const attention = useAttentionNotices(undefined, isShown);
  const switches = useSwitchRequestNotices(undefined, isShown);
  const keys = useKeyExpiryNotices();
  const held = useApprovalCount(team)?.pending;
  if (!switches || !incidents || !rollouts || !stories || !reviews || errors === undefined) return null;

  const needs: AttentionItem[] = [
    ...incidents.map(({ skill, since, href }) => ({
      icon: CircleAlert,
      isUrgent: true,
      href,
      text: t('failing', { skill }),
      aside: <Time at={since} />,
    })),
    ...(held ? [{ icon: UserCheck, href: routes.approvals, text: t('approvals', { count: held }) }] : []),
    ...(errors
      ? [{ icon: FileWarning, isUrgent: true, href: routes.skills, text: t('problems', { count: errors }) }]
      : []),
    ...(['open', 'approved'] as const)
      .filter((inbox) => reviews[inbox])
      .map((inbox) => ({
        icon: GitPullRequest,
        href: routes.reviews + queryString({ inbox, team }),
        text: t(inbox, { count: reviews[inbox] }),
      })),
    ...(misses.data?.open
      ? [
          {
            icon: Inbox,
            href: routes.routing('misses', team ? { team } : {}),
            text: t('misses', { count: misses.data.open }),
          },
        ]
      : []),
    ...rollouts.map((one) => ({
      icon: Split,
      href: routes.rollout(one.id),
      text: t('rollout', { skill: one.skill, version: one.version, percent: one.percent }),
      aside: <RolloutStatusBadge rollout={one} />,
    })),
  ];
  if (!needs.length && !stories.length && !attention.length && !switches.length && !keys.length)
    return misses.isPending ? null : <Notice tone="good" title={t('allClear')} />;
  return (
    <Panel title={t('needs')} flush>
      <div className="max-h-96 space-y-2 overflow-y-auto p-3 empty:hidden">
        {stories.slice(0, STORIES_SHOWN).map((story) => (
          <StoryNotice key={`${story.review_id} ${story.skill}`} story={story} />
        ))}
        {stories.length > STORIES_SHOWN && (
          <Notice tone="bad" title={t('moreStories', { count: stories.length - STORIES_SHOWN })} />
        )}
        {attention}
        {switches}
        {keys}
      </div>
      <ul className="max-h-80 divide-y overflow-y-auto">
        {needs.map(({ icon: Icon, href, text, isUrgent, aside }) => (
          <li key={href}>
            <Link
              href={href}
              prefetch={false}
              className="flex min-h-10 items-center gap-2.5 px-4 py-1.5 -outline-offset-2 hover:bg-canvas"
            >
              <Icon className={cn('size-4 shrink-0', isUrgent ? 'text-bad' : 'text-accent')} />
              <span className="flex-1 font-medium wrap-anywhere">{text}</span>
              <span className="text-muted">{aside}</span>
              <ChevronRight className="size-4 shrink-0 text-muted" />
            </Link>
          </li>
        ))}
      </ul>
    </Panel>
  );
}
