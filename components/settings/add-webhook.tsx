import { Plus } from 'lucide-react';
import { useLocale, useTranslations } from 'use-intl';
import { useApprovalCount } from '@/components/approvals/use-approvals';
import { SelectField, TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { TeamField } from '@/components/teams/team-field';
import { Checkbox } from '@/components/ui/checkbox';
import { Field } from '@/components/ui/field';
import { selectOptions } from '@/components/ui/input';
import { type AlertTopic, formatSchema, topicSchema } from '@/lib/observe/alerts/schema';
import { SecretDialog } from './secret-dialog';

const ALL_TOPICS = Object.fromEntries(topicSchema.options.map((topic) => [topic, true])) as Record<AlertTopic, boolean>;
const NEW_WEBHOOK = { name: '', url: '', format: 'slack', secret: '', team: '', ...ALL_TOPICS };

/** These chats give the secret that signs a message. For other formats the server makes one, or none is used. */
const takesSecret = (format: string): boolean => format === 'feishu' || format === 'dingtalk';

export function AddWebhook() {
  const t = useTranslations('alerts');
  const locale = useLocale();
  const [secret, setSecret, forgetSecret] = usePersistedState<string | null>('new webhook secret', null);
  const hasApprovals = useApprovalCount()?.in_use;
  const topics = topicSchema.options.filter((topic) => topic !== 'approval' || hasApprovals);
  return (
    <>
      <FormButton
        operation="createWebhook"
        button={{ variant: 'primary', icon: Plus }}
        title={t('add')}
        initial={NEW_WEBHOOK}
        toInput={(values) => ({
          name: values.name,
          url: values.url,
          format: formatSchema.parse(values.format),
          secret: (takesSecret(values.format) && values.secret) || undefined,
          // With every box ticked, the webhook also gets approvals, which have no box until a skill needs them.
          topics: topics.every((topic) => values[topic])
            ? topicSchema.options
            : topics.filter((topic) => values[topic]),
          locale,
          team: values.team || undefined,
        })}
        onDone={(made) => setSecret(made.secret ?? null)}
      >
        {({ values, set, bind, bindCheckbox }) => (
          <>
            <TextField label={t('name')} {...bind('name')} maxLength={80} required />
            <TeamField
              permission="administer"
              hint={t('teamHint')}
              value={values.team}
              onChange={(team) => set({ team })}
            />
            <SelectField label={t('format')} {...bind('format')}>
              {selectOptions(formatSchema.options, (format) => t(`formats.${format}`))}
            </SelectField>
            <TextField label={t('url')} {...bind('url')} type="url" required />
            {takesSecret(values.format) && <TextField label={t('secret')} hint={t('secretHint')} {...bind('secret')} />}
            <Field label={t('sends')}>
              {(control) => (
                <fieldset {...control} name="topics" aria-label={t('sends')} className="grid gap-1 sm:grid-cols-2">
                  {topics.map((topic) => (
                    <Checkbox key={topic} label={t(`topics.${topic}`)} {...bindCheckbox(topic)} />
                  ))}
                </fieldset>
              )}
            </Field>
          </>
        )}
      </FormButton>
      {secret && (
        <SecretDialog
          title={t('ready')}
          text={t('readyText')}
          label={t('secret')}
          secret={secret}
          onClose={forgetSecret}
        />
      )}
    </>
  );
}
