import { Tabs as Radix } from 'radix-ui';
import type { ReactNode } from 'react';

export const TAB_BAR = 'flex gap-5 overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]';
export const TAB =
  'border-b-2 border-transparent py-2.5 font-medium whitespace-nowrap text-muted -outline-offset-2 hover:text-ink aria-selected:border-accent aria-selected:text-ink aria-[current=page]:border-accent aria-[current=page]:text-ink';

interface TabsProps<Id extends string> {
  tabs: { id: Id; label: string; content: ReactNode }[];
  value: Id;
  onChange: (id: Id) => void;
}

export function Tabs<Id extends string>({ tabs, value, onChange }: TabsProps<Id>) {
  return (
    <Radix.Root value={value} onValueChange={(id) => onChange(id as Id)}>
      <Radix.List className={TAB_BAR}>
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
