import { ListPlus } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { parseDocument } from 'yaml';
import { Form, SelectField, TextareaField } from '@/components/patterns/form';
import { type PersistedForm, usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { selectOptions } from '@/components/ui/input';
import { hasErrorCode } from '@/lib/apps/console/api';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import { MAX_QUERY } from '@/lib/domain/call/schema';
import { routes } from '@/lib/domain/console-routes';
import type { EvalCase } from '@/lib/domain/evals/schema';
import { isObject, type JsonObject } from '@/lib/util/json';

/** With an `id` and a `revision`, it is a stored case that is being edited. */
type InitialCase = EvalCase & { id?: string; revision?: string };

interface CaseDraft {
  start: InitialCase;
  query: string;
  /** Empty means that no skill fits. */
  skill: string;
  /** What was typed for each skill, since each takes other parameters. */
  params: Record<string, string>;
}

export function toCaseDraft(start: InitialCase): CaseDraft {
  const { query, expect_skill, expect_params } = start;
  const skill = expect_skill ?? '';
  return { start, query, skill, params: { [skill]: expect_params ? JSON.stringify(expect_params) : '' } };
}

export const useCaseForm = (key: string) => usePersistedForm(key, toCaseDraft({ query: '', expect_skill: null }));

/** Null if nothing was typed, and undefined if it is not an object. */
function readParams(text: string): JsonObject | null | undefined {
  const document = parseDocument(text);
  const value = document.errors.length ? undefined : document.toJS();
  return value === null || isObject(value) ? value : undefined;
}

export function CaseDialog({ form: { values, set, bind, close } }: { form: PersistedForm<CaseDraft> }) {
  const t = useTranslations();
  const router = useRouter();
  const can = useCan();
  const skills = useSkills().data?.filter((skill) => can('addCases', skill)) ?? [];
  const [add, update] = [useApiMutation('addCases'), useApiMutation('updateCase')];
  const [hasBadParams, setBadParams] = useState(false);
  const { start, query, skill } = values;
  const params = Object.hasOwn(values.params, skill) ? (values.params[skill] ?? '') : '';
  const names = new Set([
    ...skills.map(({ name }) => name),
    ...(start.expect_skill && can('addCases', start.expect_skill) ? [start.expect_skill] : []),
  ]);
  // A case that expects no skill belongs to the skill that was wrongly chosen, if there was one.
  const mayExpectNone = can('addCases', (start.id && start.wrong_choice) || null);
  // Once the server has said that this query has a case, the person may choose to replace it.
  const replace = hasErrorCode(add.error, 'conflict') && Object(add.variables?.cases[0]).query === query;

  function onSuccess() {
    const from = skills.find(({ name }) => name === skill)?.version;
    const action = from && { label: t('cases.editSkill'), onClick: () => router.push(routes.editor({ skill, from })) };
    toast.success(t('cases.saved'), action && skill !== start.expect_skill ? { action, duration: 15_000 } : {});
    close();
  }
  function save(replace: boolean) {
    const expect_params = readParams(params);
    setBadParams(expect_params === undefined);
    if (expect_params === undefined) return;
    const one = { query, expect_skill: skill || null, expect_params };
    if (start.id) update.mutate({ ...one, id: start.id, revision: start.revision }, { onSuccess });
    else add.mutate({ cases: [one], replace }, { onSuccess });
  }
  return (
    <Dialog title={t(start.id ? 'cases.edit' : 'cases.add')} onClose={close}>
      <Form onSubmit={() => save(false)} mutation={start.id ? update : add} onCancel={close} submit={t('cases.save')}>
        <TextareaField label={t('cases.query')} {...bind('query')} required maxLength={MAX_QUERY} />
        <SelectField
          label={t('cases.expected')}
          {...bind('skill')}
          value={names.has(skill) ? skill : ''}
          required={!mayExpectNone}
        >
          <option value="">{mayExpectNone && t('routing.none')}</option>
          {selectOptions([...names])}
        </SelectField>
        <TextareaField
          label={t('cases.params')}
          hint={t('cases.paramsHint')}
          error={hasBadParams ? t('cases.badParams', { example: 'order_id: ORD1001' }) : undefined}
          name="params"
          className="ident"
          value={params}
          onChange={({ target }) => set({ params: { ...values.params, [skill]: target.value } })}
        />
        {replace && <Button onClick={() => save(true)}>{t('cases.replace')}</Button>}
      </Form>
    </Dialog>
  );
}

export function AddCase({ start }: { start: EvalCase }) {
  const t = useTranslations('cases');
  const form = useCaseForm(`case form for ${start.query}`);
  if (!useCan()('propose')) return null;
  return (
    <>
      <Button size="small" icon={ListPlus} onClick={() => form.open(toCaseDraft(start))}>
        {t('add')}
      </Button>
      {form.isOpen && <CaseDialog form={form} />}
    </>
  );
}
