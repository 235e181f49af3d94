import { WandSparkles } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { routes } from '@/lib/domain/console-routes';

interface SuggestFixLinkProps {
  skill: string;
  against?: string | null;
  size?: 'small' | 'normal';
}

export function SuggestFixLink({ skill, against, size = 'small' }: SuggestFixLinkProps) {
  const t = useTranslations('learning');
  if (!useCan()('suggestFix', skill)) return null;
  return (
    <ButtonLink size={size} icon={WandSparkles} href={routes.suggestFix(skill, against)}>
      {t('suggest')}
    </ButtonLink>
  );
}
