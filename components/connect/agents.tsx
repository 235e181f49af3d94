import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { CreateKey, KeyWarnings } from '@/components/settings/create-key';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Segmented } from '@/components/ui/segmented';
import type { CreatedKey } from '@/lib/control/access/keys/schema';
import { KeyContexts } from './key-contexts';
import { KeyStatus } from './key-status';
import { Keyless } from './keyless';
import { LongListNotice } from './long-list-notice';
import { snippetsFor } from './snippets';

const CLIENTS = { mcp: 'MCP', python: 'Python', typescript: 'TypeScript', curl: 'curl' };
const clientParser = parseAsStringLiteral(Object.keys(CLIENTS) as (keyof typeof CLIENTS)[]).withDefault('mcp');

/** The steps to an agent's first call: create a key, paste the code, and see the call arrive. */
export function Agents() {
  const t = useTranslations('connect');
  const mayCreate = useCan()('createKey');
  const [client, setClient] = useQueryState('with', clientParser);
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>('agent key', undefined);
  const action = made ? (
    <Button onClick={dismiss}>{t('hideKey')}</Button>
  ) : (
    mayCreate && <CreateKey forAgent onCreated={show} />
  );
  return (
    <div className="max-w-4xl space-y-5">
      <Panel title={t('keyStep')} actions={action}>
        <p className="text-muted">{t(made ? 'keyMade' : mayCreate ? 'keyText' : 'askForKey')}</p>
        {made && <CodeBlock label={t('key')} code={made.key} />}
        <KeyWarnings warnings={made?.warnings} />
      </Panel>
      <Panel
        title={t('codeStep')}
        actions={<Segmented label={t('way')} options={CLIENTS} value={client} onChange={setClient} />}
      >
        <p className="text-muted">{t(`ways.${client}`)}</p>
        <LongListNotice format={client === 'mcp' ? 'mcp' : 'openai'} />
        {snippetsFor(location.origin, made?.key ?? 'YOUR_KEY')[client].map((snippet) => (
          <CodeBlock key={snippet.label} full {...snippet} />
        ))}
      </Panel>
      {made && mayCreate && <KeyStatus id={made.id} />}
      {client === 'mcp' && <Keyless />}
      <KeyContexts />
    </div>
  );
}
