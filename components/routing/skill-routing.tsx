import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Coverage } from '@/components/scenarios/coverage';
import { useCan } from '@/components/shell/session';
import { SkillLink } from '@/components/skills/skill-link';
import { OwnQueriesNotice } from '@/components/teams/own-queries-notice';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { useLatestRun } from './evals';
import { FailedCases } from './failed-cases';
import { Queries } from './queries';
import { SuggestFixLink } from './suggest-fix-link';

export function SkillRouting({ skill: { name, stage, internal } }: { skill: SkillSummary }) {
  const t = useTranslations('routing');
  const can = useCan();
  const neighbours = useApi('listNeighbours', { name });
  const failed =
    useLatestRun().data?.items[0]?.result?.misses.filter(({ expect_skill, chosen }) =>
      [expect_skill, chosen].includes(name),
    ) ?? [];
  return (
    <div className="space-y-5">
      {can('read_payloads', name) ? <Coverage skill={name} isInternal={internal} /> : <OwnQueriesNotice />}
      <Panel
        title={t('neighbours')}
        note={t('neighboursNote')}
        actions={stage === 'live' && !internal && <SuggestFixLink skill={name} />}
      >
        <Loaded query={neighbours}>
          {({ items }) =>
            items.length === 0 ? (
              <p className="text-muted">{t('noNeighbours')}</p>
            ) : (
              items.map(({ name, score, takes, same_parameters }) => (
                <div key={name} className="flex flex-wrap items-baseline gap-x-3 wrap-anywhere">
                  <span className="font-medium tabular-nums">{score.toFixed(2)}</span>
                  <SkillLink name={name} />
                  {takes.length > 0 && <span className="text-warn">{t('takes', { triggers: takes.join(' · ') })}</span>}
                  {same_parameters.length > 0 && (
                    <span className="text-warn">{t('sameParameters', { names: same_parameters.join(', ') })}</span>
                  )}
                </div>
              ))
            )
          }
        </Loaded>
      </Panel>
      {stage === 'shadow' && can('read_payloads', name) && <OwnQueriesNotice />}
      {stage === 'shadow' && <Queries shadow={name} />}
      {failed.length > 0 && <FailedCases cases={failed} />}
    </div>
  );
}
