import { ToggleGroup } from 'radix-ui';

interface SegmentedProps<Id extends string> {
  label: string;
  options: Record<Id, string>;
  value: Id;
  onChange: (id: Id) => void;
}

export function Segmented<Id extends string>({ label, options, value, onChange }: SegmentedProps<Id>) {
  return (
    <ToggleGroup.Root
      type="single"
      aria-label={label}
      value={value}
      onValueChange={(id) => id && onChange(id as Id)}
      className="inline-flex flex-wrap rounded-lg bg-sunken p-0.5"
    >
      {Object.entries<string>(options).map(([id, text]) => (
        <ToggleGroup.Item
          key={id}
          value={id}
          className="h-6 rounded-md px-2.5 text-xs font-medium whitespace-nowrap text-muted aria-checked:bg-surface aria-checked:text-ink aria-checked:ring aria-checked:ring-edge"
        >
          {text}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}
