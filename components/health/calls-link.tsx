import type { ComponentProps } from 'react';
import { cn } from '@/components/ui/cn';
import { Link } from '@/components/ui/link';

/** A number that opens the calls behind it. It keeps the number's colour, since a page holds many. */
export function CallsLink({ className, ...link }: ComponentProps<typeof Link>) {
  return (
    <Link
      {...link}
      className={cn(
        'rounded-xs underline decoration-edge decoration-dotted decoration-1 underline-offset-4 hover:text-accent hover:decoration-accent hover:decoration-solid print:no-underline',
        className,
      )}
    />
  );
}
