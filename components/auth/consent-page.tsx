'use client';

import { useMutation } from '@tanstack/react-query';
import { useSearchParams } from 'next/navigation';
import { useFormatter, useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Button } from '@/components/ui/button';
import { api, hasErrorCode } from '@/lib/apps/console/api';
import { signOut } from '@/lib/apps/console/auth';
import { useApi } from '@/lib/apps/console/queries';
import type { Consent } from '@/lib/control/access/grants/schema';
import { redirectTarget } from '@/lib/domain/access/redirect-target';
import { AUTH_BUTTON, AuthLayout } from './auth-layout';

const KNOWN_ERRORS = ['invalid_client', 'invalid_redirect', 'invalid_target'] as const;

/** Asks a person whether an MCP client may call skills as them. */
export function ConsentPage() {
  const t = useTranslations('consent');
  const query = useSearchParams();
  const [request, error] = [query.toString(), query.get('error')];
  const preview = useApi('previewConsent', request && !error ? { request } : null, {
    staleTime: Number.POSITIVE_INFINITY,
  });
  if (preview.data) return <ConsentForm request={request} consent={preview.data} />;
  // Anyone can write this page's address, so its `error_description` is not shown.
  if (error)
    return (
      <AuthLayout title={t('failed')} lead={t(`errors.${KNOWN_ERRORS.find((one) => one === error) ?? 'other'}`)} />
    );
  if (!request || hasErrorCode(preview.error, 'invalid_request'))
    return <AuthLayout title={t('failed')} lead={t('errors.expired')} />;
  return (
    <AuthLayout title={t('checking')}>
      <Loaded query={preview}>{() => null}</Loaded>
    </AuthLayout>
  );
}

function ConsentForm({ request, consent }: { request: string; consent: Consent }) {
  const t = useTranslations('consent');
  const format = useFormatter();
  const { client, email, redirect_uri, may_call_all, teams } = consent;
  const target = redirectTarget(redirect_uri);
  const decide = useMutation({
    mutationFn: (allow: boolean) => api('decideConsent', { request, allow }),
    onSuccess: ({ redirect_to }) => location.replace(redirect_to),
  });
  const leave = useMutation({ mutationFn: signOut, onSuccess: () => location.reload() });
  // An app's own scheme opens the app, and leaves this page as it is.
  if (decide.isSuccess) return <AuthLayout title={t(decide.variables ? 'allowed' : 'denied')} lead={t('goBack')} />;

  const reach = may_call_all ? t('all') : teams.length ? t('teams', { teams: format.list(teams) }) : t('none');
  const facts = [
    [t('who'), client, t('whoNote')],
    [t('where'), t(`targets.${target.kind}`, { name: target.name }), redirect_uri],
    [t('what'), reach, t('whatNote')],
  ];
  return (
    <AuthLayout title={t('title')} lead={t('lead', { email })}>
      <dl className="card divide-y">
        {facts.map(([label, fact, note]) => (
          <div key={label} className="space-y-0.5 px-4 py-3 wrap-anywhere">
            <dt className="text-xs text-muted">{label}</dt>
            <dd className="font-medium">{fact}</dd>
            <dd className="text-xs text-muted">{note}</dd>
          </div>
        ))}
      </dl>
      <Notice
        tone={target.kind === 'site' ? 'warn' : 'neutral'}
        title={t(target.kind === 'site' ? 'siteWarning' : 'warning', { name: target.name })}
      />
      <ErrorNotice error={decide.error ?? leave.error} />
      <div className="grid grid-cols-2 gap-3">
        {[false, true].map((allow) => (
          <Button
            key={String(allow)}
            {...AUTH_BUTTON}
            variant={allow ? 'primary' : undefined}
            busy={decide.isPending && decide.variables === allow}
            onClick={() => decide.isPending || decide.mutate(allow)}
          >
            {t(allow ? 'allow' : 'deny')}
          </Button>
        ))}
      </div>
      <button type="button" className="text-xs text-muted underline" onClick={() => leave.mutate()}>
        {t('otherAccount')}
      </button>
    </AuthLayout>
  );
}
