import { useMutation } from '@tanstack/react-query';
import { useTranslations } from 'use-intl';
import { Form, TextField } from '@/components/patterns/form';
import { Panel } from '@/components/patterns/panel';
import { usePersistedForm } from '@/components/patterns/use-persisted-form';
import type { RequestOf } from '@/lib/api/contract';
import { api } from '@/lib/apps/console/api';
import { MAX_QUERY } from '@/lib/domain/call/schema';
import { Candidates } from './candidates';
import { AddCase } from './case-dialog';

export function TryQuery() {
  const t = useTranslations();
  const route = useMutation({ mutationFn: (request: RequestOf<'route'>) => api('route', request) });
  const { values, bind } = usePersistedForm('tried routing', { query: '', subject: '' });
  const { data, variables } = route;
  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-2">
      <Panel title={t('routing.tabs.try')}>
        <Form
          submit={t('routing.route')}
          mutation={route}
          onSubmit={() => route.mutate({ ...values, subject: values.subject || undefined })}
        >
          <TextField {...bind('query')} label={t('cases.query')} required maxLength={MAX_QUERY} />
          <TextField
            {...bind('subject')}
            label={t('traces.filters.subject')}
            hint={t('routing.subjectHint')}
            maxLength={256}
          />
        </Form>
      </Panel>
      {data && variables && (
        <Panel
          title={t('routing.candidates')}
          note={t(`routing.methods.${data.method}`)}
          actions={<AddCase start={{ query: variables.query, expect_skill: data.decision }} />}
        >
          <Candidates routing={data} />
        </Panel>
      )}
    </div>
  );
}
