import { WandSparkles } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { routes } from '@/lib/domain/console-routes';

export function SuggestFixLink({ skill, against }: { skill: string; against?: string | null }) {
  const t = useTranslations('learning');
  if (!useCan()('suggestFix', skill)) return null;
  return (
    <ButtonLink size="small" icon={WandSparkles} href={routes.suggestFix(skill, against)} prefetch={false}>
      {t('suggest')}
    </ButtonLink>
  );
}
