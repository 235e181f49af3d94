import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown, ArrowUp } from 'lucide-react';
import { type MouseEvent, type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import { cn } from '@/components/ui/cn';
import { useHotkey } from './use-hotkey';

export interface Column<Row> {
  header: string;
  /** For a column of controls, whose header only a screen reader needs. */
  hideHeader?: boolean;
  /** Shown in place of the header's text. */
  control?: ReactNode;
  /** Width, alignment and the container size below which the column hides. */
  className?: string;
  sort?: { direction: 'ascending' | 'descending' | undefined; toggle: () => void };
  cell: (row: Row) => ReactNode;
}

export interface DataTableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row) => string;
  selectedKey?: string | null;
  empty: ReactNode;
}

const ROW_HEIGHT = 40;
const CELL = 'truncate px-2.5 first:pl-4 last:pr-4';

/** A click on a row activates the link or button in it that is marked `data-opens-row`. */
const openerOf = (row: Element | null | undefined) => row?.querySelector<HTMLElement>('[data-opens-row]');

function openRow(event: MouseEvent<HTMLElement>): void {
  const onControl = (event.target as Element).closest('a, button, select, td:has(input)');
  if (!onControl && getSelection()?.isCollapsed) openerOf(event.currentTarget)?.click();
}

/** Moves the focus by one row, in the table that has the focus or else in `first`. An open side panel shows that row. */
function moveFocus(first: HTMLElement | null, direction: 'nextElementSibling' | 'previousElementSibling'): void {
  const body = document.activeElement?.closest('tbody') ?? first;
  const selected = body?.querySelector('tr[aria-current=true]');
  const current = selected ?? body?.querySelector('tr:focus-within');
  const opener = openerOf(current ? current[direction] : body);
  opener?.focus();
  if (selected) opener?.click();
}

/** Only the rows near the viewport are rendered, so thousands of rows stay fast. */
export function DataTable<Row>({ label, columns, rows, rowKey, selectedKey, empty }: DataTableProps<Row>) {
  const body = useRef<HTMLTableSectionElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => setTop(Math.round((body.current?.getBoundingClientRect().top ?? 0) + window.scrollY)));
  const virtualizer = useWindowVirtualizer({
    count: rows.length,
    estimateSize: () => ROW_HEIGHT,
    overscan: 20,
    scrollMargin: top,
    useFlushSync: false,
  });
  useHotkey('j', () => moveFocus(body.current, 'nextElementSibling'));
  useHotkey('k', () => moveFocus(body.current, 'previousElementSibling'));
  if (rows.length === 0) return empty;

  const drawn = virtualizer.getVirtualItems();
  const first = drawn[0]?.index ?? 0;
  return (
    <div className="@container">
      <table aria-label={label} aria-rowcount={rows.length + 1} className="w-full table-fixed">
        <thead>
          <tr className="h-9 text-xs text-muted">
            {columns.map((column) => (
              <Header key={column.header} {...column} />
            ))}
          </tr>
        </thead>
        <tbody ref={body}>
          <SpacerRow rows={first} />
          {rows.slice(first, first + drawn.length).map((row, offset) => (
            <tr
              key={rowKey(row)}
              aria-rowindex={first + offset + 2}
              aria-current={rowKey(row) === selectedKey}
              onClick={openRow}
              style={{ height: ROW_HEIGHT }}
              className="border-t hover:bg-canvas has-data-opens-row:cursor-pointer aria-[current=true]:bg-accent-soft"
            >
              {columns.map(({ header, className, cell }) => (
                <td key={header} className={cn(CELL, 'tabular-nums', className)}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
          <SpacerRow rows={rows.length - first - drawn.length} />
        </tbody>
      </table>
    </div>
  );
}

function Header({ header, hideHeader, control, className, sort }: Omit<Column<never>, 'cell'>) {
  const Arrow = sort?.direction === 'ascending' ? ArrowUp : ArrowDown;
  return (
    <th scope="col" aria-sort={sort?.direction} className={cn(CELL, 'text-left font-medium', className)}>
      {sort ? (
        <button
          type="button"
          onClick={sort.toggle}
          className="inline-flex h-6 items-center gap-1 rounded hover:text-ink"
        >
          {header}
          {sort.direction && <Arrow className="size-3" />}
        </button>
      ) : (
        (control ?? <span className={cn(hideHeader && 'sr-only')}>{header}</span>)
      )}
    </th>
  );
}

function SpacerRow({ rows }: { rows: number }) {
  return rows > 0 && <tr style={{ height: rows * ROW_HEIGHT }} />;
}
