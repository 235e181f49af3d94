import { type ComponentProps, type ComponentType, type ReactNode, type SubmitEvent, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';
import { Field, FieldErrors } from '@/components/ui/field';
import { Input, Select, Textarea } from '@/components/ui/input';
import { ErrorNotice } from './notice';
import { useFormErrors } from './use-form-errors';

interface FormProps {
  /** `read` returns the value of the control with that name. */
  onSubmit: (read: (name: string) => string) => void;
  mutation?: { isPending: boolean; error: unknown };
  submit: string;
  submitProps?: ComponentProps<typeof Button>;
  onCancel?: () => void;
  children?: ReactNode;
}

/** Fields, then the buttons. An error from the server is shown at the field whose `name` it mentions. */
export function Form({ onSubmit, mutation, submit, submitProps, onCancel, children }: FormProps) {
  const t = useTranslations('common');
  const form = useRef<HTMLFormElement>(null);
  const errors = useFormErrors(form, mutation?.error);
  function send(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (mutation?.isPending || !errors.check()) return;
    const data = new FormData(event.currentTarget);
    onSubmit((name) => String(data.get(name) ?? ''));
  }
  return (
    <form ref={form} noValidate onSubmit={send} onChange={({ target }) => errors.clearAt(target)} className="space-y-4">
      <FieldErrors value={errors.atFields}>{children}</FieldErrors>
      <ErrorNotice error={errors.atNoField} />
      <div className="form-buttons">
        {onCancel && <Button onClick={onCancel}>{t('cancel')}</Button>}
        <Button type="submit" variant="primary" busy={mutation?.isPending} {...submitProps}>
          {submit}
        </Button>
      </div>
    </form>
  );
}

function withLabel<Props>(Control: ComponentType<Props>) {
  return ({ label, hint, error, ...props }: Props & { label: string; hint?: string; error?: string }) => (
    <Field label={label} hint={hint} error={error}>
      {(control) => <Control {...control} {...(props as Props)} />}
    </Field>
  );
}

export const TextField = withLabel(Input);
export const TextareaField = withLabel(Textarea);
export const SelectField = withLabel(Select);

interface FileFieldProps {
  label: string;
  hint?: string;
  accept?: string;
  onChoose: (file: File | undefined) => void;
}

export function FileField({ onChoose, ...field }: FileFieldProps) {
  return (
    <TextField
      {...field}
      type="file"
      className="py-1 file:mr-3 file:font-medium file:text-accent"
      onChange={({ target }) => onChoose(target.files?.[0])}
    />
  );
}
