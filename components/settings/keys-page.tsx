'use client';

import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useMe } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { ApiKey, CreatedKey } from '@/lib/control/access/keys/schema';
import { CreateKey, KeyWarnings } from './create-key';
import { ExpiryNotice } from './key-expiry';
import { ReplaceKeyDialog } from './replace-key';
import { SecretDialog } from './secret-dialog';

const isUsable = ({ status }: ApiKey): boolean => status === 'active' || status === 'replaced';
const isReplaceable = ({ revoked_at, replaced_by }: ApiKey): boolean => !revoked_at && !replaced_by;

function useColumns(keys: ApiKey[], onReplace: (key: ApiKey) => void): Column<ApiKey>[] {
  const t = useTranslations();
  const hasTeams = useMe().data?.has_teams;
  const withTitle = (text: string) => <span title={text}>{text}</span>;
  const columns: (Column<ApiKey> | false | undefined)[] = [
    {
      header: t('keys.name'),
      cell: (key) => <span className={isUsable(key) ? 'font-medium' : 'text-muted'}>{withTitle(key.name)}</span>,
    },
    {
      header: t('keys.key'),
      className: 'w-30 text-muted @max-2xl:hidden',
      cell: (key) => <code className="ident">{key.prefix}…</code>,
    },
    { header: t('people.role'), className: 'w-20 @max-md:hidden', cell: (key) => t(`roles.${key.role}.name`) },
    hasTeams && { header: t('team.label'), className: 'w-24 @max-3xl:hidden', cell: (key) => key.team },
    {
      header: t('keys.scope'),
      className: 'text-muted @max-3xl:hidden',
      cell: ({ skills, tags, groups, team }) =>
        withTitle([...skills, ...tags, ...groups].join(', ') || t(team ? 'keys.teamSkills' : 'keys.allSkills')),
    },
    keys.some(({ rate_per_minute }) => rate_per_minute) && {
      header: t('keys.perMinute'),
      className: 'w-22 text-right text-muted @max-4xl:hidden',
      cell: (key) => key.rate_per_minute,
    },
    {
      header: t('keys.createdBy'),
      className: 'w-24 text-muted @max-5xl:hidden',
      cell: (key) => withTitle(key.created_by),
    },
    {
      header: t('keys.created'),
      className: 'w-22 text-muted @max-7xl:hidden',
      cell: (key) => <Time at={key.created_at} />,
    },
    {
      header: t('keys.lastUsed'),
      className: 'w-22 text-muted @max-xl:hidden',
      cell: (key) => (key.last_used_at ? <Time at={key.last_used_at} /> : t('keys.never')),
    },
    keys.some(({ expires_at }) => expires_at) && {
      header: t('keys.expires'),
      className: 'w-22 text-muted @max-lg:hidden',
      cell: ({ status, expires_at }) =>
        status === 'expired' ? t('keys.expired') : status !== 'revoked' && expires_at && <Time at={expires_at} />,
    },
    {
      header: t('common.actions'),
      hideHeader: true,
      className: 'w-44 space-x-1.5 text-right',
      cell: (key) => (
        <>
          {isReplaceable(key) && <Replace onClick={() => onReplace(key)} />}
          {key.replaced_by && !key.revoked_at && <Badge>{t('keys.replaced')}</Badge>}
          {key.revoked_at ? <Badge>{t('keys.revoked')}</Badge> : <Revoke id={key.id} name={key.name} />}
        </>
      ),
    },
  ];
  return columns.flatMap((column) => column || []);
}

export function KeysPage() {
  const t = useTranslations();
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>('new key', undefined);
  const [replacing, setReplacing] = useState<ApiKey>();
  const keys = useApi('listKeys', {}, { refetchInterval: 30_000 });
  const items = keys.data?.items ?? [];
  const columns = useColumns(items, setReplacing);
  const expiring = items.filter(({ needs_replacing }) => needs_replacing);
  const withWarnings = items.filter(({ warnings }) => warnings);
  const empty = <EmptyState icon={KeyRound} title={t('keys.empty')} text={t('keys.emptyText')} />;
  return (
    <Panel flush title={t('nav.keys')} note={t('keys.note')} actions={<CreateKey onCreated={show} />}>
      <div className="max-h-96 space-y-2 overflow-y-auto border-b p-4 empty:hidden">
        {expiring.map((key) => (
          <ExpiryNotice key={key.id} apiKey={key}>
            <Replace onClick={() => setReplacing(key)} />
          </ExpiryNotice>
        ))}
        {withWarnings.map(({ id, name, warnings }) => (
          <KeyWarnings key={`${id} scope`} name={name} warnings={warnings} />
        ))}
      </div>
      <QueryTable query={keys} label={t('nav.keys')} columns={columns} empty={empty} />
      {replacing && <ReplaceKeyDialog old={replacing} onReplaced={show} onClose={() => setReplacing(undefined)} />}
      {made && (
        <SecretDialog
          title={t('keys.ready')}
          text={t('keys.readyText')}
          label={t('keys.key')}
          secret={made.key}
          onClose={dismiss}
        />
      )}
    </Panel>
  );
}

function Replace({ onClick }: { onClick: () => void }) {
  return (
    <Button size="small" onClick={onClick}>
      {useTranslations('keys')('replace')}
    </Button>
  );
}

function Revoke({ id, name }: Pick<ApiKey, 'id' | 'name'>) {
  const t = useTranslations('keys');
  const confirm = useConfirm();
  const revocation = useAction('revokeKey');
  const revoke = () =>
    confirm({
      title: t('confirmRevoke', { name }),
      text: t('confirmRevokeText'),
      typeToConfirm: name,
      action: t('revoke'),
      danger: true,
      onConfirm: () => revocation.run({ id }, t('revokedKey', { name })),
    });
  return (
    <Button size="small" onClick={revoke}>
      {t('revoke')}
    </Button>
  );
}
