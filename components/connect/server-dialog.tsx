import { useRouter } from 'next/navigation';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { ForwardHeadersField } from '@/components/editor/http-fields';
import { Form, TextareaField, TextField } from '@/components/patterns/form';
import type { PersistedForm } from '@/components/patterns/use-persisted-form';
import { useServerText } from '@/components/patterns/use-server-text';
import { ServerTeamField } from '@/components/teams/team-field';
import { Dialog } from '@/components/ui/dialog';
import { Segmented } from '@/components/ui/segmented';
import { ApiError } from '@/lib/apps/console/api';
import { useApiMutation } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { useConnectAccount } from './server-accounts';
import { requestOf, type ServerDraft } from './server-draft';
import { OAuthOptions, ProgramOptions, SessionOptions } from './server-options';

/** Adds an MCP server, or changes the address of one. */
export function ServerDialog({ form }: { form: PersistedForm<ServerDraft> }) {
  const { values, set, bind, close } = form;
  const t = useTranslations('upstreams');

  const router = useRouter();
  const serverText = useServerText();
  const addition = useApiMutation('addUpstream');
  const connect = useConnectAccount();
  const { error } = addition;
  const needsClient = error instanceof ApiError && error.errors.some(({ path }) => path.startsWith('oauth.client'));
  const isNew = values.revision === undefined;
  const submit = () =>
    addition.mutate(requestOf(values), {
      onSuccess({ reviews: [review], needs_account, warnings = [] }) {
        for (const warning of warnings) toast.warning(serverText(warning), { duration: 15_000 });
        close();
        // After an edit, the page stays, so that its warnings can be read.
        if (needs_account && isNew) connect.mutate(values.name.trim());
        if (review) router.push(routes.review(review.id));
      },
    });
  return (
    <Dialog title={isNew ? t('add') : values.name} description={t(isNew ? 'addText' : 'editText')} onClose={close}>
      <Form onSubmit={submit} onCancel={close} mutation={addition} submit={t('connect')}>
        <TextField label={t('name')} {...bind('name')} maxLength={32} readOnly={!isNew} required />
        <ServerTeamField value={values.team ?? ''} onChange={(team) => set({ team })} />
        <Segmented
          label={t('transport')}
          options={{ url: 'Streamable HTTP', command: 'stdio' }}
          value={values.transport}
          onChange={(transport) => set({ transport })}
        />
        {values.transport === 'url' ? (
          <div className="space-y-4">
            <TextField
              label={t('url')}
              {...bind('url')}
              className="ident"
              placeholder="https://example.com/mcp"
              required
            />
            <OAuthOptions form={form} needsClient={needsClient} />
            <TextareaField
              label={t('headers')}
              hint={t('headersHint', { example: 'Authorization: Bearer {GITHUB_TOKEN}' })}
              {...bind('headers')}
              className="ident"
            />
            <ForwardHeadersField {...bind('forward_headers')} />
          </div>
        ) : (
          <div className="space-y-4">
            <TextField label={t('command')} hint={t('commandHint')} {...bind('command')} className="ident" required />
            <TextField label={t('secrets')} hint={t('secretsHint')} {...bind('secrets')} className="ident" />
            <ProgramOptions form={form} />
          </div>
        )}
        <SessionOptions form={form} />
      </Form>
    </Dialog>
  );
}
