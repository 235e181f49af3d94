import { Plus } from 'lucide-react';
import { useLocale, useTranslations } from 'use-intl';
import { useApprovalCount } from '@/components/approvals/use-approvals';
import { Form, SelectField, TextField } from '@/components/patterns/form';
import { usePersistedForm } from '@/components/patterns/use-persisted-form';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { TeamField } from '@/components/teams/team-field';
import { Button } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Dialog } from '@/components/ui/dialog';
import { Field } from '@/components/ui/field';
import { selectOptions } from '@/components/ui/input';
import { useApiMutation } from '@/lib/apps/console/queries';
import { type AlertTopic, formatSchema, topicSchema } from '@/lib/observe/alerts/schema';
import { SecretDialog } from './secret-dialog';

const ALL_TOPICS = Object.fromEntries(topicSchema.options.map((topic) => [topic, true])) as Record<AlertTopic, boolean>;
const NEW_WEBHOOK = { name: '', url: '', format: 'slack', secret: '', team: '', ...ALL_TOPICS };

export function AddWebhook() {
  const t = useTranslations('alerts');
  const locale = useLocale();
  const form = usePersistedForm('new webhook', NEW_WEBHOOK);
  const { values, bind } = form;
  const isSigned = values.format === 'feishu' || values.format === 'dingtalk';
  const [secret, setSecret, forgetSecret] = usePersistedState<string | null>('new webhook secret', null);
  const creation = useApiMutation('createWebhook');
  // A new webhook still gets the hidden topic, so that the first call that waits is announced.
  const hasApprovals = useApprovalCount()?.in_use;
  const topics = topicSchema.options.filter((topic) => topic !== 'approval' || hasApprovals);
  function close() {
    form.close();
    creation.reset();
  }
  function add() {
    const webhook = {
      name: values.name,
      url: values.url,
      format: formatSchema.parse(values.format),
      secret: (isSigned && values.secret) || undefined,
      // Whoever asks for everything also gets the topic that is not shown yet.
      topics: topics.every((topic) => values[topic]) ? topicSchema.options : topics.filter((topic) => values[topic]),
      locale,
      team: values.team || undefined,
    };
    // Unlike a callback of `mutate`, this also runs after the person has left the page. The form shows any error.
    creation.mutateAsync(webhook).then(
      (made) => {
        setSecret(made.secret ?? null);
        close();
      },
      () => {},
    );
  }
  return (
    <>
      <Button variant="primary" icon={Plus} onClick={() => form.set({})}>
        {t('add')}
      </Button>
      {form.isOpen && (
        <Dialog title={t('add')} onClose={close}>
          <Form onSubmit={add} onCancel={close} mutation={creation} submit={t('add')}>
            <TextField label={t('name')} {...bind('name')} maxLength={80} required />
            <TeamField
              permission="administer"
              hint={t('teamHint')}
              value={values.team}
              onChange={(team) => form.set({ team })}
            />
            <SelectField label={t('format')} {...bind('format')}>
              {selectOptions(formatSchema.options, (format) => t(`formats.${format}`))}
            </SelectField>
            <TextField label={t('url')} {...bind('url')} type="url" required />
            {isSigned && <TextField label={t('secret')} hint={t('secretHint')} {...bind('secret')} />}
            <Field label={t('sends')}>
              {(control) => (
                <fieldset {...control} name="topics" aria-label={t('sends')} className="grid gap-1 sm:grid-cols-2">
                  {topics.map((topic) => (
                    <Checkbox key={topic} label={t(`topics.${topic}`)} {...form.bindCheckbox(topic)} />
                  ))}
                </fieldset>
              )}
            </Field>
          </Form>
        </Dialog>
      )}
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
