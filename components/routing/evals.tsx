import { Play, Target } from 'lucide-react';
import Link from 'next/link';
import { useFormatter, useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { Figures } from '@/components/patterns/figures';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useServerText } from '@/components/patterns/server-text';
import { Time } from '@/components/patterns/time';
import { useCan, useMe } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { useApi, useApiChange } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import { ENOUGH_CASES, type Result, type Run, ratesSchema } from '@/lib/features/evals/schema';
import { Decision, Degraded } from './candidates';
import { Misses } from './misses';

export function useLatestRun() {
  return useApi(
    'listRuns',
    { limit: 1 },
    { refetchInterval: ({ state }) => state.data?.items[0]?.status === 'running' && 2000 },
  );
}

export function Evals() {
  const say = useServerText();
  const t = useTranslations('evals');
  const hasModel = useMe().data?.has_chat_model;
  const hasCases = Boolean(useApi('listCases', { limit: 1 }).data?.items.length);
  const latest = useLatestRun();
  const start = useApiChange('startRun');
  const busy = start.isPending || latest.data?.items[0]?.status === 'running';
  const buttons = useCan()('propose') && hasCases && (
    <>
      {hasModel && (
        <Button busy={busy} onClick={() => start.mutate({ scored: 'model' })}>
          {t('runModel')}
        </Button>
      )}
      <Button variant="primary" icon={Play} busy={busy} onClick={() => start.mutate({})}>
        {t('run')}
      </Button>
    </>
  );
  return (
    <div className="space-y-4">
      <ErrorNotice error={start.error} />
      <Loaded query={latest}>
        {({ items: [run] }) =>
          run ? (
            <>
              <div className="flex flex-wrap items-center gap-2">
                <p className="mr-auto text-muted">
                  {t('runBy', { name: run.started_by })} <Time at={run.started_at} />
                </p>
                {buttons}
              </div>
              {run.status === 'running' && <Notice tone="accent" title={t('running')} />}
              {run.error && (
                <Notice tone="bad" title={t('failed')}>
                  {say(run.error)}
                </Notice>
              )}
              {run.result && <Outcome result={run.result} previous={run.previous} />}
            </>
          ) : (
            <div className="card">
              <EmptyState icon={Target} title={t('empty')} text={t('emptyText')}>
                {buttons || <ButtonLink href={routes.routing('cases')}>{t('addCases')}</ButtonLink>}
              </EmptyState>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Outcome({ result, previous }: { result: Result; previous: Run['previous'] }) {
  const t = useTranslations();
  const format = useFormatter();
  const few = result.skills.filter(({ too_few }) => too_few);
  const figures = ratesSchema
    .keyof()
    .options.filter((rate) => rate !== 'params_accuracy' || result.scored === 'model')
    .map((rate) => {
      const [now, before] = [result[rate], previous?.[rate] ?? null];
      const points =
        now !== null &&
        before !== null &&
        format.number(100 * (now - before), { maximumFractionDigits: 1, signDisplay: 'exceptZero' });
      return {
        label: t(`evals.rates.${rate}`),
        value: now === null ? '–' : format.number(now, { style: 'percent', maximumFractionDigits: 1 }),
        note: points && t('evals.change', { points }),
      };
    });
  const { cases, trigger_copies: copies, skipped } = result;
  return (
    <>
      <Degraded degraded={result.degraded} />
      <Figures figures={figures} />
      <p className="text-muted">
        {t('evals.basis', { cases, copies, skipped })} {t(`routing.methods.${result.method}`)}{' '}
        {t(`evals.scored.${result.scored}`)}
      </p>
      <div className="grid items-start gap-5 @4xl:grid-cols-2">
        <Panel title={t('evals.confused')} note={t('evals.confusedNote')}>
          <ul className="space-y-1.5 empty:hidden">
            {result.confusions.map(({ expected, chosen, count }) => (
              <li key={`${expected} ${chosen}`} className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
                <Decision name={expected} /> → <Decision name={chosen} />
                <span className="ml-auto font-medium tabular-nums">{count}</span>
              </li>
            ))}
          </ul>
          {result.confusions.length === 0 && <p className="text-muted">{t('evals.noMisses')}</p>}
        </Panel>
        {few.length > 0 && (
          <Panel title={t('evals.few', { count: few.length, enough: ENOUGH_CASES })} note={t('evals.fewNote')}>
            <div className="flex max-h-64 flex-wrap gap-x-4 gap-y-1.5 overflow-y-auto">
              {few.slice(0, 300).map(({ name, cases }) => (
                <Link
                  key={name}
                  href={routes.routing('cases', { skill: name })}
                  prefetch={false}
                  className="ident link"
                >
                  {name} ({cases})
                </Link>
              ))}
            </div>
          </Panel>
        )}
      </div>
      {result.misses.length > 0 && <Misses misses={result.misses} fresh={previous?.newly_missed} />}
    </>
  );
}
