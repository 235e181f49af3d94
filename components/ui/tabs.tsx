import { useQueryState } from 'nuqs';
import { Tabs as Radix } from 'radix-ui';
import type { ReactNode } from 'react';
import { useCentreCurrent } from './use-centre-current';

export const TAB_BAR = 'flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]';
export const TAB =
  'border-b-2 border-transparent py-2.5 font-medium whitespace-nowrap text-muted -outline-offset-2 hover:text-ink aria-selected:border-accent aria-selected:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink';

interface TabsProps {
  /** The first tab is open unless the URL names another. */
  tabs: { id: string; label: string; content: ReactNode }[];
  param?: string;
}

export function Tabs({ tabs, param = 'tab' }: TabsProps) {
  const first = tabs[0]?.id ?? '';
  const [requested, setRequested] = useQueryState(param, { defaultValue: first });
  const current = tabs.some(({ id }) => id === requested) ? requested : first;
  const bar = useCentreCurrent<HTMLDivElement>(current);
  return (
    <Radix.Root value={current} onValueChange={setRequested}>
      <Radix.List ref={bar} className={TAB_BAR}>
        {tabs.map(({ id, label }) => (
          <Radix.Trigger key={id} value={id} className={TAB}>
            {label}
          </Radix.Trigger>
        ))}
      </Radix.List>
      {tabs.map(({ id, content }) => (
        <Radix.Content key={id} value={id} className="mt-5 rounded-xl">
          {content}
        </Radix.Content>
      ))}
    </Radix.Root>
  );
}
