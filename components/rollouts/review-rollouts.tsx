import { ChevronsUp, Undo2 } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { DataTable } from '@/components/patterns/data-table';
import { ListFooter, Panel } from '@/components/patterns/panel';
import { useAction } from '@/components/patterns/use-action';
import { useShortList } from '@/components/patterns/use-short-list';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { routes } from '@/lib/domain/console-routes';
import { ReleaseDialog } from './release-dialog';
import { useRolloutColumns } from './rollout-columns';

const ROWS_SHOWN = 5;

const looksWorse = ({ assessment }: Rollout): boolean => assessment?.verdict === 'warning';

const byNeedOfAttention = (a: Rollout, b: Rollout): number =>
  Number(looksWorse(b)) - Number(looksWorse(a)) ||
  Number(b.proven_better) - Number(a.proven_better) ||
  b.candidate.calls - a.candidate.calls ||
  a.skill.localeCompare(b.skill);

/** The running rollouts of one review. They serve the same subjects, and are moved together. */
export function ReviewRollouts({ id, rollouts }: { id: string; rollouts: Rollout[] }) {
  const t = useTranslations('rollouts.together');
  const columns = useRolloutColumns();

  const can = useCan();
  const count = rollouts.length;
  const title = t('title', { count });
  const summary = t('summary', {
    proven: rollouts.filter(({ proven_better }) => proven_better).length,
    worse: rollouts.filter(looksWorse).length,
  });
  const [rows, more] = useShortList(rollouts.toSorted(byNeedOfAttention), ROWS_SHOWN);
  return (
    <Panel title={title} note={summary} flush>
      <div className="flex flex-wrap gap-1.5 border-b px-4 py-2.5">
        <ButtonLink size="small" href={routes.review(id)}>
          {t('openReview')}
        </ButtonLink>
        {rollouts.every(({ skill }) => can('operate', skill)) && (
          <ReviewActions id={id} rollouts={rollouts} summary={summary} />
        )}
      </div>
      <DataTable label={title} columns={columns} rows={rows} rowKey={(rollout) => rollout.id} empty={null} />
      <ListFooter>{more}</ListFooter>
    </Panel>
  );
}

function ReviewActions({ id, rollouts, summary }: { id: string; rollouts: Rollout[]; summary: string }) {
  const t = useTranslations('rollouts.together');
  const confirm = useConfirm();
  const move = useAction('moveReview');
  const rollBack = useAction('rollBackReview');
  const [isMoving, setMoving] = useState(false);
  const count = rollouts.length;
  const { percent, plan, guard, step_minutes, story } = rollouts[0] as Rollout;
  const askToRollBack = () =>
    confirm({
      title: t('confirmRollBack', { count }),
      text: t('confirmRollBackText'),
      action: t('rollBack'),
      danger: true,
      askReason: true,
      onConfirm: (reason) => rollBack.run({ id, reason }, t('rolledBack', { count })),
    });
  const askToPromote = () =>
    confirm({
      title: t('confirmPromote', { count }),
      text: summary,
      action: t('promote'),
      askReason: true,
      onConfirm: (reason) => move.run({ id, percent: 100, reason }, t('promoted', { count })),
    });
  return (
    <>
      <Button size="small" icon={Undo2} busy={rollBack.isPending} onClick={askToRollBack}>
        {t('rollBack')}
      </Button>
      {story?.verdict === 'approved' && (
        <>
          <Button size="small" onClick={() => setMoving(true)}>
            {t('move')}
          </Button>
          <Button size="small" variant="primary" icon={ChevronsUp} busy={move.isPending} onClick={askToPromote}>
            {t('promote')}
          </Button>
        </>
      )}
      {isMoving && (
        <ReleaseDialog
          title={t('moveTitle', { count })}
          start={{ percent, plan, guard, step_minutes }}
          release={(options) => move.mutateAsync({ id, ...options })}
          onClose={() => setMoving(false)}
        />
      )}
    </>
  );
}
