import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { IconButton } from '@/components/ui/button';
import { useHotkey } from './use-hotkey';

interface PeekProps {
  label: string;
  title: ReactNode;
  actions?: ReactNode;
  onClose: () => void;
  children: ReactNode;
}

/** A panel beside a list, or a drawer on a phone. It has no backdrop, and the shell makes room for it. */
export function Peek({ label, title, actions, onClose, children }: PeekProps) {
  const t = useTranslations('common');
  function close() {
    document.querySelector<HTMLElement>('tr[aria-current=true] [data-opens-row]')?.focus({ preventScroll: true });
    onClose();
  }
  useHotkey('Escape', close);
  return (
    <aside
      data-peek
      aria-label={label}
      className="fixed right-0 bottom-0 z-40 flex h-[80dvh] w-full flex-col bg-canvas shadow-float max-md:rounded-t-2xl max-md:border-t md:h-dvh md:w-(--peek-width) md:border-l xl:shadow-none"
    >
      <header className="flex h-14 shrink-0 items-center gap-1 border-b px-4">
        <h2 className="min-w-0 flex-1 font-semibold">{title}</h2>
        {actions}
        <IconButton label={t('close')} icon={X} onClick={close} />
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div tabIndex={0} className="@container overflow-y-auto overscroll-contain p-4 -outline-offset-2">
        {children}
      </div>
    </aside>
  );
}
