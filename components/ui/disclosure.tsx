import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { cn } from './cn';

interface DisclosureProps {
  summary: ReactNode;
  summaryClassName?: string;
  startOpen?: boolean;
  /** Rendered only while open. */
  children: ReactNode;
}

export function Disclosure({ summary, summaryClassName, startOpen = false, children }: DisclosureProps) {
  const [open, setOpen] = useState(startOpen);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className={cn('flex min-h-6 items-center gap-1.5 rounded wrap-anywhere', summaryClassName)}>
        <ChevronRight className={cn('size-3.5 shrink-0 transition-transform', open && 'rotate-90')} />
        {summary}
      </summary>
      {open && children}
    </details>
  );
}
