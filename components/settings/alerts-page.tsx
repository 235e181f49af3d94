'use client';

import { Bell } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useAction, useProgressToast } from '@/components/patterns/use-action';
import { useServerText } from '@/components/patterns/use-server-text';
import { useCan } from '@/components/shell/session';
import { useTeamColumn } from '@/components/teams/use-team-column';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { ApiError } from '@/lib/apps/console/api';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { Delivery, Webhook } from '@/lib/observe/alerts/schema';
import { AddWebhook } from './add-webhook';

export function AlertsPage() {
  const t = useTranslations('alerts');
  const mayAdd = useCan()('createWebhook');
  const webhooks = useApi('listWebhooks', {});
  const columns: Column<Webhook>[] = [
    { header: t('name'), className: 'font-medium', cell: ({ name }) => name },
    ...useTeamColumn<Webhook>(),
    { header: t('format'), className: 'w-28 @max-lg:hidden', cell: ({ format }) => t(`formats.${format}`) },
    { header: t('url'), className: 'text-muted @max-2xl:hidden', cell: ({ host }) => host },
    {
      header: t('sends'),
      className: 'w-1/3 text-muted @max-4xl:hidden',
      cell: ({ topics }) => topics.map((topic) => t(`topics.${topic}`)).join(' · '),
    },
    {
      header: t('test'),
      hideHeader: true,
      className: 'w-40 space-x-1.5 text-right',
      cell: (webhook) => <Actions {...webhook} />,
    },
  ];
  const empty = <EmptyState icon={Bell} title={t('empty')} text={t(mayAdd ? 'emptyText' : 'emptyForOperator')} />;
  return (
    <>
      <Panel flush title={t('webhooks')} note={t('note')} actions={mayAdd && <AddWebhook />}>
        <QueryTable query={webhooks} label={t('webhooks')} columns={columns} empty={empty} />
      </Panel>
      <Deliveries />
    </>
  );
}

function Actions({ id, name, team }: Webhook) {
  const t = useTranslations('alerts');
  const confirm = useConfirm();
  const showProgress = useProgressToast();
  const test = useApiMutation('testWebhook');
  const remove = useAction('removeWebhook');
  const sendTest = () =>
    test
      .mutateAsync({ id })
      .then(({ error }) => (error ? Promise.reject(new ApiError('webhook_failed', 502, String(error))) : undefined));
  const askToRemove = () =>
    confirm({
      title: t('confirmRemove', { name }),
      text: t('confirmRemoveText'),
      action: t('remove'),
      danger: true,
      onConfirm: () => remove.run({ id }, t('removed', { name })),
    });
  return (
    <>
      <Button size="small" busy={test.isPending} onClick={() => showProgress(sendTest(), t('tested', { name }))}>
        {t('test')}
      </Button>
      {useCan()('removeWebhook', { team }) && (
        <Button size="small" onClick={askToRemove}>
          {t('remove')}
        </Button>
      )}
    </>
  );
}

const STATUS_TONES = { pending: 'warn', delivered: 'good', failed: 'bad' } as const;

function Deliveries() {
  const t = useTranslations();
  const serverText = useServerText();
  const deliveries = useApi('listDeliveries', {}, { refetchInterval: 5000 }).data?.items ?? [];
  const columns: Column<Delivery>[] = [
    {
      header: t('audit.when'),
      className: 'w-24 text-muted @max-lg:hidden',
      cell: ({ alert }) => <Time at={alert.at} />,
    },
    { header: t('alerts.webhooks'), className: 'w-36 @max-2xl:hidden', cell: ({ webhook }) => webhook },
    { header: t('alerts.alert'), cell: ({ alert }) => <span title={alert.text}>{alert.text}</span> },
    {
      header: t('reviews.status'),
      className: 'w-1/3',
      cell: ({ status, attempts, error }) => (
        <span title={error ? serverText(error) : undefined} className="text-muted">
          <Badge tone={STATUS_TONES[status]}>{t(`alerts.status.${status}`, { attempts })}</Badge>{' '}
          {error && serverText(error)}
        </span>
      ),
    },
  ];
  return (
    deliveries.length > 0 && (
      <Panel flush title={t('alerts.deliveries')}>
        <DataTable
          label={t('alerts.deliveries')}
          columns={columns}
          rows={deliveries}
          rowKey={({ id }) => id}
          empty={null}
        />
      </Panel>
    )
  );
}
