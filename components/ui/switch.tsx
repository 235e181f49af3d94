import { Switch as Radix } from 'radix-ui';

export function Switch(props: Radix.SwitchProps) {
  return (
    <Radix.Root
      className="relative flex h-4.5 w-8 shrink-0 items-center rounded-full bg-edge p-0.5 transition-colors after:absolute after:-inset-2 disabled:opacity-50 data-[state=checked]:bg-accent"
      {...props}
    >
      <Radix.Thumb className="size-3.5 rounded-full bg-surface shadow-sm transition-transform data-[state=checked]:translate-x-3.5" />
    </Radix.Root>
  );
}
