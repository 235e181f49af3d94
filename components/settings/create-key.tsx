import { KeyRound } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Form, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { commaList } from '@/components/patterns/parse-text';
import { useDebounced } from '@/components/patterns/use-debounced';
import { type PersistedForm, usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useServerText } from '@/components/patterns/use-server-text';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import type { OutputOf } from '@/lib/api/contract';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import type { NewApiKey } from '@/lib/control/access/schema';
import { scopeWarnings } from '@/lib/domain/access/key-scope';
import { keyRoleSchema } from '@/lib/domain/access/roles';
import type { Localizable } from '@/lib/util/message';
import { RoleField } from './role-field';

export type CreatedKey = OutputOf<'createKey'>;
type KeyDraft = Record<'name' | 'tags' | 'groups', string> & { role: NewApiKey['role'] };

const NEW_KEY: KeyDraft = { name: '', role: 'agent', tags: '', groups: '' };

interface CreateKeyProps {
  /** Offers no other role. */
  forAgent?: boolean;
  onCreated: (key: CreatedKey) => void;
}

/** The button that makes a key, and its dialog. */
export function CreateKey(props: CreateKeyProps) {
  const t = useTranslations('keys');
  const form = usePersistedForm(props.forAgent ? 'agent key form' : 'key form', NEW_KEY);
  return (
    <>
      <Button variant="primary" icon={KeyRound} onClick={() => form.open()}>
        {t('create')}
      </Button>
      {form.isOpen && <KeyDialog {...props} form={form} />}
    </>
  );
}

function KeyDialog({ forAgent, onCreated, form }: CreateKeyProps & { form: PersistedForm<KeyDraft> }) {
  const t = useTranslations('keys');
  const creation = useApiMutation('createKey');
  const { name, role, tags, groups } = form.values;
  async function create() {
    const scope = role === 'agent' && { tags: commaList(tags), groups: commaList(groups) };
    // A callback of `mutate` would not run if the person left the page, and the key would be lost. The form shows any error.
    const key = await creation.mutateAsync({ name, role, ...scope }).catch(() => null);
    if (!key) return;
    form.close();
    onCreated(key);
  }
  return (
    <Dialog title={t('create')} onClose={form.close}>
      <Form onSubmit={create} onCancel={form.close} mutation={creation} submit={t('create')}>
        <TextField label={t('name')} hint={t('nameHint')} {...form.bind('name')} maxLength={80} required />
        {!forAgent && <RoleField roles={keyRoleSchema.options} {...form.bind('role')} />}
        {role === 'agent' && <ScopeFields form={form} />}
      </Form>
    </Dialog>
  );
}

/** A key's tags and groups cannot be changed later, so a mistake is pointed out while they are typed. */
function ScopeFields({ form: { values, bind } }: { form: PersistedForm<KeyDraft> }) {
  const t = useTranslations('keys');
  const released = useSkills().data?.filter(({ version, rollout }) => version ?? rollout);
  const scope = { tags: commaList(useDebounced(values.tags)), groups: commaList(useDebounced(values.groups)) };
  return (
    <>
      <div className="grid grid-cols-2 gap-x-3 gap-y-1.5">
        <TextField label={t('onlyTags')} {...bind('tags')} />
        <TextField label={t('onlyGroups')} {...bind('groups')} />
        <p className="col-span-full text-xs text-muted">{t('scopeHint')}</p>
      </div>
      <KeyWarnings warnings={released && scopeWarnings(scope, released)} />
    </>
  );
}

export function KeyWarnings({ name, warnings = [] }: { name?: string; warnings?: Localizable[] }) {
  const t = useTranslations('keys');
  const serverText = useServerText();
  if (!warnings.length) return null;
  return (
    <Notice tone="warn" title={name ? t('checkScopeOf', { name }) : t('checkScope')}>
      {bullets(warnings.map(serverText))}
    </Notice>
  );
}
