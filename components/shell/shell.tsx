'use client';

import { Search } from 'lucide-react';
import { usePathname } from 'next/navigation';
import { type ReactNode, useState } from 'react';
import { useTranslations } from 'use-intl';
import { useApprovalCount } from '@/components/approvals/use-approvals';
import { Loaded } from '@/components/patterns/loaded';
import { useHotkey } from '@/components/patterns/use-hotkey';
import { setPersistedStateOwner } from '@/components/patterns/use-persisted-state';
import { changesUrl } from '@/components/reviews/changes-page';
import { useWaitingChanges } from '@/components/reviews/use-waiting-changes';
import { Badge } from '@/components/ui/badge';
import { Kbd } from '@/components/ui/kbd';
import { Link } from '@/components/ui/link';
import { Logo } from '@/components/ui/logo';
import { useCentreCurrent } from '@/components/ui/use-centre-current';
import { routes } from '@/lib/domain/console-routes';
import { AccountMenu } from './account-menu';
import { CommandMenu } from './command-menu';
import { MAIN_PAGES, mainPageOf } from './pages';
import { ServerStatus } from './server-status';
import { useCan, useMe } from './session';
import { MODIFIER, Shortcuts } from './shortcuts';

export function Shell({ children }: { children: ReactNode }) {
  const t = useTranslations('shell');
  const me = useMe();
  // This must run before any page reads its stored values. It does nothing while the person stays the same.
  if (me.data) setPersistedStateOwner(me.data.id);
  const [dialog, setDialog] = useState<'commands' | 'shortcuts' | null>(null);
  useHotkey('mod+k', () => setDialog('commands'));
  useHotkey('?', () => setDialog('shortcuts'));

  return (
    <div className="[--peek-width:min(40rem,max(28rem,42vw))]">
      <a href="#content" className="floating fixed top-3 left-3 px-3 py-2 not-focus:sr-only">
        {t('skip')}
      </a>
      <header className="dark print:hidden flex flex-wrap items-center gap-x-1 gap-y-2 bg-rail p-3 text-ink lg:fixed lg:inset-y-0 lg:w-54 lg:flex-col lg:flex-nowrap lg:items-stretch lg:gap-3 lg:border-r">
        <Link
          href={routes.home}
          className="mr-auto flex min-h-9 min-w-0 max-w-full flex-wrap items-center gap-2 rounded-lg px-1.5 lg:py-3"
        >
          <Logo />
          {me.data?.install && <Badge tone="warn">{me.data.install}</Badge>}
        </Link>
        <button
          type="button"
          onClick={() => setDialog('commands')}
          className="flex h-8 items-center gap-2.5 rounded-lg px-2.5 text-muted hover:text-ink lg:bg-ink/6 lg:pr-1.5"
        >
          <Search className="size-4" />
          <span className="flex-1 text-left max-lg:sr-only">{t('jump')}</span>
          <span className="flex max-lg:hidden">
            <Kbd>{MODIFIER} K</Kbd>
          </span>
        </button>
        <Navigation />
        {me.data && <AccountMenu me={me.data} onShortcuts={() => setDialog('shortcuts')} />}
      </header>
      <main
        id="content"
        className="px-4 py-5 print:m-0! print:p-0! lg:ml-54 lg:px-8 lg:py-6 xl:has-data-peek:mr-(--peek-width) xl:has-data-peek:pr-5"
      >
        {me.data && <ServerStatus />}
        <Loaded key={me.data?.id} query={{ ...me, error: me.data ? null : me.error }}>
          {() => children}
        </Loaded>
      </main>
      {dialog === 'commands' && <CommandMenu onClose={() => setDialog(null)} />}
      {dialog === 'shortcuts' && <Shortcuts onClose={() => setDialog(null)} />}
    </div>
  );
}

function Navigation() {
  const t = useTranslations('nav');
  const pathname = usePathname();
  const can = useCan();
  const changes = useWaitingChanges();
  // The page opens on the changes that its badge counts.
  const changesHref = changesUrl('open', changes.teams.length === 1 ? changes.teams[0] : undefined);
  const approvals = useApprovalCount();
  const waiting: Record<string, number | undefined> = {
    changes: changes.count,
    approvals: approvals?.pending,
  };
  const current = mainPageOf(pathname);
  const pages = MAIN_PAGES.filter(
    ({ id, needs }) => can(needs) && (id !== 'approvals' || approvals?.in_use || id === current),
  );
  // The links appear only once the person's role is known.
  const nav = useCentreCurrent(pages.find(({ id }) => id === current)?.id);
  return (
    <nav
      ref={nav}
      className="flex gap-0.5 max-lg:mask-r-from-90% max-lg:pr-8 max-lg:overflow-x-auto max-lg:order-last max-lg:w-full lg:flex-1 lg:flex-col"
    >
      {pages.map(({ id, href, icon: Icon }) => (
        <Link
          key={id}
          href={id === 'changes' ? changesHref : href}
          aria-current={id === current ? 'page' : undefined}
          className="group flex h-8.5 shrink-0 -outline-offset-2 items-center gap-2.5 rounded-lg px-2.5 font-medium text-muted hover:text-ink aria-[current]:bg-accent/12 aria-[current]:text-ink max-sm:grow max-sm:justify-center"
        >
          <Icon className="size-4 group-aria-[current]:text-accent max-sm:hidden" />
          {t(id)}
          {Boolean(waiting[id]) && (
            <Badge tone="accent" className="tabular-nums lg:ml-auto">
              {waiting[id]}
            </Badge>
          )}
        </Link>
      ))}
    </nav>
  );
}
