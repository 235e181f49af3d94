import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { useEffect } from 'react';
import { cn } from '@/components/ui/cn';
import { recoverFocus } from '@/components/ui/focus';
import { Link } from '@/components/ui/link';
import { usePageReady } from './use-page-ready';

interface PageProps {
  title: string;
  /** The list that this page belongs to. The title is then styled as a name or id, unless it is plain. */
  parent?: { href: string; label: string };
  isPlainTitle?: boolean;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

/** The first page leaves the focus at the top of the document, before the navigation. */
let isFirstPage = true;

export function Page({ title, parent, isPlainTitle, lead, actions, children }: PageProps) {
  useEffect(() => {
    if (!isFirstPage) recoverFocus();
    isFirstPage = false;
  }, []);
  // The content is hidden while its parts load, so that the layout does not jump.
  return (
    <div
      aria-busy={!usePageReady()}
      className="@container mx-auto max-w-340 space-y-5 aria-busy:*:not-[header]:opacity-0"
    >
      <title>{`${title} · SkillOps`}</title>
      <header className="flex flex-wrap items-start justify-between gap-x-6 gap-y-3">
        <div className="min-w-0 flex-1 basis-64 space-y-1">
          <div className="flex min-h-8 items-center gap-1.5 text-xl font-semibold tracking-tight">
            {parent && (
              <>
                <Link href={parent.href} className="shrink-0 rounded font-medium text-muted hover:text-ink">
                  {parent.label}
                </Link>
                <ChevronRight className="size-4 shrink-0 text-muted" />
              </>
            )}
            <h1
              tabIndex={-1}
              className={cn('outline-none', parent && !isPlainTitle && 'font-mono text-lg wrap-anywhere')}
            >
              {title}
            </h1>
          </div>
          {lead && <div className="text-muted wrap-anywhere">{lead}</div>}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-2 empty:hidden print:hidden">{actions}</div>}
      </header>
      {children}
    </div>
  );
}
