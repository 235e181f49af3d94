import { Check, ChevronsUpDown, Keyboard, LogOut } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import { useTranslations } from 'use-intl';
import { useErrorToast } from '@/components/patterns/use-action';
import { clearPersistedState } from '@/components/patterns/use-persisted-state';
import type { OutputOf } from '@/lib/api/contract';
import { signOut } from '@/lib/apps/console/auth';
import { routes } from '@/lib/domain/console-routes';
import { type Preference, usePreferences } from './preferences';

const ITEM =
  'flex h-8 cursor-pointer items-center justify-between rounded-lg px-2 outline-none data-highlighted:bg-sunken [&_svg]:size-3.5';

export function AccountMenu({ me, onShortcuts }: { me: OutputOf<'getMe'>; onShortcuts: () => void }) {
  const t = useTranslations();
  const showError = useErrorToast();
  const { theme, language } = usePreferences();
  function leave() {
    signOut().then(() => {
      clearPersistedState();
      // Going back could otherwise restore this page from the browser's memory, as it was.
      window.addEventListener('pageshow', () => location.reload());
      location.assign(routes.signIn());
    }, showError);
  }
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="flex items-center gap-2.5 rounded-lg p-1 text-left hover:bg-ink/6 lg:p-1.5">
        <span
          aria-hidden
          className="grid size-7 shrink-0 place-items-center rounded-full bg-accent-soft text-xs font-semibold text-accent uppercase"
        >
          {[...me.name][0]}
        </span>
        <span className="min-w-0 flex-1 max-lg:sr-only">
          <span className="block truncate font-medium">{me.name}</span>
          <span className="block text-xs text-muted">{t(`roles.${me.role}.name`)}</span>
        </span>
        <ChevronsUpDown className="size-3.5 text-muted max-lg:hidden" />
      </Menu.Trigger>
      <Menu.Portal>
        <Menu.Content align="start" sideOffset={6} collisionPadding={12} className="floating w-56 p-1">
          <Choices {...theme} />
          <Choices {...language} />
          <Menu.Item className={ITEM} onSelect={onShortcuts}>
            {t('shortcuts.title')} <Keyboard className="text-muted" />
          </Menu.Item>
          <Menu.Item className={ITEM} onSelect={leave}>
            {t('shell.signOut')} <LogOut className="text-muted" />
          </Menu.Item>
        </Menu.Content>
      </Menu.Portal>
    </Menu.Root>
  );
}

function Choices({ label, options, value, onChange }: Preference) {
  return (
    <Menu.RadioGroup aria-label={label} value={value} onValueChange={onChange} className="mb-1 border-b pb-1">
      <Menu.Label className="px-2 py-1.5 text-xs text-muted">{label}</Menu.Label>
      {Object.entries(options).map(([id, text]) => (
        <Menu.RadioItem key={id} value={id} className={ITEM}>
          {text}
          {id === value && <Check className="text-accent" />}
        </Menu.RadioItem>
      ))}
    </Menu.RadioGroup>
  );
}
