import type { ComponentProps, ReactNode, SubmitEvent } from 'react';
import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';
import { Field } from '@/components/ui/field';
import { Input } from '@/components/ui/input';
import { ErrorNotice } from './notice';

interface FormProps {
  /** Gets a reader of the named controls. */
  onSubmit: (read: (name: string) => string) => void;
  change?: { isPending: boolean; error: unknown };
  submit: string;
  submitProps?: ComponentProps<typeof Button>;
  onCancel?: () => void;
  children?: ReactNode;
}

/** Fields that keep their own values, then the reason for a refusal, then the buttons. */
export function Form({ onSubmit, change, submit, submitProps, onCancel, children }: FormProps) {
  const t = useTranslations('common');
  function read(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    onSubmit((name) => String(data.get(name) ?? ''));
  }
  return (
    <form onSubmit={read} className="space-y-4">
      {children}
      <ErrorNotice error={change?.error} />
      <div className="flex justify-end gap-2 pt-1">
        {onCancel && <Button onClick={onCancel}>{t('cancel')}</Button>}
        <Button type="submit" variant="primary" busy={change?.isPending} {...submitProps}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

export function TextField({ label, hint, ...props }: ComponentProps<'input'> & { label: string; hint?: string }) {
  return (
    <Field label={label} hint={hint}>
      {(control) => <Input {...control} {...props} />}
    </Field>
  );
}
