import { Search } from 'lucide-react';
import { useRef } from 'react';
import { Input } from '@/components/ui/input';
import { Kbd } from '@/components/ui/kbd';
import { useHotkey } from './use-hotkey';

export function SearchBox({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (text: string) => void;
}) {
  const input = useRef<HTMLInputElement>(null);
  useHotkey('/', () => input.current?.select());
  return (
    <div className="relative min-w-0 grow basis-64 @3xl:max-w-sm">
      <Search className="pointer-events-none absolute top-2.25 left-2.5 size-3.5 text-muted" />
      <Input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={128}
        value={value}
        onChange={(event) => onChange(event.target.value)}
        className="peer pl-8 text-ellipsis md:placeholder-shown:pr-8"
      />
      <span className="pointer-events-none absolute top-1.5 right-1.5 hidden md:peer-placeholder-shown:flex">
        <Kbd>/</Kbd>
      </span>
    </div>
  );
}
