'use client';

import { useMutation, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Button } from '@/components/ui/button';
import { api, hasErrorCode } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import type { AccountLinkPreview } from '@/lib/control/sources/mcp/schema';
import { ACCOUNT_PAGE } from '@/lib/domain/call/account-link';
import { AUTH_BUTTON, AuthLayout } from './auth-layout';
import { useLinkToken } from './use-link-token';

const ONCE = { staleTime: Number.POSITIVE_INFINITY, retry: false, refetchOnWindowFocus: false } as const;
/** It is in `localStorage`, because a sign-in by email comes back in another tab. */
const STARTED = 'account link';

interface StartedSignIn {
  token: string;
  state: string;
  proof: string;
}

/** The page that a link opens, and to which the authorization server sends the person back. It needs no session. */
export function ConnectAccountPage() {
  const token = useLinkToken();
  // The query is checked first, because some authorization servers add a fragment when they send the person back.
  return new URLSearchParams(location.search).has('state') ? <Finish /> : <Start key={token} token={token} />;
}

function LinkGone() {
  const t = useTranslations('accounts');
  return <AuthLayout title={t('linkGone')} lead={t('linkGoneLead')} />;
}

function Start({ token }: { token: string }) {
  const t = useTranslations('accounts');
  const preview = useApi('previewAccountLink', token ? { token } : null, ONCE);
  if (preview.data) return <Question token={token} link={preview.data} />;
  if (!token || hasErrorCode(preview.error, 'link_gone')) return <LinkGone />;
  return (
    <AuthLayout title={t('checking')}>
      <Loaded query={preview}>{() => null}</Loaded>
    </AuthLayout>
  );
}

function Question({ token, link: { server, host, user, shared } }: { token: string; link: AccountLinkPreview }) {
  const t = useTranslations('accounts');
  const start = useMutation({
    async mutationFn() {
      const { url, state, proof } = await api('startAccountLink', { token });
      localStorage.setItem(STARTED, JSON.stringify({ token, state, proof } satisfies StartedSignIn));
      location.assign(url);
    },
  });
  if (hasErrorCode(start.error, 'link_gone')) return <LinkGone />;
  const named = { server: host ? `${server} (${host})` : server };
  return (
    <AuthLayout
      title={t(user === null ? 'adminTitle' : 'userTitle', { server })}
      lead={t(user !== null ? 'userLead' : shared ? 'sharedLead' : 'listingLead', named)}
    >
      {user !== null && <p className="ident rounded-lg bg-sunken px-3 py-2.5 font-medium wrap-anywhere">{user}</p>}
      <Notice tone="warn" title={t(user === null ? 'adminWarning' : 'userWarning')} />
      <ErrorNotice error={start.error} />
      <Button variant="primary" busy={start.isPending} onClick={() => start.mutate()} {...AUTH_BUTTON}>
        {t('continue')}
      </Button>
    </AuthLayout>
  );
}

function Finish() {
  const t = useTranslations('accounts');
  const [started] = useState((): StartedSignIn | null => JSON.parse(localStorage.getItem(STARTED) ?? 'null'));
  const isOurs = started !== null && started.state === new URLSearchParams(location.search).get('state');
  // Changing the language reads stale queries again, and a code works only once.
  const { data, error } = useQuery({
    ...ONCE,
    staleTime: 'static',
    enabled: (query) => isOurs && query.state.status === 'pending',
    queryKey: ['finishAccountLink'],
    queryFn: () => api('finishAccountLink', { proof: started?.proof ?? '', query: location.search }),
  });
  useEffect(() => {
    if (data) localStorage.removeItem(STARTED);
    if (data?.console_url) location.replace(data.console_url);
  }, [data]);

  if (!isOurs || hasErrorCode(error, 'link_gone')) return <LinkGone />;
  if (error)
    return (
      <AuthLayout title={t('failed')}>
        <ErrorNotice error={error} />
        <Button variant="primary" onClick={() => location.assign(`${ACCOUNT_PAGE}#${started.token}`)} {...AUTH_BUTTON}>
          {t('tryAgain')}
        </Button>
      </AuthLayout>
    );
  const isDone = data && !data.console_url;
  return (
    <AuthLayout
      title={isDone ? t('done', { server: data.server }) : t('finishing')}
      lead={isDone ? t('doneLead') : undefined}
    />
  );
}
