import { Blocks } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { EmptyState, NotFound } from '@/components/patterns/empty-state';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { routes } from '@/lib/domain/console-routes';

export function NoSkills() {
  const t = useTranslations('skills');
  if (!useCan()('sync')) return <EmptyState icon={Blocks} title={t('empty')} text={t('emptyForViewer')} />;
  return (
    <EmptyState icon={Blocks} title={t('empty')} text={t('emptyText')}>
      <code className="ident rounded-lg border bg-canvas px-3 py-1.5">npx skillops new my_skill</code>
      <ButtonLink href={routes.connect()}>{t('bringIn')}</ButtonLink>
    </EmptyState>
  );
}

export function NoSuchSkill({ name }: { name: string }) {
  const t = useTranslations();
  return (
    <NotFound
      title={t('skill.missing', { name })}
      text={t('skill.missingText')}
      back={{ href: routes.skills, label: t('nav.skills') }}
    />
  );
}
