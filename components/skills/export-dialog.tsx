import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { saveFile } from '@/components/patterns/files';
import { Form } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { Segmented } from '@/components/ui/segmented';
import { api } from '@/lib/apps/console/api';
import type { ExportRequest } from '@/lib/control/sources/import-export/schema';

const FORMATS = {
  agent_skills: 'Agent Skills',
  openai: 'OpenAI',
  openai_responses: 'OpenAI Responses',
  anthropic: 'Anthropic',
  gemini: 'Gemini',
  mcp: 'MCP',
};

/** Exports one skill, or all that agents are offered. */
export function ExportButton({ skill }: { skill?: string }) {
  const t = useTranslations('exchange');
  const [format, setFormat] = useState<ExportRequest['format'] | null>(null);
  const serverText = useServerText();
  const close = () => setFormat(null);
  const saving = useMutation({
    mutationFn: async (asked: ExportRequest) => {
      const exported = await api('exportSkills', asked);
      saveFile(exported);
      return exported.warnings;
    },
    // The dialog stays open to show any warnings.
    onSuccess: (warnings) => warnings.length === 0 && close(),
  });
  function choose(chosen: ExportRequest['format']) {
    saving.reset();
    setFormat(chosen);
  }
  return (
    <>
      <Button icon={Download} onClick={() => choose('agent_skills')}>
        {t('export')}
      </Button>
      {format && (
        <Dialog title={skill ? t('exportOne', { skill }) : t('exportAll')} onClose={close}>
          <Form
            onSubmit={() => saving.mutate({ format, skill })}
            onCancel={close}
            mutation={saving}
            submit={t('download')}
          >
            <Segmented label={t('format')} options={FORMATS} value={format} onChange={choose} />
            <p className="text-muted">{t(format === 'agent_skills' ? 'asFolders' : 'asTools')}</p>
            {saving.data && (
              <Notice tone="warn" title={t('exportedWithWarnings')}>
                <div className="max-h-48 overflow-y-auto">{bullets(saving.data.map((text) => serverText(text)))}</div>
              </Notice>
            )}
          </Form>
        </Dialog>
      )}
    </>
  );
}
