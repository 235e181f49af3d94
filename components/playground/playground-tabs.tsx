import { useTranslations } from 'use-intl';
import { PageTabs } from '@/components/patterns/page-tabs';
import { routes } from '@/lib/domain/console-routes';

export function PlaygroundTabs({ current }: { current: 'skill' | 'agent' }) {
  const t = useTranslations('nav');
  const tabs = [
    { id: 'skill', href: routes.playground(), label: t('oneSkill') },
    { id: 'agent', href: '/agent', label: t('agent') },
  ];
  return <PageTabs label={t('playground')} tabs={tabs} current={current} />;
}
