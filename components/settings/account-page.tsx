'use client';

import { useState } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { NewPassword } from '@/components/auth/new-password';
import { Form, TextField } from '@/components/patterns/form';
import { Panel } from '@/components/patterns/panel';
import { usePreferences } from '@/components/shell/preferences';
import { OwnTeams } from '@/components/teams/own-teams';
import { Segmented } from '@/components/ui/segmented';
import { useApiMutation } from '@/lib/apps/console/queries';
import { Grants } from './grants';

export function AccountPage() {
  const t = useTranslations('account');
  const preferences = Object.values(usePreferences());
  return (
    <div className="grid items-start gap-5 @3xl:grid-cols-2">
      <Panel title={t('password')} note={t('passwordNote')}>
        <PasswordForm />
      </Panel>
      <Panel title={t('preferences')} note={t('preferencesNote')}>
        {preferences.map((preference) => (
          <div key={preference.label} className="flex items-center justify-between gap-4 font-medium">
            {preference.label}
            <Segmented {...preference} />
          </div>
        ))}
      </Panel>
      <OwnTeams />
      <Grants own />
    </div>
  );
}

function PasswordForm() {
  const t = useTranslations('account');
  const change = useApiMutation('changePassword');
  // A new key gives a new, empty form.
  const [changes, setChanges] = useState(0);
  function onSuccess() {
    toast.success(t('changed'));
    setChanges(changes + 1);
  }
  return (
    <Form
      key={changes}
      onSubmit={(read) => change.mutate({ current: read('current'), password: read('password') }, { onSuccess })}
      mutation={change}
      submit={t('change')}
    >
      <TextField label={t('current')} name="current" type="password" autoComplete="current-password" required />
      <NewPassword label={t('new')} />
    </Form>
  );
}
