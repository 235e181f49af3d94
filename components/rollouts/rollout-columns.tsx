import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { formatSuccess } from '@/components/patterns/format';
import { Time } from '@/components/patterns/time';
import { ProvenBadge } from '@/components/stories/proven-badge';
import { Link } from '@/components/ui/link';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { routes } from '@/lib/domain/console-routes';
import { RolloutStatusBadge } from './rollout-status';

export function useRolloutColumns(): Column<Rollout>[] {
  const t = useTranslations();
  const success = (arm: 'stable' | 'candidate'): Column<Rollout> => ({
    header: t(`rollout.${arm}`),
    className: 'w-32 text-right @max-3xl:hidden',
    cell: ({ [arm]: { calls, failed_calls } }) =>
      calls ? (
        <>
          {formatSuccess(calls, failed_calls)}{' '}
          <span className="text-xs text-muted">{t('skill.sample', { calls })}</span>
        </>
      ) : (
        '–'
      ),
  });
  return [
    {
      header: t('skill.skill'),
      cell: ({ id, skill, version, proven_better }) => (
        <span className="flex items-center gap-2">
          <Link data-opens-row href={routes.rollout(id)} className="ident truncate rounded-xs font-medium">
            {skill} {version}
          </Link>
          {proven_better && <ProvenBadge className="@max-md:*:last:sr-only" />}
        </span>
      ),
    },
    { header: t('rollouts.share'), className: 'w-18 text-right @max-md:hidden', cell: ({ percent }) => `${percent}%` },
    { header: t('reviews.status'), className: 'w-40', cell: (rollout) => <RolloutStatusBadge rollout={rollout} /> },
    success('stable'),
    success('candidate'),
    {
      header: t('trace.started'),
      className: 'w-24 text-right text-muted @max-xl:hidden',
      cell: ({ started_at }) => <Time at={started_at} />,
    },
  ];
}
