import { BadgeCheck } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Badge } from '@/components/ui/badge';

export function ProvenBadge({ className }: { className?: string }) {
  const t = useTranslations('rollout');
  return (
    <Badge tone="good" icon={BadgeCheck} className={className}>
      {t('proven')}
    </Badge>
  );
}
