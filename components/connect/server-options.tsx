// The parts of the server dialog that most servers do not need.

import { useTranslations } from 'use-intl';
import { SelectField, TextareaField, TextField } from '@/components/patterns/form';
import type { PersistedForm } from '@/components/patterns/use-persisted-form';
import { Checkbox } from '@/components/ui/checkbox';
import { Disclosure } from '@/components/ui/disclosure';
import { ACCOUNT_PAGE } from '@/lib/domain/call/account-link';
import { sessionLimitsOf } from '@/lib/domain/skill/mcp-server';
import type { ServerDraft } from './server-draft';

type OptionsProps = { form: PersistedForm<ServerDraft> };

const SUMMARY = 'font-medium text-muted';

/** `needsClient` says that the server has refused the form for its client. */
export function OAuthOptions({ form: { values, bind }, needsClient }: OptionsProps & { needsClient: boolean }) {
  const t = useTranslations('serverOptions');
  const { account, client_id, scope, revision } = values;
  return (
    <>
      <SelectField label={t('account')} hint={account ? t(`accountHint.${account}`) : undefined} {...bind('account')}>
        <option value="">{t('accounts.none')}</option>
        <option value="shared">{t('accounts.shared')}</option>
        <option value="per_user">{t('accounts.per_user')}</option>
      </SelectField>
      {account && (
        <Disclosure
          key={String(needsClient)}
          summary={t('client')}
          summaryClassName={SUMMARY}
          startOpen={needsClient || Boolean(client_id || scope)}
        >
          <div className="mt-3 space-y-4">
            <TextField
              label={t('clientId')}
              hint={t('clientIdHint', { path: ACCOUNT_PAGE })}
              {...bind('client_id')}
              className="ident"
            />
            <TextField
              label={t('clientSecret')}
              hint={t('clientSecretHint', { example: '{CRM_CLIENT_SECRET}' })}
              {...bind('client_secret')}
              className="ident"
            />
            <TextField label={t('scope')} hint={t('scopeHint')} {...bind('scope')} className="ident" />
          </div>
        </Disclosure>
      )}
      {account && revision && <p className="text-xs text-muted">{t('editWarning')}</p>}
    </>
  );
}

export function ProgramOptions({ form: { values, bind } }: OptionsProps) {
  const t = useTranslations('serverOptions');
  return (
    <Disclosure summary={t('program')} summaryClassName={SUMMARY} startOpen={Boolean(values.env || values.cwd)}>
      <div className="mt-3 space-y-4">
        <TextareaField
          label={t('env')}
          hint={t('envHint', { example: 'API_KEY={SHOP_API_KEY}' })}
          {...bind('env')}
          className="ident"
        />
        <TextField label={t('cwd')} {...bind('cwd')} className="ident" />
      </div>
    </Disclosure>
  );
}

export function SessionOptions({ form: { values, bind, set } }: OptionsProps) {
  const t = useTranslations('serverOptions');
  const { transport, sessions, max_sessions, session_idle_seconds, pass_roots } = values;
  const usual = sessionLimitsOf({ command: transport === 'command' ? [] : undefined });
  return (
    <Disclosure
      summary={t('sessions')}
      summaryClassName={SUMMARY}
      startOpen={Boolean(sessions || max_sessions || session_idle_seconds || pass_roots)}
    >
      <div className="mt-3 space-y-4">
        <SelectField label={t('sharing')} hint={t(`sharingHint.${transport}`)} {...bind('sessions')}>
          <option value="">{t('sharings.automatic')}</option>
          <option value="per_subject">{t('sharings.per_subject')}</option>
          <option value="shared">{t('sharings.shared')}</option>
        </SelectField>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label={t('maxSessions')}
            hint={t('maxSessionsHint')}
            type="number"
            min={1}
            max={4096}
            placeholder={String(usual.max)}
            {...bind('max_sessions')}
          />
          <TextField
            label={t('idle')}
            hint={t('idleHint')}
            type="number"
            min={1}
            max={86_400}
            placeholder={String(usual.idleMs / 1000)}
            {...bind('session_idle_seconds')}
          />
        </div>
        <div>
          <Checkbox
            label={t('passRoots')}
            checked={pass_roots}
            onChange={({ target }) => set({ pass_roots: target.checked })}
          />
          <p className="text-xs text-muted">{t('passRootsHint')}</p>
        </div>
      </div>
    </Disclosure>
  );
}
