import type { ComponentProps, ReactNode } from 'react';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import type { OperationId, OutputOf, RequestOf } from '@/lib/api/contract';
import { useApiMutation } from '@/lib/apps/console/queries';
import { Form } from './form';
import { type PersistedForm, usePersistedForm } from './use-persisted-form';

interface FormButtonProps<Id extends OperationId, Values extends object> {
  operation: Id;
  /** Keeps apart what is typed for different things, such as two teams. */
  about?: string;
  button?: ComponentProps<typeof Button>;
  /** Of the button and the dialog, and by default of the button that sends the form. */
  title: string;
  description?: string;
  submit?: string;
  initial: Values;
  toInput(values: Values): RequestOf<Id>;
  onDone?(output: OutputOf<Id>): void;
  children(form: PersistedForm<Values>): ReactNode;
}

/** A button that opens a form for one operation. What is typed survives a reload. */
export function FormButton<Id extends OperationId, Values extends object>(props: FormButtonProps<Id, Values>) {
  const { operation, about, button, title, description, submit = title, initial, toInput, onDone, children } = props;
  const form = usePersistedForm(`${operation} ${about ?? ''}`, initial);
  const mutation = useApiMutation(operation);
  function close() {
    form.close();
    mutation.reset();
  }
  // Unlike a callback of `mutate`, this also runs after the person has left the page. The form shows any error.
  const send = () =>
    mutation
      .mutateAsync(toInput(form.values))
      .then(onDone)
      .then(close, () => {});
  return (
    <>
      <Button {...button} onClick={() => form.set({})}>
        {title}
      </Button>
      {form.isOpen && (
        <Dialog title={title} description={description} onClose={close}>
          <Form onSubmit={send} onCancel={close} mutation={mutation} submit={submit}>
            {children(form)}
          </Form>
        </Dialog>
      )}
    </>
  );
}
