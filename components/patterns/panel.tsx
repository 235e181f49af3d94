import { type ReactNode, useId } from 'react';
import { cn } from '@/components/ui/cn';

interface PanelProps {
  title: string;
  note?: string;
  actions?: ReactNode;
  /** The content runs to the edges, as a table does. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, note, actions, flush, children }: PanelProps) {
  const id = useId();
  return (
    <section aria-labelledby={id} className="card min-w-0 overflow-clip">
      <header className="flex min-h-11 flex-wrap items-center justify-between gap-x-4 gap-y-2 border-b px-4 py-2">
        <div className="min-w-0 flex-1 basis-24">
          <h2 id={id} className="font-semibold wrap-anywhere">
            {title}
          </h2>
          {note && <p className="text-xs text-muted">{note}</p>}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-1.5">{actions}</div>}
      </header>
      <div className={cn(!flush && 'space-y-4 p-4')}>{children}</div>
    </section>
  );
}

/** The last row of a list that runs to the edges, for a button that shows more. */
export function ListFooter({ children }: { children: ReactNode }) {
  return <div className="border-t p-2 text-center empty:hidden">{children}</div>;
}
