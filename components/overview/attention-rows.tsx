import {
  ChevronRight,
  CircleAlert,
  FileWarning,
  GitPullRequest,
  Inbox,
  LockKeyhole,
  type LucideIcon,
  Server,
  Split,
  UserCheck,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { OpenBreakerNotice, StuckRunNotice, UnknownCallNotice } from '@/components/flows/attention';
import { Time } from '@/components/patterns/time';
import { changesUrl } from '@/components/reviews/changes-page';
import { VerdictBadge } from '@/components/rollouts/rollout-status';
import { ExpiryNotice } from '@/components/settings/key-expiry';
import { FailingTasks } from '@/components/shell/server-status';
import { useCan } from '@/components/shell/session';
import { switchRequestNotices } from '@/components/skills/switch-requests';
import { StoryNotice } from '@/components/stories/story-notice';
import { ButtonLink } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { Link } from '@/components/ui/link';
import type { AttentionGroup } from '@/lib/control/attention/schema';
import { routes } from '@/lib/domain/console-routes';

const COLOURS = { bad: 'text-bad', warn: 'text-warn', accent: 'text-accent' };
const ROLLOUT_TONES = { troubled_rollouts: 'warn', ready_rollouts: 'accent', running_rollouts: 'accent' } as const;

/** The rows of each group. Most are links to another page. An item that can be handled here is a notice with buttons. */
export function useAttentionRows(team: string | undefined): (group: AttentionGroup) => ReactNode[] {
  const t = useTranslations('overview');
  const tKeys = useTranslations('keys');
  const can = useCan();
  const row = (tone: keyof typeof COLOURS, Icon: LucideIcon, href: string, text: string, aside?: ReactNode) => (
    <Link key={href + text} href={href} className="flex gap-2.5 px-4 py-2 -outline-offset-2 hover:bg-canvas">
      <Icon className={cn('mt-0.5 size-4 shrink-0', COLOURS[tone])} />
      <span className="flex min-w-0 flex-1 flex-wrap justify-between gap-x-4 gap-y-1">
        <span className={cn('font-medium wrap-anywhere', tone !== 'accent' && COLOURS[tone])}>{text}</span>
        {aside && <span className="text-muted">{aside}</span>}
      </span>
      <ChevronRight className="mt-0.5 size-4 shrink-0 text-muted" />
    </Link>
  );

  return (group) => {
    const { count } = group;
    switch (group.kind) {
      case 'incidents':
        return group.items.map(({ skill, since, href }) =>
          row('bad', CircleAlert, href, t('failing', { skill }), <Time at={since} />),
        );
      case 'open_breakers':
        return group.items.map((one) => <OpenBreakerNotice key={`${one.skill} ${one.version}`} {...one} />);
      case 'failing_tasks':
        return [<FailingTasks key="tasks" failing={group.items} />];
      case 'stuck_runs':
        return group.items.map((run) => <StuckRunNotice key={run.id} run={run} withLink />);
      case 'unknown_calls':
        return group.items.map((call) => <UnknownCallNotice key={call.id} {...call} />);
      case 'held_calls':
        return [row('warn', UserCheck, routes.approvals, t('approvals', { count }))];
      case 'failed_changes':
        return group.items.map((story) => <StoryNotice key={`${story.review_id} ${story.skill}`} story={story} />);
      case 'missing_secrets':
        return group.items.map(({ name, team, skill_count: count }) =>
          row(
            'warn',
            LockKeyhole,
            '/settings/secrets',
            t('missingSecret', { name: team ? `${name} (${team})` : name, count }),
          ),
        );
      case 'mcp_servers':
        return group.items.map(({ name, cause }) =>
          row('warn', Server, routes.connect('servers'), t(`servers.${cause}`, { name })),
        );
      case 'expiring_keys':
        return group.items.map((key) => (
          <ExpiryNotice key={key.id} apiKey={key}>
            <ButtonLink size="small" href={routes.keys}>
              {tKeys('open')}
            </ButtonLink>
          </ExpiryNotice>
        ));
      case 'load_errors':
        return [row('warn', FileWarning, routes.skills, t('problems', { count }))];
      case 'switch_requests':
        return switchRequestNotices(group.items, can);
      case 'approved_reviews':
        return [row('accent', GitPullRequest, changesUrl('approved', team), t('approved', { count }))];
      case 'open_reviews':
        return [row('accent', GitPullRequest, changesUrl('open', team), t('open', { count }))];
      case 'misses':
        return [row('accent', Inbox, routes.routing('misses', team ? { team } : {}), t('misses', { count }))];
      default:
        return group.items.map(({ id, verdict, ...rollout }) =>
          row(
            ROLLOUT_TONES[group.kind],
            Split,
            routes.rollout(id),
            t(group.kind === 'ready_rollouts' ? 'readyRollout' : 'rollout', rollout),
            // A proven rollout "has done well" while the guard is still counting, so "Too early to tell" is left out.
            !(group.kind === 'ready_rollouts' && verdict === 'collecting') && <VerdictBadge verdict={verdict} />,
          ),
        );
    }
  };
}
