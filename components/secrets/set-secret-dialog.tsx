import { useState } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { Form, TextareaField, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { TeamField } from '@/components/teams/team-field';
import { Checkbox } from '@/components/ui/checkbox';
import { cn } from '@/components/ui/cn';
import { Dialog } from '@/components/ui/dialog';
import { useApiMutation } from '@/lib/apps/console/queries';
import { SECRET_NAME, type Secret, type SecretRef } from '@/lib/control/secrets/schema';

interface SetSecretProps {
  /** With a name, only the value is asked for. */
  target: SecretRef;
  stored: Secret[];
  onClose(): void;
}

/** The value is never kept in the browser's storage, as other forms' fields are. */
export function SetSecretDialog({ target, stored, onClose }: SetSecretProps) {
  const t = useTranslations('secrets');
  const [typedName, setName] = useState(target.name);
  const [team, setTeam] = useState(target.team ?? '');
  const [isShown, setShown] = useState(false);
  const storing = useApiMutation('setSecret');
  const name = typedName.trim();
  const exists = stored.some((secret) => secret.name === name && (secret.team ?? '') === team);
  // A name goes into the request's address, so a value that was pasted in its place must not be sent.
  const isBadName = name !== '' && !SECRET_NAME.test(name);
  function store(read: (field: string) => string) {
    if (!name || isBadName) return;
    storing.mutateAsync({ name, team: team || null, value: read('value') }).then(
      ({ warnings = [] }) => {
        toast.success(t('stored', { name }));
        for (const warning of warnings) toast.warning(String(warning));
        onClose();
      },
      () => {},
    );
  }
  const title = target.name ? t('setTitle', { name }) : t('add');
  return (
    <Dialog title={title} description={target.team && t('ofTeam', { team: target.team })} onClose={onClose}>
      <Form onSubmit={store} onCancel={onClose} mutation={storing} submit={t('store')}>
        {!target.name && (
          <>
            <TextField
              name="name"
              label={t('name')}
              hint={t('nameHint')}
              error={isBadName ? t('badName') : undefined}
              value={typedName}
              onChange={(event) => setName(event.target.value)}
              className="ident"
              required
            />
            <TeamField permission="administer" value={team} onChange={setTeam} hint={t('teamHint')} />
          </>
        )}
        <TextareaField
          name="value"
          label={t('value')}
          hint={t('valueHint')}
          autoComplete="off"
          autoCapitalize="off"
          className={cn('ident max-h-48', !isShown && '[-webkit-text-security:disc]')}
          required
        />
        <Checkbox label={t('show')} checked={isShown} onChange={(event) => setShown(event.target.checked)} />
        {exists && !storing.isPending && <Notice tone="warn" title={t('replaces', { name })} />}
      </Form>
    </Dialog>
  );
}
