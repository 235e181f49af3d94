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
  Plus,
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
  { id: 'changes', href: '/reviews', icon: GitPullRequest, needs: 'listReviews' },
  { id: 'approvals', href: '/approvals', icon: UserCheck, needs: 'countApprovals' },
  { id: 'routing', href: '/routing', icon: Signpost, needs: 'listRuns' },
  { id: 'playground', href: '/playground', icon: FlaskConical, needs: 'execute' },
  { id: 'traces', href: '/traces', icon: Activity, needs: 'listCalls' },
  { id: 'connect', href: '/connect', icon: Plug, needs: 'getOpenApi' },
  { id: 'settings', href: '/settings', icon: Settings, needs: 'changePassword' },
] as const;

/** These are reached from the main page that they are `under`, and from the command menu. */
export const INNER_PAGES = [
  { id: 'reports', under: 'overview', href: '/reports/last', icon: CalendarCheck, needs: 'getReport' },
  { id: 'editor', under: 'skills', href: '/editor', icon: Plus, needs: 'createSkill' },
  { id: 'reviews', under: 'changes', href: '/reviews?inbox=open', icon: GitPullRequest, needs: 'listReviews' },
  { id: 'rollouts', under: 'changes', href: '/rollouts', icon: Split, needs: 'listRollouts' },
  { id: 'agent', under: 'playground', href: '/agent', icon: Bot, needs: 'stepAgent' },
] as const;

/** The `id` of the main page that a path belongs to. */
export function mainPageOf(pathname: string): string | undefined {
  const isHere = ({ href }: { href: string }) => href.split('/')[1] === pathname.split('/')[1];
  return MAIN_PAGES.find(isHere)?.id ?? INNER_PAGES.find(isHere)?.under;
}

export const SETTINGS_PAGES = [
  { id: 'people', href: '/settings/people', icon: Users, needs: 'listPeople' },
  { id: 'teams', href: '/settings/teams', icon: Network, needs: 'getTeam' },
  { id: 'keys', href: '/settings/keys', icon: KeyRound, needs: 'listKeys' },
  { id: 'secrets', href: '/settings/secrets', icon: LockKeyhole, needs: 'listSecrets' },
  { id: 'alerts', href: '/settings/alerts', icon: Bell, needs: 'listWebhooks' },
  { id: 'audit', href: '/settings/audit', icon: ScrollText, needs: 'listAudit' },
  { id: 'account', href: '/settings/account', icon: UserRound, needs: 'changePassword' },
] as const;
