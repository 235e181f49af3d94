import { type Action, toast } from 'sonner';
import { useTranslations } from 'use-intl';
import type { OperationId, OutputOf, RequestOf } from '@/lib/api/contract';
import { useApiMutation } from '@/lib/apps/console/queries';
import { useErrorText } from './use-error-text';

/** What the toast shows on success: its text, an Undo button and a second button. */
type OnSuccess<Result> = [text: string | ((result: Result) => string), undo?: () => void, next?: Action];

/** Shows one toast that follows a change: pending, then done or failed. */
export function useProgressToast() {
  const t = useTranslations('common');
  const errorText = useErrorText();
  return <Result>(change: Promise<Result>, ...[done, undo, next]: OnSuccess<Result>): void => {
    const id = toast.loading(t('working'));
    const undoable = undo && { duration: 10_000, action: { label: t('undo'), onClick: undo } };
    change.then(
      (result) => {
        const text = typeof done === 'string' ? done : done(result);
        // A repeated click gets the first click's answer, and two toasts would suggest two changes.
        for (const shown of toast.getToasts()) if ('title' in shown && shown.title === text) toast.dismiss(shown.id);
        toast.success(text, { id, ...undoable, cancel: next });
      },
      (error) => toast.error(errorText(error), { id }),
    );
  };
}

/** `useApiMutation`, plus `run`, which sends the change and shows its progress in a toast. */
export function useAction<Id extends OperationId>(id: Id) {
  const change = useApiMutation(id);
  const showProgress = useProgressToast();
  const run = (input: RequestOf<Id>, ...onSuccess: OnSuccess<OutputOf<Id>>) =>
    showProgress(change.mutateAsync(input), ...onSuccess);
  return { ...change, run };
}

/** Shows a failure in a toast, for a request whose success needs no message. */
export function useErrorToast(): (error: unknown) => void {
  const errorText = useErrorText();
  return (error) => toast.error(errorText(error));
}
