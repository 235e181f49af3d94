import { type ReactNode, useState } from 'react';
import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';

/** More rows than this at once would freeze the page. */
const MAX_ADDED = 500;

/**
 * The first items of a list, and a button that shows more. At the end of the list the same button folds it again,
 * so it keeps the focus. There is no button for a list that is short already.
 */
export function useShortList<Item>(items: Item[], first: number): [shown: Item[], button: ReactNode] {
  const t = useTranslations('common');
  const [limit, setLimit] = useState(first);
  const added = Math.min(items.length - limit, MAX_ADDED);
  const button = items.length > first && (
    <Button variant="ghost" size="small" onClick={() => setLimit(added > 0 ? limit + added : first)}>
      {added > 0 ? t('showMore', { count: added }) : t('showFewer')}
    </Button>
  );
  return [items.slice(0, limit), button];
}
