import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { CreateKey, KeyWarnings } from '@/components/settings/create-key';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import type { CreatedKey } from '@/lib/control/access/keys/schema';
import { KeyStatus } from './key-status';

interface KeyStep {
  /** The new key, or a placeholder, for the snippets. */
  key: string;
  /** The panel that makes the key, with the rest of its step below. */
  panel(children?: ReactNode): ReactNode;
  /** Whether the key has been used. It is null until there is a key. */
  status: ReactNode;
}

/** The step of each way to connect that makes a key. The key is kept for this browser tab, under `name`. */
export function useKeyStep(name: string, role: 'agent' | 'device' | 'hook' = 'agent'): KeyStep {
  const t = useTranslations();
  const mayCreate = useCan()('createKey');
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>(name, undefined);
  const texts =
    role === 'agent'
      ? { title: t('connect.keyStep'), text: t(mayCreate ? 'connect.keyText' : 'connect.askForKey') }
      : {
          title: t(role === 'device' ? 'laptops.installStep' : 'laptops.hookStep'),
          text: t(`laptops.${role}.text`) + (mayCreate ? '' : ` ${t(`laptops.${role}.ask`)}`),
          button: t(`laptops.${role}.create`),
        };
  const action = made ? (
    <Button onClick={dismiss}>{t('connect.hideKey')}</Button>
  ) : (
    mayCreate && <CreateKey only={role} label={texts.button} onCreated={show} />
  );
  return {
    key: made?.key ?? (role === 'agent' ? 'YOUR_KEY' : `${role.toUpperCase()}_KEY`),
    panel: (children) => (
      <Panel title={texts.title} actions={action}>
        <p className="text-muted">{made ? t('connect.keyMade') : texts.text}</p>
        {made && <CodeBlock label={t('connect.key')} code={made.key} />}
        <KeyWarnings warnings={made?.warnings} />
        {children}
      </Panel>
    ),
    status: made && mayCreate ? <KeyStatus id={made.id} /> : null,
  };
}
