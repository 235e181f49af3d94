'use client';

import { useMutation } from '@tanstack/react-query';
import { useSearchParams } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { Form, TextField } from '@/components/patterns/form';
import { signIn } from '@/lib/client/auth';
import { destination } from '@/lib/client/routes';
import { DOORWAY_SUBMIT, Doorway, Recovery } from './doorway';

export function SignInPage() {
  const t = useTranslations('auth');
  const next = useSearchParams().get('next');
  const entry = useMutation({
    mutationFn: signIn,
    onSuccess: () => location.replace(destination(next, location.origin)),
  });
  return (
    <Doorway title={t('signIn')} lead={t('signInLead')}>
      <Form
        onSubmit={(read) => entry.mutate({ email: read('email'), password: read('password') })}
        change={entry}
        submit={t('signIn')}
        submitProps={DOORWAY_SUBMIT}
      >
        <TextField label={t('email')} name="email" type="email" autoComplete="username" required autoFocus />
        <TextField label={t('password')} name="password" type="password" autoComplete="current-password" required />
      </Form>
      <Recovery />
    </Doorway>
  );
}
