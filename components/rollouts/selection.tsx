import { useFormatter, useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { formatRate } from '@/lib/domain/metrics/counting';
import { PROVEN_AT } from '@/lib/domain/rollout/evidence';
import type { Arm } from '@/lib/domain/rollout/tally';
import { ArmsTable } from './arms-table';

/** Which message to show: that the candidate is proven better, or why it is not. */
function standingOf({ proven_better, control, status, selection, percent, evidence_of_gain }: Rollout) {
  if (proven_better) return 'proven';
  if (control === null) return 'noControl';
  if (status !== 'running') return evidence_of_gain >= PROVEN_AT ? 'withdrawn' : 'ended';
  if (percent === 0) return 'noSubjects';
  return selection.stable.wrong + selection.candidate.wrong ? 'collecting' : 'noFeedback';
}

/** How well agents select the skill in each arm, and whether the candidate is proven better. */
export function SelectionPanel({ rollout }: { rollout: Rollout }) {
  const t = useTranslations('rollout.selection');
  const format = useFormatter();
  const { selection, reroutes, evidence_of_gain } = rollout;
  const hasMisses = selection.stable.wrong + selection.candidate.wrong > 0;
  if (!reroutes && !hasMisses) return null;
  const standing = standingOf(rollout);
  const missRate = (arm: Arm): string => {
    const { right, wrong } = selection[arm];
    return formatRate(hasMisses && right + wrong ? wrong / (right + wrong) : null);
  };
  // Each miss multiplies the evidence, so the bar has a logarithmic scale.
  const progress = Math.min(1, Math.log(Math.max(1, evidence_of_gain)) / Math.log(PROVEN_AT));

  return (
    <Panel title={t('title')} note={t('note')} flush>
      <ArmsTable
        label={t('title')}
        rollout={rollout}
        rows={[
          [t('right'), (arm) => format.number(selection[arm].right)],
          [t('wrong'), (arm) => format.number(selection[arm].wrong)],
          [t('rate'), missRate],
        ]}
      />
      <div className="border-t p-3">
        <Notice tone={standing === 'proven' ? 'good' : 'neutral'} title={t(`standing.${standing}.title`)}>
          <p>{t(`standing.${standing}.text`)}</p>
          {standing === 'collecting' && (
            <>
              <div aria-hidden className="h-1.5 overflow-clip rounded-full bg-ink/10">
                <div className="h-full bg-accent" style={{ width: `${100 * progress}%` }} />
              </div>
              <p className="text-xs text-muted tabular-nums">
                {t('evidence', { value: Math.floor(10 * evidence_of_gain) / 10, proven: PROVEN_AT })}
              </p>
            </>
          )}
        </Notice>
      </div>
    </Panel>
  );
}
