import { parseAsString, parseAsStringLiteral, useQueryStates } from 'nuqs';
import { type ReactNode, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { Figures } from '@/components/patterns/figures';
import { Panel } from '@/components/patterns/panel';
import { SkillOrNone } from '@/components/skills/skill-link';
import { Button } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import { countsAgainst, RATE_NAMES, type Rate } from '@/lib/domain/evals/rates';
import { ENOUGH_CASES, type EvalResult, type EvalRun, type FailedCase } from '@/lib/domain/evals/schema';
import { formatRate } from '@/lib/domain/metrics/counting';
import { DegradedNotice } from './candidates';
import { CaseChanges, useRateChange } from './comparison';
import { FailedCases } from './failed-cases';

/** Which failed cases are listed: those that count against one rate, or those of one pair of skills. */
const parsers = { against: parseAsStringLiteral(RATE_NAMES), pair: parseAsString };
const pairOf = (expected: string | null, chosen: string | null): string => JSON.stringify([expected, chosen]);

export function RunResult({ result, previous, partly_right }: EvalRun & { result: EvalResult }) {
  const t = useTranslations();
  const changeOf = useRateChange(previous?.comparison);
  const [{ against, pair }, setFilter] = useQueryStates(parsers);
  const list = useRef<HTMLDivElement>(null);
  const opener = (filter: { against?: Rate; pair?: string }, number: ReactNode) => (
    <button
      type="button"
      title={t('evals.showFailed')}
      className="link min-w-6 text-inherit"
      onClick={() => setFilter({ against: null, pair: null, ...filter }).then(() => list.current?.scrollIntoView())}
    >
      {number}
    </button>
  );
  const figures = RATE_NAMES.filter((rate) => rate !== 'params_accuracy' || result.scored === 'model').map((rate) => {
    const value = result[rate];
    return {
      label: t(`evals.rates.${rate}`),
      value: value === null ? '–' : opener({ against: rate }, formatRate(value)),
      note: changeOf(rate),
    };
  });
  const failed: FailedCase[] = against
    ? [...result.misses, ...partly_right].filter((one) => countsAgainst(against, one))
    : result.misses.filter(({ expect_skill, chosen }) => !pair || pair === pairOf(expect_skill, chosen));
  const isFiltered = Boolean(against ?? pair);
  const count = failed.length;
  const { cases, trigger_copies: copies, skipped } = result;
  return (
    <>
      <DegradedNotice degraded={result.degraded} />
      <Figures figures={figures} />
      {previous && <CaseChanges comparison={previous.comparison} />}
      <p className="text-muted">
        {t('evals.basis', { cases, copies, skipped })} {t(`routing.methods.${result.method}`)}{' '}
        {t(`evals.scored.${result.scored}`)}
      </p>
      <div className="grid items-start gap-5 @4xl:grid-cols-2">
        <Panel title={t('evals.confused')} note={t('evals.confusedNote')}>
          <ul className="space-y-1.5 empty:hidden">
            {result.confusions.map(({ expected, chosen, count }) => (
              <li key={pairOf(expected, chosen)} className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
                <SkillOrNone name={expected} /> → <SkillOrNone name={chosen} />
                <span className="ml-auto font-medium tabular-nums">
                  {opener({ pair: pairOf(expected, chosen) }, count)}
                </span>
              </li>
            ))}
          </ul>
          {result.confusions.length === 0 && <p className="text-muted">{t('evals.noneFailed')}</p>}
        </Panel>
        <FewCases skills={result.skills.filter(({ too_few }) => too_few)} />
      </div>
      <div ref={list} className="scroll-mt-4">
        {(isFiltered || count > 0) && (
          <FailedCases
            cases={failed}
            fresh={previous?.newly_missed}
            note={
              against
                ? t('evals.against', { count, rate: t(`evals.rates.${against}`) })
                : pair
                  ? t('evals.ofPair', { count })
                  : undefined
            }
            actions={
              isFiltered && (
                <Button size="small" onClick={() => setFilter(null)}>
                  {t('evals.allFailed')}
                </Button>
              )
            }
          />
        )}
      </div>
    </>
  );
}

function FewCases({ skills }: Pick<EvalResult, 'skills'>) {
  const t = useTranslations('evals');
  if (!skills.length) return null;
  return (
    <Panel title={t('few', { count: skills.length, enough: ENOUGH_CASES })} note={t('fewNote')}>
      <div className="flex max-h-64 flex-wrap gap-x-4 gap-y-1.5 overflow-y-auto">
        {skills.slice(0, 300).map(({ name, cases }) => (
          <Link key={name} href={routes.routing('cases', { skill: name })} className="ident link">
            {name} ({cases})
          </Link>
        ))}
      </div>
    </Panel>
  );
}
