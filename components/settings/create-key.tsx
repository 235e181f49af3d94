import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Form, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { commaList } from '@/components/patterns/parse-text';
import { useDebounced } from '@/components/patterns/use-debounced';
import { type PersistedForm, usePersistedForm } from '@/components/patterns/use-persisted-form';
import { useServerText } from '@/components/patterns/use-server-text';
import { TeamField } from '@/components/teams/team-field';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import { type CreatedKey, MAX_RATE_PER_MINUTE, type NewApiKey } from '@/lib/control/access/keys/schema';
import { scopeWarnings } from '@/lib/domain/access/key-scope';
import { isProgramRole, keyRoleSchema } from '@/lib/domain/access/roles';
import type { Localizable } from '@/lib/util/message';
import { expiryOf, LifetimeField } from './key-expiry';
import { RoleField } from './role-field';

type KeyDraft = Record<'name' | 'team' | 'tags' | 'groups' | 'skills' | 'expires_at' | 'rate_per_minute', string> & {
  role: NewApiKey['role'];
};

const NEW_KEY: KeyDraft = {
  name: '',
  role: 'agent',
  team: '',
  tags: '',
  groups: '',
  skills: '',
  expires_at: 'never',
  rate_per_minute: '',
};

const scopeOf = ({ tags, groups, skills }: Pick<KeyDraft, 'tags' | 'groups' | 'skills'>) => ({
  tags: commaList(tags),
  groups: commaList(groups),
  skills: commaList(skills),
});

interface CreateKeyProps {
  /** Offers no other role. */
  only?: NewApiKey['role'];
  label?: string;
  onCreated: (key: CreatedKey) => void;
}

/** The button that makes a key, and its dialog. */
export function CreateKey(props: CreateKeyProps) {
  const t = useTranslations('keys');
  const { only, label = t('create') } = props;
  const form = usePersistedForm(only ? `${only} key form` : 'key form', { ...NEW_KEY, role: only ?? NEW_KEY.role });
  return (
    <>
      <Button variant="primary" icon={KeyRound} onClick={() => form.open()}>
        {label}
      </Button>
      {form.isOpen && <KeyDialog {...props} form={form} />}
    </>
  );
}

function KeyDialog({ only, label, onCreated, form }: CreateKeyProps & { form: PersistedForm<KeyDraft> }) {
  const t = useTranslations('keys');
  const creation = useApiMutation('createKey');
  const [openedAt] = useState(() => new Date());
  const { name, role, team, expires_at, rate_per_minute } = form.values;
  async function create() {
    const limits = {
      team: team || null,
      expires_at: expiryOf(expires_at, openedAt),
      rate_per_minute: rate_per_minute ? Number(rate_per_minute) : null,
      ...(isProgramRole(role) && scopeOf(form.values)),
    };
    // A callback of `mutate` would not run if the person left the page, and the key would be lost. The form shows any error.
    const key = await creation.mutateAsync({ name, role, ...limits }).catch(() => null);
    if (!key) return;
    form.close();
    onCreated(key);
  }
  return (
    <Dialog title={label ?? t('create')} onClose={form.close}>
      <Form onSubmit={create} onCancel={form.close} mutation={creation} submit={t('create')}>
        <TextField label={t('name')} hint={t('nameHint')} {...form.bind('name')} maxLength={80} required />
        <TeamField permission="administer" value={team} onChange={(team) => form.set({ team })} hint={t('teamHint')} />
        {!only && <RoleField roles={keyRoleSchema.options} {...form.bind('role')} />}
        {isProgramRole(role) && <ScopeFields form={form} />}
        <div className="grid grid-cols-2 items-start gap-3">
          <LifetimeField label={t('expires')} {...form.bind('expires_at')} />
          <TextField
            label={t('rate')}
            hint={t('rateHint')}
            {...form.bind('rate_per_minute')}
            type="number"
            min={1}
            max={MAX_RATE_PER_MINUTE}
            placeholder={t('noRate')}
          />
        </div>
      </Form>
    </Dialog>
  );
}

/** What a key reaches cannot be changed later, so a mistake is pointed out while it is typed. */
function ScopeFields({ form: { values, bind } }: { form: PersistedForm<KeyDraft> }) {
  const t = useTranslations('keys');
  const released = useSkills().data?.filter(({ version, rollout }) => version ?? rollout);
  const typed = {
    tags: useDebounced(values.tags),
    groups: useDebounced(values.groups),
    skills: useDebounced(values.skills),
  };
  const scope = { ...scopeOf(typed), team: values.team };
  return (
    <>
      <div className="grid grid-cols-2 gap-x-3 gap-y-1.5 sm:grid-cols-[3fr_2fr_2fr]">
        <div className="max-sm:col-span-full">
          <TextField label={t('onlySkills')} {...bind('skills')} />
        </div>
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
