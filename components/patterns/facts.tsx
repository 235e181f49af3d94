import type { ReactNode } from 'react';
import { cn } from '@/components/ui/cn';

/** Labelled values. Empty values are left out. */
export function Facts({ facts, className }: { facts: [label: string, value: ReactNode][]; className?: string }) {
  return (
    <dl className={cn('grid gap-x-6 gap-y-3.5', className)}>
      {facts
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label} className="min-w-0">
            <dt className="mb-0.5 text-xs text-muted">{label}</dt>
            <dd className="wrap-anywhere">{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A bulleted list, or null for none, which `Facts` then leaves out. */
export function bullets(texts: string[]): ReactNode {
  if (texts.length === 0) return null;
  return (
    <ul className="list-disc space-y-0.5 pl-4 wrap-anywhere marker:text-muted">
      {[...new Set(texts)].map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}

/** The names that a confirmation is about. A long list scrolls. */
export function NameList({ names }: { names: string[] }) {
  return (
    <div className="ident max-h-48 overflow-y-auto rounded-lg border bg-canvas p-3 empty:hidden">{bullets(names)}</div>
  );
}
