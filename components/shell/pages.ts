import {
  Activity,
  Bell,
  Blocks,
  Bot,
  CalendarCheck,
  FlaskConical,
  GitPullRequest,
  KeyRound,
  LayoutDashboard,
  LockKeyhole,
  Network,
  Plug,
  ScrollText,
  Settings,
  Signpost,
  Split,
  UserCheck,
  UserRound,
  Users,
} from 'lucide-react';

/** Each `id` is a key of the `nav` messages. A page is offered to the roles that may call the operation it `needs`. */
export const MAIN_PAGES = [
  { id: 'overview', href: '/', icon: LayoutDashboard, needs: 'getDashboard' },
  { id: 'skills', href: '/skills', icon: Blocks, needs: 'listSkills' },
  { id: 'approvals', href: '/approvals', icon: UserCheck, needs: 'countApprovals' },
  { id: 'reviews', href: '/reviews', icon: GitPullRequest, needs: 'listReviews' },
  { id: 'rollouts', href: '/rollouts', icon: Split, needs: 'listRollouts' },
  { id: 'routing', href: '/routing', icon: Signpost, needs: 'listRuns' },
  { id: 'playground', href: '/playground', icon: FlaskConical, needs: 'execute' },
  { id: 'agent', href: '/agent', icon: Bot, needs: 'stepAgent' },
  { id: 'traces', href: '/traces', icon: Activity, needs: 'listCalls' },
  { id: 'reports', href: '/reports/last', icon: CalendarCheck, needs: 'getReport' },
  { id: 'connect', href: '/connect', icon: Plug, needs: 'getOpenApi' },
  { id: 'settings', href: '/settings', icon: Settings, needs: 'changePassword' },
] as const;

export const SETTINGS_PAGES = [
  { id: 'people', href: '/settings/people', icon: Users, needs: 'listPeople' },
  { id: 'teams', href: '/settings/teams', icon: Network, needs: 'getTeam' },
  { id: 'keys', href: '/settings/keys', icon: KeyRound, needs: 'listKeys' },
  { id: 'secrets', href: '/settings/secrets', icon: LockKeyhole, needs: 'listSecrets' },
  { id: 'alerts', href: '/settings/alerts', icon: Bell, needs: 'listWebhooks' },
  { id: 'audit', href: '/settings/audit', icon: ScrollText, needs: 'listAudit' },
  { id: 'account', href: '/settings/account', icon: UserRound, needs: 'changePassword' },
] as const;
