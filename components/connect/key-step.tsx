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
  /** The panel that makes the key. */
  panel: ReactNode;
  /** Whether the key has been used. It is null until there is a key. */
  status: ReactNode;
}

/** The first step of each way to connect an agent. The key is kept for this browser tab, under `name`. */
export function useKeyStep(name: string): KeyStep {
  const t = useTranslations('connect');
  const mayCreate = useCan()('createKey');
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>(name, undefined);
  const action = made ? (
    <Button onClick={dismiss}>{t('hideKey')}</Button>
  ) : (
    mayCreate && <CreateKey only="agent" onCreated={show} />
  );
  return {
    key: made?.key ?? 'YOUR_KEY',
    panel: (
      <Panel title={t('keyStep')} actions={action}>
        <p className="text-muted">{t(made ? 'keyMade' : mayCreate ? 'keyText' : 'askForKey')}</p>
        {made && <CodeBlock label={t('key')} code={made.key} />}
        <KeyWarnings warnings={made?.warnings} />
      </Panel>
    ),
    status: made && mayCreate ? <KeyStatus id={made.id} /> : null,
  };
}
