import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { base64Of } from '@/components/patterns/files';
import { FileField, Form, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useCan } from '@/components/shell/session';
import { ApiError, api } from '@/lib/apps/console/api';
import { OPENAPI_LIMITS } from '@/lib/control/sources/openapi/schema';
import { INSTALL } from '@/lib/domain/access/team';
import type { ReadDocument } from './use-document';

const MEGABYTES = OPENAPI_LIMITS.bytes / 2 ** 20;

interface DocumentFormProps {
  document: ReadDocument | null;
  onRead(document: ReadDocument | null): void;
}

export function DocumentForm({ document, onRead }: DocumentFormProps) {
  const t = useTranslations('openapi');
  const [url, setUrl] = useState(document?.request.url ?? '');
  // Until a person edits it, the field shows the URL that the server remembers from the last import.
  const asked = document?.request.base_url;
  const [base, setBase] = useState(asked === null ? '' : asked);
  const [name, setName] = useState(document?.request.api_name ?? '');
  const [file, setFile] = useState<{ label: string; content?: string } | undefined>(
    document?.request.content ? { label: document.label, content: document.request.content } : undefined,
  );
  const reading = useMutation({
    async mutationFn(chosen?: File): Promise<ReadDocument> {
      if (chosen && chosen.size > OPENAPI_LIMITS.bytes)
        throw new ApiError('too_large', 413, t('fileHint', { size: MEGABYTES }));
      const source = chosen ? { label: chosen.name, content: await base64Of(chosen) } : url ? undefined : file;
      setFile(source);
      const request = {
        ...(source ? { content: source.content } : { url }),
        base_url: base === undefined ? undefined : base.trim() || null,
        api_name: name.trim() || undefined,
      };
      const { openapi } = await api('importSkills', { ...request, preview: true });
      if (!openapi) throw new ApiError('invalid_request', 400, t('notOpenApi'));
      return { label: source?.label ?? url, request, result: openapi };
    },
  });
  const read = (chosen?: File) => reading.mutate(chosen, { onSuccess: onRead, onError: () => onRead(null) });
  /** An edit clears the list of operations, which was read with the old values. */
  const edit = (set: (text: string) => void) => (event: { target: { value: string } }) => {
    set(event.target.value);
    reading.reset();
    onRead(null);
  };
  function choose(chosen: File | undefined) {
    if (!chosen) return;
    setUrl('');
    onRead(null);
    read(chosen);
  }
  return (
    <Panel title={t('document')} note={document?.label}>
      <Form
        onSubmit={() => read()}
        mutation={reading}
        submit={t(document ? 'readAgain' : 'read')}
        submitProps={{ disabled: !file && !url && !reading.isPending, variant: document ? 'outline' : 'primary' }}
      >
        <div className="grid gap-4 @2xl:grid-cols-2">
          <FileField
            label={t('file')}
            hint={t('fileHint', { size: MEGABYTES })}
            accept=".json,.yaml,.yml,.gz"
            onChoose={choose}
          />
          {useCan()('administer', INSTALL) && (
            <TextField
              name="url"
              label={t('url')}
              hint={t('urlHint')}
              className="ident"
              placeholder="https://api.example.com/openapi.json"
              value={url}
              onChange={edit(setUrl)}
            />
          )}
          <TextField
            name="base_url"
            label={t('baseUrl')}
            hint={t('baseUrlHint')}
            className="ident"
            value={base ?? document?.result.base_url ?? ''}
            onChange={edit(setBase)}
          />
          <TextField
            name="api_name"
            label={t('apiName')}
            hint={t('apiNameHint')}
            placeholder={document?.result.api_name}
            maxLength={100}
            value={name}
            onChange={edit(setName)}
          />
        </div>
        {document?.result.needs_base_url && <Notice tone="warn" title={t('needsBaseUrl')} />}
      </Form>
    </Panel>
  );
}
