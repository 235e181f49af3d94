'use client';

import { useMutation } from '@tanstack/react-query';
import { useTranslations } from 'use-intl';
import { Form, TextField } from '@/components/patterns/form';
import { Loaded } from '@/components/patterns/loaded';
import { ButtonLink } from '@/components/ui/button';
import { api, hasErrorCode } from '@/lib/apps/console/api';
import { signIn } from '@/lib/apps/console/auth';
import { useApi } from '@/lib/apps/console/queries';
import type { AcceptLinkInput, LinkPreview } from '@/lib/control/access/schema';
import { routes } from '@/lib/domain/console-routes';
import { AUTH_BUTTON, AuthLayout, RecoveryHint } from './auth-layout';
import { NewPassword } from './new-password';
import { useLinkToken } from './use-link-token';

export function JoinPage() {
  const t = useTranslations('auth');
  const token = useLinkToken();
  const preview = useApi('previewLink', token ? { token } : null, { staleTime: Number.POSITIVE_INFINITY });

  if (preview.data) return <JoinForm key={token} token={token} link={preview.data} />;
  if (!token || hasErrorCode(preview.error, 'link_gone')) {
    return (
      <AuthLayout title={t('linkGone')} lead={t('linkGoneLead')}>
        <ButtonLink href={routes.signIn()} {...AUTH_BUTTON}>
          {t('signIn')}
        </ButtonLink>
        <RecoveryHint />
      </AuthLayout>
    );
  }
  return (
    <AuthLayout title={t('checkingLink')}>
      <Loaded query={preview}>{() => null}</Loaded>
    </AuthLayout>
  );
}

async function join(request: AcceptLinkInput): Promise<void> {
  const { email } = await api('acceptLink', request);
  // The link is now used up, so if signing in fails the person goes to the sign-in page.
  await signIn({ email, password: request.password }).then(
    () => location.replace(routes.home),
    () => location.replace(routes.signIn()),
  );
}

function JoinForm({ token, link: { purpose, role, team, email } }: { token: string; link: LinkPreview }) {
  const t = useTranslations();
  const joining = useMutation({ mutationFn: join });
  const isNew = purpose !== 'reset';
  const named = { role: t(`roles.${role}.name`) };
  function submit(read: (name: string) => string) {
    joining.mutate({ token, password: read('password'), ...(isNew && { name: read('name'), email: read('email') }) });
  }
  return (
    <AuthLayout
      title={t(`auth.${purpose}.title`)}
      lead={team ? t('team.invited', { team, ...named }) : t(`auth.${purpose}.lead`, named)}
    >
      <Form
        onSubmit={submit}
        mutation={{ ...joining, isPending: joining.isPending || joining.isSuccess }}
        submit={t(`auth.${purpose}.submit`)}
        submitProps={AUTH_BUTTON}
      >
        {isNew && (
          <TextField label={t('auth.name')} name="name" autoComplete="name" maxLength={80} required autoFocus />
        )}
        <TextField
          label={t('auth.email')}
          name="email"
          type="email"
          autoComplete="username"
          defaultValue={email ?? ''}
          readOnly={email !== null}
          required
        />
        <NewPassword label={t('auth.password')} />
      </Form>
    </AuthLayout>
  );
}
