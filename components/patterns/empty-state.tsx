import { type LucideIcon, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { TONES, type Tone } from '@/components/ui/badge';
import { Button, ButtonLink } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';

interface EmptyStateProps {
  icon: LucideIcon;
  tone?: Tone;
  title: string;
  text?: ReactNode;
  /** The next action. */
  children?: ReactNode;
}

export function EmptyState({ icon: Icon, tone = 'accent', title, text, children }: EmptyStateProps) {
  return (
    <div className="mx-auto flex max-w-lg flex-col items-center px-6 py-12 text-center">
      <span className={cn('mb-3 grid size-10 place-items-center rounded-xl', TONES[tone])}>
        <Icon className="size-4.5" />
      </span>
      <p className="text-[0.9375rem] font-semibold wrap-anywhere">{title}</p>
      {text && <p className="mt-1 text-pretty text-muted wrap-anywhere">{text}</p>}
      {children && <div className="mt-4 flex flex-wrap justify-center gap-2">{children}</div>}
    </div>
  );
}

export function NoMatches({ onClear, children }: { onClear: () => void; children?: ReactNode }) {
  const t = useTranslations('common');
  return (
    <EmptyState icon={SearchX} tone="neutral" title={t('noMatches')} text={t('noMatchesText')}>
      <Button onClick={onClear}>{t('clearFilters')}</Button>
      {children}
    </EmptyState>
  );
}

/** For an address that names something which does not exist. `back` is the list in which to look for it. */
export function NotFound({
  title,
  text,
  back,
}: {
  title: string;
  text?: string;
  back: { href: string; label: string };
}) {
  return (
    <EmptyState icon={SearchX} tone="neutral" title={title} text={text}>
      <ButtonLink href={back.href}>{back.label}</ButtonLink>
    </EmptyState>
  );
}
