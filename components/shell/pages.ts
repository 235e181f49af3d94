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
  Plug,
  ScrollText,
  Settings,
  Signpost,
  Split,
  UserRound,
  Users,
} from 'lucide-react';

/** Each `id` is a key of the `nav` messages. */
export const MAIN_PAGES = [
  { id: 'overview', href: '/', icon: LayoutDashboard },
  { id: 'skills', href: '/skills', icon: Blocks },
  { id: 'reviews', href: '/reviews', icon: GitPullRequest },
  { id: 'rollouts', href: '/rollouts', icon: Split },
  { id: 'routing', href: '/routing', icon: Signpost },
  { id: 'playground', href: '/playground', icon: FlaskConical },
  { id: 'agent', href: '/agent', icon: Bot },
  { id: 'traces', href: '/traces', icon: Activity },
  { id: 'reports', href: '/reports/last', icon: CalendarCheck },
  { id: 'connect', href: '/connect', icon: Plug },
  { id: 'settings', href: '/settings', icon: Settings },
] as const;

export const SETTINGS_PAGES = [
  { id: 'people', href: '/settings/people', icon: Users, needs: 'administer' },
  { id: 'keys', href: '/settings/keys', icon: KeyRound, needs: 'administer' },
  { id: 'alerts', href: '/settings/alerts', icon: Bell, needs: 'operate' },
  { id: 'audit', href: '/settings/audit', icon: ScrollText, needs: 'operate' },
  { id: 'account', href: '/settings/account', icon: UserRound, needs: 'read' },
] as const;
