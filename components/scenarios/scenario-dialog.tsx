import { useMutation } from '@tanstack/react-query';
import { FlaskConical, Play } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { toast } from 'sonner';
import { useLocale, useTranslations } from 'use-intl';
import { CopyButton } from '@/components/patterns/copy';
import { Form, TextareaField } from '@/components/patterns/form';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { useErrorToast } from '@/components/patterns/use-action';
import { type PersistedForm, usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { api } from '@/lib/apps/console/api';
import { useApiMutation } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { ScenarioDraft } from '@/lib/domain/scenarios/schema';
import { parseScenarios } from '@/lib/domain/scenarios/yaml';
import type { Span } from '@/lib/domain/traces/schema';
import { localize, type Message, msg } from '@/lib/util/message';
import { ScenarioReasons, ScenarioStatus, ScenarioWarnings } from './scenario-result';

/** With `replaces`, a stored scenario is being edited. */
type ScenarioFields = ScenarioDraft & { replaces?: string };

export const useScenarioForm = (key: string) => usePersistedForm<ScenarioFields>(key, { text: '', warnings: [] });

export function ScenarioDialog({
  form: { values, bind, close },
  onSaved,
}: {
  form: PersistedForm<ScenarioFields>;
  onSaved(): void;
}) {
  const t = useTranslations('scenarios');
  const { text, replaces, warnings } = values;
  const save = useApiMutation('saveScenario');
  const trial = useMutation({
    mutationFn: (text: string) => api('tryScenario', { text }),
    onMutate: () => save.reset(),
  });
  // A result says nothing about a text that has been edited since.
  const result = trial.variables === text ? trial.data : undefined;
  const locale = useLocale();
  const [faults, setFaults] = useState<Message[]>([]);
  /** The server reads the text in the same way, so a mistake is shown without asking it. */
  function isReadable(): boolean {
    const found = parseScenarios(text).faults.map(({ line, message }) =>
      msg('evals.line_fault', { line, fault: message }),
    );
    setFaults(found);
    return found.length === 0;
  }
  function submit() {
    if (!isReadable()) return;
    if (trial.error) trial.reset();
    const onSuccess = () => {
      onSaved();
      close();
    };
    save.mutate({ text, replaces }, { onSuccess });
  }
  return (
    <Dialog title={t(replaces ? 'edit' : 'add')} description={t('dialogText')} onClose={close}>
      <Form onSubmit={submit} mutation={save} onCancel={close} submit={t('save')}>
        <ScenarioWarnings warnings={result?.warnings ?? warnings} />
        <TextareaField
          label={t('yaml')}
          {...bind('text')}
          required
          spellCheck={false}
          className="ident h-56 max-h-56"
        />
        <div className="flex flex-wrap items-center gap-2">
          <Button icon={Play} busy={trial.isPending} onClick={() => isReadable() && trial.mutate(text)}>
            {t('try')}
          </Button>
          <CopyButton text={text} caption={t('copy')} />
          <span role="status">{result && <ScenarioStatus result={result} />}</span>
        </div>
        {result && <ScenarioReasons result={result} />}
        {faults.length > 0 && <Notice tone="bad" title={localize(faults, locale, ' ')} />}
        <ErrorNotice error={trial.error} />
      </Form>
    </Dialog>
  );
}

export function SaveAsScenario({ span }: { span: Span }) {
  const t = useTranslations('scenarios');
  const [router, showError] = [useRouter(), useErrorToast()];
  const form = useScenarioForm(`scenario form for ${span.id}`);
  const draft = useMutation({
    mutationFn: () => api('draftScenario', { trace_id: span.trace_id, span_id: span.id }),
    onSuccess: (drafted) => form.open(drafted),
    onError: showError,
  });
  if (!useCan()('test', span.skill) || span.kind !== 'call') return null;
  const action = { label: t('open'), onClick: () => router.push(routes.routing('scenarios', { skill: span.skill })) };
  return (
    <>
      <Button size="small" icon={FlaskConical} busy={draft.isPending} onClick={() => draft.mutate()}>
        {t('saveAs')}
      </Button>
      {form.isOpen && <ScenarioDialog form={form} onSaved={() => toast.success(t('saved'), { action })} />}
    </>
  );
}
