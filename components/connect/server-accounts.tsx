import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { useAction, useErrorToast } from '@/components/patterns/use-action';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { Input } from '@/components/ui/input';
import { api } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import type { ListedAccount, Upstream } from '@/lib/control/sources/mcp/schema';

const SHOWN = 20;

/** Opens the page where an admin connects a server's account. */
export function useConnectAccount() {
  const showError = useErrorToast();
  return useMutation({
    mutationFn: async (name: string) => location.assign((await api('createAccountLink', { name })).url),
    onError: showError,
  });
}

export function ConnectButton({ name, again }: { name: string; again?: boolean }) {
  const t = useTranslations('accounts');
  const connect = useConnectAccount();
  return (
    useCan()('createAccountLink') && (
      <Button size="small" busy={connect.isPending} onClick={() => connect.mutate(name)}>
        {t(again ? 'connectAgain' : 'connect')}
      </Button>
    )
  );
}

/** The accounts of a server that needs OAuth. */
export function ServerAccounts({ upstream: { name, oauth, accounts } }: { upstream: Upstream }) {
  const t = useTranslations('accounts');
  if (!oauth || !accounts) return null;
  const { admin, users } = accounts;
  return (
    <>
      {admin !== 'connected' && (
        <Notice tone="warn" title={t(admin ? 'expiredTitle' : 'noneTitle')}>
          <p>{t(`noneText.${oauth.account}`)}</p>
          <ConnectButton name={name} />
        </Notice>
      )}
      {(admin || users > 0) && (
        <Disclosure summary={t(`summary.${oauth.account}`, { count: users })}>
          <AccountList name={name} searchable={users >= SHOWN} />
        </Disclosure>
      )}
    </>
  );
}

function AccountList({ name, searchable }: { name: string; searchable: boolean }) {
  const t = useTranslations('accounts');
  const [typed, setTyped] = useState('');
  const user = useDebounced(typed.trim()) || undefined;
  const accounts = useApi('listUpstreamAccounts', { name, user, limit: SHOWN }, { refetchInterval: 15_000 });
  return (
    <div className="mt-2 ml-5 max-w-2xl space-y-2">
      {(searchable || typed || accounts.data?.next_cursor) && (
        <Input
          aria-label={t('find')}
          placeholder={t('find')}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      )}
      <Loaded query={accounts}>
        {({ items, next_cursor }) => (
          <>
            <ul className="divide-y rounded-lg border empty:hidden">
              {items.map((account) => (
                <AccountRow key={account.id} name={name} account={account} />
              ))}
            </ul>
            {(next_cursor || !items.length) && (
              <p className="text-xs text-muted">{t(next_cursor ? 'more' : 'noMatch')}</p>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function AccountRow({ name, account }: { name: string; account: ListedAccount }) {
  const { id, user, state, connected_at, connected_by } = account;
  const t = useTranslations('accounts');
  const [confirm, removal] = [useConfirm(), useAction('removeUpstreamAccount')];
  const remove = () =>
    confirm({
      title: user === null ? t('confirmAdmin', { name }) : t('confirmUser', { user }),
      text: t(user === null ? 'confirmAdminText' : 'confirmUserText'),
      action: t('disconnect'),
      danger: true,
      onConfirm: () => removal.run({ name, id }, t('disconnected')),
    });
  return (
    <li className="flex flex-wrap items-center gap-x-2 gap-y-1.5 px-3 py-1.5">
      <span className="min-w-0 flex-1 basis-48 wrap-anywhere">
        {user === null ? t('connectedBy', { name: connected_by ?? '' }) : <span className="ident">{user}</span>}{' '}
        <span className="ml-1 text-xs text-muted">
          <Time at={connected_at} />
        </span>
      </span>
      {state === 'expired' && <Badge tone="warn">{t('expired')}</Badge>}
      {user === null && state === 'connected' && <ConnectButton name={name} again />}
      {useCan()('removeUpstreamAccount') && (
        <Button size="small" onClick={remove}>
          {t('disconnect')}
        </Button>
      )}
    </li>
  );
}
