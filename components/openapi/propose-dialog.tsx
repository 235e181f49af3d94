import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { Form, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { NewSkillsTeamField } from '@/components/teams/team-field';
import { Dialog } from '@/components/ui/dialog';
import { useApiMutation } from '@/lib/apps/console/queries';
import { SECRET_NAME } from '@/lib/control/secrets/schema';
import type { ImportResult } from '@/lib/control/sources/import-export/schema';
import type { OperationSummary } from '@/lib/control/sources/openapi/schema';
import { mapValues } from '@/lib/util/collections';
import type { Proposed } from './first-call';
import type { ReadDocument } from './use-document';

interface ProposeDialogProps {
  document: ReadDocument;
  chosen: OperationSummary[];
  onProposed(next: Proposed): void;
  onClose(): void;
}

/** The operation for a first call: a read, with as few path parameters as possible. */
function easiestOf(operations: OperationSummary[]): OperationSummary | undefined {
  const effort = ({ method, path }: OperationSummary) => (method === 'GET' ? 0 : 100) + path.split('{').length;
  return operations.toSorted((a, b) => effort(a) - effort(b))[0];
}

export function ProposeDialog({ document, chosen, onProposed, onClose }: ProposeDialogProps) {
  const t = useTranslations('openapi');
  const tImport = useTranslations('exchange');
  const tSecrets = useTranslations('secrets');
  const proposal = useApiMutation('importSkills');
  const [team, setTeam] = useState('');
  const [typed, setTyped] = useState<Record<string, string>>({});
  const schemes = new Map(chosen.flatMap(({ secrets }) => secrets.map((one) => [one.for, one.name])));
  const parameters = chosen.flatMap(({ warnings }) => warnings.filter(({ kind }) => kind === 'credential'));
  const hosts = [...new Set(chosen.map(({ host }) => host))];
  const isBad = (text = '') => text.trim() !== '' && !SECRET_NAME.test(text.trim());

  function onSuccess({ review_id, openapi }: ImportResult) {
    const first = easiestOf(openapi?.operations.filter(({ change }) => change === 'new' || change === 'changed') ?? []);
    if (review_id && first) onProposed({ reviewId: review_id, skill: first.skill });
  }
  function propose(read: (name: string) => string) {
    if (Object.values(typed).some(isBad)) return;
    // A parameter whose field is empty stays a parameter.
    const edited = Object.entries(typed).filter(([key, text]) => schemes.has(key) || text.trim());
    const secrets = mapValues(Object.fromEntries(edited), (text) => text.trim() || null);
    const only = chosen.map(({ id }) => id);
    const { api_name } = document.result;
    proposal.mutate(
      { ...document.request, api_name, only, secrets, team: team || null, note: read('note') },
      { onSuccess },
    );
  }
  return (
    <Dialog title={t('proposeTitle')} description={t('proposeText', { hosts: hosts.join(', ') })} onClose={onClose}>
      <Form
        onSubmit={propose}
        onCancel={onClose}
        mutation={proposal}
        submit={tImport('propose', { count: chosen.length })}
      >
        {[...new Set([...schemes.keys(), ...parameters.map(({ detail }) => detail)])].map((key) => (
          <TextField
            key={key}
            label={t('secretFor', { name: key })}
            hint={t(schemes.has(key) ? 'schemeHint' : 'parameterHint')}
            error={isBad(typed[key]) ? tSecrets('badName') : undefined}
            className="ident"
            value={typed[key] ?? schemes.get(key) ?? ''}
            onChange={({ target }) => setTyped({ ...typed, [key]: target.value })}
          />
        ))}
        <NewSkillsTeamField value={team} onChange={setTeam} />
        <TextField name="note" label={tImport('note')} maxLength={1000} />
        {proposal.data?.review_id === null && <Notice tone="neutral" title={t('nothingChanged')} />}
      </Form>
    </Dialog>
  );
}
