import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { ENOUGH_CASES } from '@/lib/domain/evals/schema';
import { ENOUGH_EDGE_CASES } from '@/lib/domain/scenarios/schema';

/**
 * Whether a skill has enough cases and enough edge scenarios. A case that copies a trigger does not count.
 * An internal skill needs no cases, because no query is routed to it.
 */
export function Coverage({ skill, isInternal }: { skill: string; isInternal?: boolean }) {
  const t = useTranslations('scenarios.coverage');
  const cases = useApi('listCases', { skill, limit: 5000 }).data?.items.filter(({ is_trigger }) => !is_trigger);
  const edges = useApi('listScenarios', { skill }).data?.items.filter(({ scenario }) => scenario.edge);
  if (!cases || !edges) return null;
  const goals = [
    { tab: 'cases', count: cases.length, enough: ENOUGH_CASES },
    { tab: 'scenarios', count: edges.length, enough: ENOUGH_EDGE_CASES },
  ] as const;
  return (
    <Panel title={t('title')}>
      {goals
        .filter(({ tab }) => !isInternal || tab !== 'cases')
        .map(({ tab, count, enough }) => (
          <div key={tab} className="flex flex-wrap items-center justify-between gap-2">
            <p>
              <span className="font-medium">{t(tab, { count, enough })}</span>{' '}
              <span className={count < enough ? 'text-warn' : 'text-muted'}>
                {count < enough ? t(`${tab}Missing`, { missing: enough - count }) : t('enough')}
              </span>
            </p>
            <ButtonLink size="small" href={routes.routing(tab, { skill })}>
              {t(`${tab}Open`)}
            </ButtonLink>
          </div>
        ))}
    </Panel>
  );
}
