import { toast } from 'sonner';
import { type Messages, useTranslations } from 'use-intl';
import { ApiError } from '@/lib/client/api';
import { useServerText } from './server-text';

/** Says why a request failed, in the person's language. Vague codes quote the server's own detail. */
export function useErrorText(): (error: unknown) => string {
  const t = useTranslations('refusals');
  const say = useServerText();
  return (error) => {
    const code = (error instanceof ApiError ? error.code : 'unexpected') as keyof Messages['refusals'];
    return t(t.has(code) ? code : 'unexpected', { detail: error instanceof Error ? say(error.message) : '' });
  };
}

/** Reports a change as pending, then done or failed, in one toast. */
export function useReport() {
  const t = useTranslations('common');
  const errorText = useErrorText();
  return <Result>(change: Promise<Result>, done: (result: Result) => string, undo?: () => void): void => {
    const id = toast.loading(t('working'));
    const undoable = undo && { duration: 10_000, action: { label: t('undo'), onClick: undo } };
    change.then(
      (result) => toast.success(done(result), { id, ...undoable }),
      (error) => toast.error(errorText(error), { id }),
    );
  };
}
