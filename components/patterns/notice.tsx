import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { TONES } from '@/components/ui/badge';
import { cn } from '@/components/ui/cn';
import { useErrorText } from './use-error-text';

const ICONS = { neutral: Info, accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice({ tone, title, children }: { tone: keyof typeof ICONS; title: string; children?: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div
      data-notice
      role={tone === 'bad' ? 'alert' : 'note'}
      className={cn('flex gap-2.5 rounded-lg px-3 py-2.5', TONES[tone])}
    >
      <Icon className="mt-0.5 size-4 shrink-0" />
      <div className="min-w-0 flex-1 space-y-1.5 wrap-anywhere">
        <p className="font-medium">{title}</p>
        {children && <div className="space-y-1.5 text-ink empty:hidden">{children}</div>}
      </div>
    </div>
  );
}

export function ErrorNotice({ error }: { error: unknown }) {
  const errorText = useErrorText();
  return error ? <Notice tone="bad" title={errorText(error)} /> : null;
}
