import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { useMe } from '@/components/shell/session';
import type { Owned } from '@/lib/domain/access/team';

/** The column that names each row's team, as a list to spread. It is empty in an install without teams. */
export function useTeamColumn<Row extends Owned>(): Column<Row>[] {
  const t = useTranslations('team');
  const column: Column<Row> = { header: t('label'), className: '@max-md:hidden', cell: ({ team }) => team ?? '–' };
  return useMe().data?.has_teams ? [column] : [];
}
