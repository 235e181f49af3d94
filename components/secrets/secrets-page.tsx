'use client';

import { LockKeyhole, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import { type MissingSecret, type Secret, type SecretRef, usersOf } from '@/lib/control/secrets/schema';
import { SetSecretDialog } from './set-secret-dialog';
import { UsedBy } from './used-by';

export function SecretsPage() {
  const t = useTranslations('secrets');
  const can = useCan();
  const list = useApi('listSecrets', {});
  const [target, setTarget] = useState<SecretRef | null>(null);
  const { items: stored = [], missing = [], key } = list.data ?? {};
  const isReady = key?.state === 'ready';
  const setButton = ({ name, team }: MissingSecret, label: string) =>
    isReady &&
    can('setSecret', { team }) && (
      <Button size="small" onClick={() => setTarget({ name, team })}>
        {label}
      </Button>
    );
  const add = isReady && can('setSecret') && (
    <Button variant="primary" icon={Plus} onClick={() => setTarget({ name: '' })}>
      {t('add')}
    </Button>
  );
  return (
    <>
      {key && key.state !== 'ready' && (
        <Notice tone={key.state === 'none' ? 'neutral' : 'bad'} title={t(`key.${key.state}`)}>
          {String(key.problem)}
        </Notice>
      )}
      {missing.length > 0 && (
        <Panel flush title={t('missing')} note={t('missingNote')}>
          <ul className="divide-y">
            {missing.map((secret) => (
              <SecretRow key={secret.id} secret={secret} status={<Badge tone="warn">{t('notSet')}</Badge>}>
                {setButton(secret, t('set'))}
              </SecretRow>
            ))}
          </ul>
        </Panel>
      )}
      <Panel flush title={t('title')} note={t('note')} actions={add}>
        <Loaded query={list}>
          {({ items }) =>
            items.length ? (
              <ul className="divide-y">
                {items.map((secret) => (
                  <SecretRow key={secret.id} secret={secret} status={<SecretStatus {...secret} />}>
                    {setButton(secret, t('replace'))}
                    {can('removeSecret', secret) && <RemoveSecret {...secret} />}
                  </SecretRow>
                ))}
              </ul>
            ) : (
              <EmptyState
                icon={LockKeyhole}
                title={t('empty')}
                text={t(can('setSecret') ? 'emptyText' : 'emptyForOperator')}
              />
            )
          }
        </Loaded>
      </Panel>
      {target && <SetSecretDialog target={target} stored={stored} onClose={() => setTarget(null)} />}
    </>
  );
}

/** A list item, because a table's row has one line and would cut off the skills that use the secret. */
function SecretRow({ secret, status, children }: { secret: MissingSecret; status: ReactNode; children: ReactNode }) {
  return (
    <li className="grid grid-cols-[minmax(0,1fr)_auto] items-start gap-x-4 gap-y-1.5 px-4 py-2.5 md:grid-cols-[minmax(0,2fr)_minmax(0,3fr)_10rem]">
      <div className="space-y-0.5 wrap-anywhere">
        <p>
          <span className="ident font-medium">{secret.name}</span> {secret.team && <Badge>{secret.team}</Badge>}
        </p>
        <p className="text-xs text-muted">{status}</p>
      </div>
      <div className="max-md:order-last max-md:col-span-2">
        <UsedBy uses={secret.used_by} />
      </div>
      <div className="flex justify-end gap-1.5">{children}</div>
    </li>
  );
}

function SecretStatus({ readable, updated_at, updated_by, overrides }: Secret) {
  const t = useTranslations('secrets');
  if (!readable) return <Badge tone="bad">{t('unreadable')}</Badge>;
  return (
    <>
      {t('setBy', { who: updated_by })} · <Time at={updated_at} />
      {overrides && ` · ${t(`overrides.${overrides}`)}`}
    </>
  );
}

function RemoveSecret({ name, team, used_by, overrides }: Secret) {
  const t = useTranslations('secrets');
  const confirm = useConfirm();
  const remove = useAction('removeSecret');
  const isUsed = used_by.every_skill || usersOf(used_by).length > 0;
  const ask = () =>
    confirm({
      title: team ? t('confirmRemoveOfTeam', { name, team }) : t('confirmRemove', { name }),
      text: t(isUsed ? `afterRemoval.${overrides ?? 'unset'}` : 'afterRemoval.unused'),
      details: isUsed && <UsedBy uses={used_by} />,
      action: t('remove'),
      danger: true,
      typeToConfirm: isUsed ? name : undefined,
      onConfirm: () => remove.run({ name, team }, t('removed', { name })),
    });
  return (
    <Button size="small" onClick={ask}>
      {t('remove')}
    </Button>
  );
}
