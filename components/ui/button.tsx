import { cva, type VariantProps } from 'class-variance-authority';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';
import { cn } from './cn';
import { Link } from './link';

const buttonVariants = cva(
  'inline-flex shrink-0 items-center justify-center gap-1.5 rounded-lg font-medium whitespace-nowrap disabled:opacity-50 aria-busy:cursor-progress [&_svg]:size-3.5 [&_svg]:shrink-0',
  {
    variants: {
      variant: {
        primary: 'bg-accent text-on-accent shadow-card hover:brightness-110',
        danger: 'bg-bad text-on-accent shadow-card hover:brightness-110',
        outline: 'border border-edge bg-surface text-ink shadow-card hover:bg-sunken',
        ghost: 'text-muted hover:bg-ink/6 hover:text-ink',
      },
      size: { normal: 'h-8 px-3', small: 'h-7 px-2 text-xs', large: 'h-10 px-4', icon: 'size-7' },
    },
    defaultVariants: { variant: 'outline', size: 'normal' },
  },
);

type ButtonStyleProps = VariantProps<typeof buttonVariants> & { icon?: LucideIcon };

/** A `busy` button ignores clicks but, unlike a disabled one, keeps the focus. */
export function Button({
  variant,
  size,
  icon: Icon,
  busy,
  className,
  children,
  onClick,
  ...props
}: ComponentProps<'button'> & ButtonStyleProps & { busy?: boolean }) {
  return (
    <button
      type="button"
      aria-busy={busy}
      className={cn(buttonVariants({ variant, size }), className)}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...props}
    >
      {busy ? <LoaderCircle className="animate-spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...props }: ComponentProps<typeof Button> & { label: string }) {
  return <Button variant="ghost" size="icon" aria-label={label} title={label} {...props} />;
}

export function ButtonLink({
  variant,
  size,
  icon: Icon,
  className,
  children,
  ...props
}: ComponentProps<typeof Link> & ButtonStyleProps) {
  return (
    <Link className={cn(buttonVariants({ variant, size }), className)} {...props}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
