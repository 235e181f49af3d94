'use client';

import { Bell, Plus } from 'lucide-react';
import { useState } from 'react';
import { useLocale, useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Form, TextField } from '@/components/patterns/form';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useReport } from '@/components/patterns/use-error-text';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Dialog } from '@/components/ui/dialog';
import { Field } from '@/components/ui/field';
import { Select } from '@/components/ui/input';
import { useApi, useApiChange } from '@/lib/client/queries';
import { type Delivery, type Format, formatSchema, topicSchema, type Webhook } from '@/lib/features/alerts/schema';
import { SecretDialog } from './secret-dialog';

export function AlertsPage() {
  const t = useTranslations('alerts');
  const [isAdding, setAdding] = useState(false);
  const webhooks = useApi('listWebhooks', {});
  const columns: Column<Webhook>[] = [
    { header: t('name'), className: 'font-medium', cell: ({ name }) => name },
    { header: t('format'), className: 'w-28 @max-lg:hidden', cell: ({ format }) => t(`formats.${format}`) },
    { header: t('url'), className: 'text-muted @max-2xl:hidden', cell: ({ host }) => host },
    {
      header: t('sends'),
      className: 'w-2/5 text-muted @max-4xl:hidden',
      cell: ({ topics }) => topics.map((topic) => t(`topics.${topic}`)).join(' · '),
    },
    {
      header: t('test'),
      unlabelled: true,
      className: 'w-40 space-x-1.5 text-right',
      cell: (webhook) => <Actions {...webhook} />,
    },
  ];
  const add = useCan()('administer') && (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      {t('add')}
    </Button>
  );
  const empty = <EmptyState icon={Bell} title={t('empty')} text={t('emptyText')} />;
  return (
    <>
      <Panel flush title={t('webhooks')} note={t('note')} actions={add}>
        <QueryTable query={webhooks} label={t('webhooks')} columns={columns} empty={empty} />
      </Panel>
      <Deliveries />
      {isAdding && <AddWebhook onClose={() => setAdding(false)} />}
    </>
  );
}

function Actions({ id, name }: Webhook) {
  const t = useTranslations('alerts');
  const confirm = useConfirm();
  const report = useReport();
  const test = useApiChange('testWebhook');
  const remove = useApiChange('removeWebhook');
  const tryIt = () =>
    test.mutateAsync({ id }).then(({ error }) => (error ? Promise.reject(new Error(error)) : undefined));
  const askToRemove = () =>
    confirm({
      title: t('confirmRemove', { name }),
      text: t('confirmRemoveText'),
      action: t('remove'),
      danger: true,
      onConfirm: () => report(remove.mutateAsync({ id }), () => t('removed', { name })),
    });
  return (
    <>
      <Button size="small" onClick={() => report(tryIt(), () => t('tested', { name }))}>
        {t('test')}
      </Button>
      {useCan()('administer') && (
        <Button size="small" onClick={askToRemove}>
          {t('remove')}
        </Button>
      )}
    </>
  );
}

function AddWebhook({ onClose }: { onClose: () => void }) {
  const t = useTranslations('alerts');
  const locale = useLocale();
  const [format, setFormat] = useState<Format>('slack');
  const creation = useApiChange('createWebhook');
  if (creation.data?.secret)
    return (
      <SecretDialog
        title={t('ready')}
        text={t('readyText')}
        label={t('secret')}
        secret={creation.data.secret}
        onClose={onClose}
      />
    );
  function add(read: (name: string) => string) {
    const fields = {
      name: read('name'),
      url: read('url'),
      secret: read('secret') || undefined,
      topics: topicSchema.options.filter(read),
    };
    creation.mutate({ ...fields, format, locale }, { onSuccess: ({ secret }) => secret ?? onClose() });
  }
  return (
    <Dialog title={t('add')} onClose={onClose}>
      <Form onSubmit={add} onCancel={onClose} change={creation} submit={t('add')}>
        <TextField label={t('name')} name="name" maxLength={80} required />
        <Field label={t('format')}>
          {(control) => (
            <Select {...control} value={format} onChange={(event) => setFormat(event.target.value as Format)}>
              {formatSchema.options.map((one) => (
                <option key={one} value={one}>
                  {t(`formats.${one}`)}
                </option>
              ))}
            </Select>
          )}
        </Field>
        <TextField label={t('url')} name="url" type="url" required />
        {(format === 'feishu' || format === 'dingtalk') && (
          <TextField label={t('secret')} hint={t('secretHint')} name="secret" />
        )}
        <div className="grid gap-1 sm:grid-cols-2">
          {topicSchema.options.map((topic) => (
            <Checkbox key={topic} name={topic} label={t(`topics.${topic}`)} defaultChecked />
          ))}
        </div>
      </Form>
    </Dialog>
  );
}

const STATUS_TONES = { pending: 'warn', delivered: 'good', failed: 'bad' } as const;

function Deliveries() {
  const t = useTranslations();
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
        <span title={error ?? undefined} className="text-muted">
          <Badge tone={STATUS_TONES[status]}>{t(`alerts.status.${status}`, { attempts })}</Badge> {error}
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
