import { Dialog as Radix } from 'radix-ui';
import { type ReactNode, useRef, useState } from 'react';
import { Button } from './button';
import { cn } from './cn';
import { recoverFocus } from './focus';

interface DialogProps {
  title: string;
  description?: ReactNode;
  /** No padding and no visible title. */
  bare?: boolean;
  /** A click outside does not close the dialog. This is always so for a dialog with fields. */
  ignoreOutsideClick?: boolean;
  /** For a dialog with nothing to decide: the label of a button that closes it. */
  closeLabel?: string;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. The focus then returns to where it was. */
export function Dialog({ title, description, bare, ignoreOutsideClick, closeLabel, onClose, children }: DialogProps) {
  const [opener] = useState(() => document.activeElement as HTMLElement | null);
  const content = useRef<HTMLDivElement>(null);
  function onClickOutside() {
    if (!ignoreOutsideClick && !content.current?.querySelector('form :is(input, textarea)')) onClose();
  }
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-50 bg-scrim" onClick={onClickOutside} />
        <Radix.Content
          ref={content}
          {...(description ? {} : { 'aria-describedby': undefined })}
          onCloseAutoFocus={() => {
            opener?.focus();
            recoverFocus();
          }}
          // Radix would also close on the second half of the double click that opened it.
          onInteractOutside={(event) => event.preventDefault()}
          className={cn(
            'modal floating fixed inset-x-4 top-[14vh] mx-auto max-h-[78vh] max-w-lg overflow-y-auto',
            !bare && 'scroll-pb-16 p-5',
          )}
        >
          <Radix.Title className={bare ? 'sr-only' : 'text-base font-semibold wrap-anywhere'}>{title}</Radix.Title>
          {description && <Radix.Description className="mt-1 text-muted">{description}</Radix.Description>}
          <div className={cn(!bare && 'mt-4 space-y-4')}>{children}</div>
          {closeLabel && (
            <div className="mt-4 text-right">
              <Button variant="primary" onClick={onClose}>
                {closeLabel}
              </Button>
            </div>
          )}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
