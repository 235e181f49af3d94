import { useFormatter, useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useMe } from '@/components/shell/session';
import { teamsWhere } from '@/lib/domain/access/authorize';

/** Says why a list of queries, cases or scenarios is shorter than the figures beside it. */
export function OwnQueriesNotice() {
  const t = useTranslations('ownership');
  const format = useFormatter();
  const me = useMe().data;
  const teams = me && teamsWhere(me, 'read_payloads');
  if (!teams) return null;
  return (
    <Notice tone="neutral" title={teams.length ? t('ownQueries', { teams: format.list(teams) }) : t('noQueries')} />
  );
}
