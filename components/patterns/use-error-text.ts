import { type Messages, useTranslations } from 'use-intl';
import { ApiError } from '@/lib/apps/console/api';
import { namedPath } from './field-paths';
import { useNames } from './use-names';
import { useServerText } from './use-server-text';

/** Says why a request failed, in the person's language. The text of a general code quotes the server's detail. */
export function useErrorText(): (error: unknown) => string {
  const t = useTranslations('refusals');
  const [serverText, fieldName] = [useServerText(), useNames('fields')];
  return (error) => {
    if (error instanceof ApiError && error.errors.length) {
      const faults = error.errors.map(({ path, message }) =>
        [namedPath(path, fieldName), serverText(message)].filter(Boolean).join(': '),
      );
      return t('invalid_request', { detail: faults.join('; ') });
    }
    // Several forms read a value as YAML before they send it.
    if (error instanceof Error && error.name === 'YAMLParseError')
      return t('unreadable_value', { line: Object(error).linePos?.[0].line ?? 1 });
    const code = (error instanceof ApiError ? error.code : 'unexpected') as keyof Messages['refusals'];
    return t(t.has(code) ? code : 'unexpected', { detail: error instanceof Error ? serverText(error.message) : '' });
  };
}
