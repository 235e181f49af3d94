import { useMutation } from '@tanstack/react-query';
import { Upload } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { useDocument } from '@/components/openapi/use-document';
import { base64Of } from '@/components/patterns/files';
import { FileField, Form, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { type PersistedForm, usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useServerText } from '@/components/patterns/use-server-text';
import { NewSkillsTeamField } from '@/components/teams/team-field';
import { Badge } from '@/components/ui/badge';
import { Button, ButtonLink } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { ApiError, api } from '@/lib/apps/console/api';
import { useApiMutation } from '@/lib/apps/console/queries';
import { IMPORT_LIMITS, type ImportResult } from '@/lib/control/sources/import-export/schema';
import { routes } from '@/lib/domain/console-routes';

const MAX_SHOWN = 200;
const MEGABYTES = IMPORT_LIMITS.fileBytes / 2 ** 20;

export function ImportButton() {
  const t = useTranslations('exchange');
  const form = usePersistedForm('import', { note: '', team: '' });
  return (
    <>
      <Button icon={Upload} onClick={() => form.set({})}>
        {t('import')}
      </Button>
      {form.isOpen && <ImportDialog {...form} />}
    </>
  );
}

function ImportDialog({ values, bind, set, close }: PersistedForm<{ note: string; team: string }>) {
  const t = useTranslations('exchange');

  const tOpenApi = useTranslations('openapi');
  const router = useRouter();
  const [, setDocument] = useDocument();
  const proposal = useApiMutation('importSkills');
  const preview = useMutation({
    async mutationFn(file: File) {
      if (file.size > IMPORT_LIMITS.fileBytes) throw new ApiError('too_large', 413, t('fileHint', { size: MEGABYTES }));
      const content = await base64Of(file);
      return { content, label: file.name, ...(await api('importSkills', { content, preview: true })) };
    },
  });
  const count = preview.data?.skills.filter(({ change }) => change !== 'same').length ?? 0;
  function choose(file: File | undefined) {
    proposal.reset();
    if (!file) return preview.reset();
    preview.mutate(file, {
      // Its operations are chosen on a page of their own.
      onSuccess({ content, label, openapi }) {
        if (!openapi) return;
        setDocument({ label, request: { content }, result: openapi });
        close();
        router.push(routes.connect('openapi'));
      },
    });
  }
  function onSuccess({ review_id }: ImportResult) {
    close();
    router.push(review_id ? routes.review(review_id) : routes.reviews);
  }
  const propose = () =>
    proposal.mutate(
      { content: preview.data?.content ?? '', note: values.note, team: values.team || null },
      { onSuccess },
    );
  return (
    <Dialog title={t('importTitle')} description={t('importText')} onClose={close}>
      <Form
        onSubmit={propose}
        onCancel={close}
        mutation={{ isPending: preview.isPending || proposal.isPending, error: preview.error ?? proposal.error }}
        submit={t('propose', { count })}
        submitProps={{ disabled: count === 0 }}
      >
        <FileField
          label={t('file')}
          hint={t('fileHint', { size: MEGABYTES })}
          accept=".zip,.json,.yaml,.yml,.gz"
          onChoose={choose}
        />
        <ButtonLink size="small" href={routes.connect('openapi')} onClick={close}>
          {tOpenApi('title')}
        </ButtonLink>
        {preview.data && <Preview {...preview.data} />}
        <NewSkillsTeamField value={values.team} onChange={(team) => set({ team })} />
        <TextField label={t('note')} {...bind('note')} maxLength={1000} />
      </Form>
    </Dialog>
  );
}

function Preview({ skills, problems }: ImportResult) {
  const serverText = useServerText();
  const t = useTranslations('exchange');
  return (
    <>
      {(['error', 'warning'] as const).map((severity) => {
        const found = problems.filter((problem) => problem.severity === severity);
        const title = t(severity === 'error' ? 'leftOut' : 'warnings', { count: found.length });
        return (
          found.length > 0 && (
            <Notice key={severity} tone={severity === 'error' ? 'bad' : 'warn'} title={title}>
              {found.slice(0, MAX_SHOWN).map(({ file, line, message, remedy }) => (
                <p key={`${file} ${line} ${message}`}>
                  <code className="ident">{line ? `${file}:${line}` : file}</code> {serverText(message)}{' '}
                  {serverText(remedy ?? '')}
                </p>
              ))}
            </Notice>
          )
        );
      })}
      {skills.length === 0 && <Notice tone="warn" title={t('none')} />}
      <ul className="divide-y rounded-lg border empty:hidden">
        {skills.slice(0, MAX_SHOWN).map(({ name, description, change }) => (
          <li key={name} className="flex items-center gap-2 px-3 py-1.5">
            <span className="ident max-w-1/2 truncate font-medium">{name}</span>
            <span className="flex-1 truncate text-muted">{description}</span>
            <Badge tone={change === 'same' ? 'neutral' : 'accent'}>{t(`changes.${change}`)}</Badge>
          </li>
        ))}
        {skills.length > MAX_SHOWN && (
          <li className="px-3 py-1.5 text-muted">{t('more', { count: skills.length - MAX_SHOWN })}</li>
        )}
      </ul>
    </>
  );
}
