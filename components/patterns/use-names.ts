import { useLocale } from 'use-intl';
import { type NameGroup, nameOf } from '@/lib/util/names';

/** Names an identifier of the API, such as an error code or a field, in the person's language. */
export function useNames(group: NameGroup): (id: string) => string {
  const locale = useLocale();
  return (id) => nameOf(group, id, locale);
}
