import { type ReactNode, useState } from 'react';
import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';
import type { Column } from './data-table';

export interface RowSelection<Row> {
  column: Column<Row>;
  /** The ticked rows, except those that a filter hides. */
  chosen: Row[];
  /** How many ticked rows are hidden, and so left out. */
  hidden: number;
  clear(): void;
}

/** A column of checkboxes. `nameOf` must give each row a unique name. */
export function useSelection<Row>(
  listed: Row[],
  nameOf: (row: Row) => string,
  isSelectable: (row: Row) => boolean,
): RowSelection<Row> {
  const rows = listed.filter(isSelectable);
  const t = useTranslations('bulk');
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const chosen = rows.filter((row) => ticked.has(nameOf(row)));
  const shown = new Set(chosen.map(nameOf));
  const hidden = [...ticked].filter((name) => !shown.has(name));
  const isAll = chosen.length === rows.length && (rows.length > 0 || !listed.length);

  const box = (label: string, checked: boolean, next: () => string[]) => (
    <input
      type="checkbox"
      aria-label={label}
      className="block size-4 accent-accent"
      checked={checked}
      onChange={() => setTicked(new Set(next()))}
    />
  );
  const column: Column<Row> = {
    header: t('all'),
    control: box(t('all'), isAll, () => (isAll ? hidden : [...hidden, ...rows.map(nameOf)])),
    className: 'w-9 pr-0! text-clip @max-xl:hidden',
    cell(row) {
      if (!isSelectable(row)) return null;
      const name = nameOf(row);
      return box(t('one', { name }), ticked.has(name), () =>
        ticked.has(name) ? [...ticked].filter((other) => other !== name) : [...ticked, name],
      );
    },
  };
  return { column, chosen, hidden: hidden.length, clear: () => setTicked(new Set()) };
}

/** Floats over the page while rows are selected. Its children are the bulk actions. */
export function SelectionBar<Row>({ chosen, hidden, clear, children }: RowSelection<Row> & { children: ReactNode }) {
  const t = useTranslations('bulk');
  if (!chosen.length && !hidden) return null;
  return (
    <div
      role="toolbar"
      aria-label={t('title')}
      className="floating fixed inset-x-4 bottom-6 mx-auto flex w-fit flex-wrap items-center gap-2 py-2 pr-2 pl-4"
    >
      <span className="mr-2 font-medium">{t('chosen', { count: chosen.length })}</span>
      {hidden > 0 && (
        <span role="status" className="mr-2 text-warn">
          {t('hidden', { count: hidden })}
        </span>
      )}
      {chosen.length > 0 && children}
      <Button variant="ghost" onClick={clear}>
        {t('clear')}
      </Button>
    </div>
  );
}
