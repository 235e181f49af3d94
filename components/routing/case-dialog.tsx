import { useMutation, useQueryClient } from '@tanstack/react-query';
import { ListPlus } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { parse } from 'yaml';
import { Form } from '@/components/patterns/form';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { Field } from '@/components/ui/field';
import { Select, Textarea } from '@/components/ui/input';
import { api } from '@/lib/client/api';
import { useSkills } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { Case } from '@/lib/features/evals/schema';
import { MAX_QUERY } from '@/lib/features/router/schema';

/** With an `id`, it edits that case. */
export function CaseDialog({ start, onClose }: { start: Case & { id?: string }; onClose: () => void }) {
  const t = useTranslations();
  const client = useQueryClient();
  const router = useRouter();
  const skills = useSkills().data ?? [];
  const [expected, setExpected] = useState(start.expect_skill ?? '');
  const names = new Set([...skills.map(({ name }) => name), ...(start.expect_skill ? [start.expect_skill] : [])]);
  const save = useMutation({
    mutationFn(read: (name: string) => string) {
      const one = { query: read('query'), expect_skill: read('skill') || null, expect_params: parse(read('params')) };
      return start.id ? api('updateCase', { ...one, id: start.id }) : api('addCases', { cases: [one] });
    },
    onSuccess() {
      const from = skills.find(({ name }) => name === expected)?.version;
      const action = from && {
        label: t('cases.editSkill'),
        onClick: () => router.push(routes.editor({ skill: expected, from })),
      };
      toast.success(t('cases.saved'), action && expected !== start.expect_skill ? { action, duration: 15_000 } : {});
      client.invalidateQueries();
      onClose();
    },
  });
  return (
    <Dialog title={t(start.id ? 'cases.edit' : 'cases.add')} onClose={onClose}>
      <Form onSubmit={(read) => save.mutate(read)} change={save} onCancel={onClose} submit={t('cases.save')}>
        <Field label={t('cases.query')}>
          {(control) => (
            <Textarea {...control} name="query" required maxLength={MAX_QUERY} defaultValue={start.query} />
          )}
        </Field>
        <Field label={t('cases.expected')}>
          {(control) => (
            <Select {...control} name="skill" value={expected} onChange={(event) => setExpected(event.target.value)}>
              <option value="">{t('routing.none')}</option>
              {[...names].map((name) => (
                <option key={name}>{name}</option>
              ))}
            </Select>
          )}
        </Field>
        <Field label={t('cases.params')} hint={t('cases.paramsHint')}>
          {(control) => (
            <Textarea
              {...control}
              // Another skill takes other parameters.
              key={expected}
              name="params"
              className="ident"
              defaultValue={
                start.expect_params && expected === start.expect_skill ? JSON.stringify(start.expect_params) : ''
              }
            />
          )}
        </Field>
      </Form>
    </Dialog>
  );
}

export function AddCase({ start }: { start: Case }) {
  const t = useTranslations('cases');
  const [isOpen, setOpen] = useState(false);
  if (!useCan()('propose')) return null;
  return (
    <>
      <Button size="small" icon={ListPlus} onClick={() => setOpen(true)}>
        {t('add')}
      </Button>
      {isOpen && <CaseDialog start={start} onClose={() => setOpen(false)} />}
    </>
  );
}
