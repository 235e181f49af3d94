import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import type { Column } from '@/components/patterns/data-table';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { useMe } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { Grant } from '@/lib/control/access/grants/schema';
import { redirectTarget } from '@/lib/domain/access/redirect-target';

/** The MCP clients that people have allowed: the person's own, or everyone's. It is hidden while there are none. */
export function Grants({ own }: { own?: boolean }) {
  const t = useTranslations('grants');
  const actions = useTranslations('common')('actions');
  const me = useMe().data;
  const grants = useApi('listGrants', {});
  const items = grants.data?.items.filter(({ person }) => !own || person.id === me?.id);
  const confirm = useConfirm();
  const revoke = useAction('revokeGrant');
  if (!items?.length && !grants.error) return null;

  const askToRevoke = ({ id, client, person }: Grant) =>
    confirm({
      title: t('confirm', { client }),
      text: t('confirmText', { email: person.email }),
      action: t('revoke'),
      danger: true,
      onConfirm: () => revoke.run({ id }, t('revoked', { client })),
    });
  const person: Column<Grant> = { header: t('person'), cell: (grant) => grant.person.email };
  const columns: Column<Grant>[] = [
    { header: t('client'), cell: ({ client }) => <span className="font-medium">{client}</span> },
    ...(own ? [] : [person]),
    {
      header: t('address'),
      className: 'text-muted @max-2xl:hidden',
      cell: ({ redirect_uri }) => <span title={redirect_uri}>{redirectTarget(redirect_uri).name}</span>,
    },
    { header: t('allowed'), className: 'w-32 text-muted @max-3xl:hidden', cell: (row) => <Time at={row.created_at} /> },
    {
      header: t('lastUsed'),
      className: 'w-32 text-muted @max-xl:hidden',
      cell: ({ last_used_at }) => (last_used_at ? <Time at={last_used_at} /> : t('never')),
    },
    {
      header: actions,
      hideHeader: true,
      className: 'w-24 text-right',
      cell: (grant) => (
        <Button size="small" onClick={() => askToRevoke(grant)}>
          {t('revoke')}
        </Button>
      ),
    },
  ];
  return (
    <div className="col-span-full min-w-0">
      <Panel flush title={t('title')} note={t(own ? 'ownNote' : 'note')}>
        <QueryTable query={{ ...grants, data: items && { items } }} label={t('title')} columns={columns} empty={null} />
      </Panel>
    </div>
  );
}
