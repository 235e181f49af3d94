import { Play } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Skeleton } from '@/components/patterns/loaded';
import { ErrorNotice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { ScenarioReasons, ScenarioWarnings } from '@/components/scenarios/scenario-result';
import { useCan } from '@/components/shell/session';
import { Badge, type Tone } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { useApiMutation } from '@/lib/apps/console/queries';
import type { ScenarioImpact, ScenarioShift } from '@/lib/domain/scenarios/schema';

const TONES: Record<ScenarioShift['verdict'], Tone> = {
  broken: 'bad',
  skipped: 'warn',
  failing: 'warn',
  fixed: 'good',
  passing: 'neutral',
};

/** The scenarios that reach a review's skills, without and with its change. */
export function ReviewScenarios({ id, impact: { status, items } }: { id: string; impact: ScenarioImpact }) {
  const t = useTranslations('scenarios');
  const run = useApiMutation('runReviewScenarios');
  const mayRun = useCan()('propose') && items.length > 0;
  if (status === 'closed') return null;
  const count = (verdict: ScenarioShift['verdict']) => items.filter((one) => one.verdict === verdict).length;
  const isQuiet = ({ verdict, after }: ScenarioShift) => verdict === 'passing' && !after.warnings.length;
  const quiet = items.filter(isQuiet);
  const button = mayRun && (
    <Button size="small" icon={Play} busy={run.isPending} onClick={() => run.mutate({ id })}>
      {t('review.run')}
    </Button>
  );
  return (
    <Panel title={t('title')} actions={button}>
      {status === 'running' ? (
        <Skeleton />
      ) : items.length === 0 ? (
        <p className="text-muted">{t('review.none')}</p>
      ) : (
        <p className="font-medium">
          {t('review.summary', {
            count: items.length,
            broken: count('broken'),
            fixed: count('fixed'),
            skipped: count('skipped'),
          })}
        </p>
      )}
      <ErrorNotice error={run.error} />
      {items.map((shift) => !isQuiet(shift) && <Shift key={shift.id} shift={shift} />)}
      {quiet.length > 0 && (
        <Disclosure summary={t('review.passing', { count: quiet.length })}>
          <ul className="mt-1 ml-1.5 space-y-0.5 border-l pl-3.5 wrap-anywhere">
            {quiet.map(({ id, after }) => (
              <li key={id}>{after.name}</li>
            ))}
          </ul>
        </Disclosure>
      )}
    </Panel>
  );
}

function Shift({ shift: { verdict, after, removed } }: { shift: ScenarioShift }) {
  const t = useTranslations('scenarios.review');
  return (
    <div className="space-y-1.5">
      <p className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
        <Badge tone={TONES[verdict]}>{t(`verdicts.${verdict}`)}</Badge>
        {after.name}
        <span className="ident text-muted">{after.skill}</span>
      </p>
      {removed && (
        <p className="text-xs text-warn">
          {t('removedBy', { name: removed.by })} <Time at={removed.at} />
        </p>
      )}
      <ScenarioReasons result={after} />
      <ScenarioWarnings warnings={after.warnings} />
    </div>
  );
}
