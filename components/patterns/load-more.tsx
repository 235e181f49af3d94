import { useTranslations } from 'use-intl';
import { Button } from '@/components/ui/button';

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
    <div className="border-t p-2 text-center">
      <Button variant="ghost" busy={query.isFetchingNextPage} onClick={load}>
        {t('loadOlder')}
      </Button>
    </div>
  );
}
