import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { useMe } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import { writes } from '@/lib/domain/skill/definition';
import { CallCount, Sparkline, SuccessRate } from './activity';
import { StatusBadges } from './badges';
import type { SkillListView, SkillRow } from './catalogue';
import { SkillSwitch } from './skill-switch';

export function useSkillColumns(
  view: SkillListView,
  setView: (view: Partial<SkillListView>) => void,
  counted: boolean,
): Column<SkillRow>[] {
  const t = useTranslations('skill');
  const tTeam = useTranslations('team');
  const hasTeams = useMe().data?.has_teams;
  const sortBy = (sort: SkillListView['sort']): Column<SkillRow>['sort'] => {
    if (view.sort !== sort) return { direction: undefined, toggle: () => setView({ sort, desc: sort === 'calls' }) };
    return { direction: view.desc ? 'descending' : 'ascending', toggle: () => setView({ desc: !view.desc }) };
  };
  return [
    { header: t('enabled'), hideHeader: true, className: 'w-15', cell: (row) => <SkillSwitch skill={row} /> },
    {
      header: t('skill'),
      sort: sortBy('name'),
      cell: (row) => (
        <div className="flex items-center gap-2">
          <Link
            data-opens-row
            href={routes.skill(row.name)}
            title={row.name}
            className={`ident truncate rounded-xs font-medium ${row.enabled ? '' : 'text-muted'}`}
          >
            {row.name}
          </Link>
          {writes(row) && <Badge className="@max-xl:hidden">{t('writes')}</Badge>}
          <StatusBadges skill={row} />
        </div>
      ),
    },
    {
      header: t('summary'),
      className: 'text-muted @max-3xl:hidden',
      cell: (row) => <span title={row.description}>{row.summary ?? row.description}</span>,
    },
    {
      header: hasTeams ? tTeam('label') : t('owner'),
      className: 'w-34 text-muted @max-5xl:hidden',
      cell: (row) => (hasTeams ? row.team : row.owner),
    },
    { header: t('version'), className: 'w-18 text-muted @max-4xl:hidden', cell: (row) => row.version },
    {
      header: t('calls'),
      sort: sortBy('calls'),
      className: 'w-44 text-right @max-xl:hidden',
      cell: ({ activity }) => (
        <div className="flex items-center justify-between gap-2">
          <Sparkline hourly={activity?.hourly ?? []} />
          {counted && <CallCount activity={activity} />}
        </div>
      ),
    },
    {
      header: t('success'),
      sort: sortBy('success'),
      className: 'w-22 text-right @xl:w-36 @xl:[&>button]:mr-14',
      cell: ({ activity }) => <SuccessRate activity={activity} />,
    },
  ];
}
