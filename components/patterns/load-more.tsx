import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';
import { ListFooter } from './panel';

interface LoadMoreProps {
  query: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => unknown };
  onLoad?: () => void;
}

export function LoadMore({ query, onLoad }: LoadMoreProps) {
  const t = useTranslations('common');
  if (!query.hasNextPage) return null;
  function load() {
    onLoad?.();
    query.fetchNextPage();
  }
  return (
    <ListFooter>
      <Button variant="ghost" busy={query.isFetchingNextPage} onClick={load}>
        {t('loadOlder')}
      </Button>
    </ListFooter>
  );
}
