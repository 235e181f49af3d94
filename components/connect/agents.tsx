import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { Segmented } from '@/components/ui/segmented';
import { KeyContexts } from './key-contexts';
import { useKeyStep } from './key-step';
import { Keyless } from './keyless';
import { LongListNotice } from './long-list-notice';
import { snippetsFor } from './snippets';

const CLIENTS = { mcp: 'MCP', python: 'Python', typescript: 'TypeScript', curl: 'curl' };
const clientParser = parseAsStringLiteral(Object.keys(CLIENTS) as (keyof typeof CLIENTS)[]).withDefault('mcp');

/** The steps to an agent's first call: create a key, paste the code, and see the call arrive. */
export function Agents() {
  const t = useTranslations('connect');
  const [client, setClient] = useQueryState('with', clientParser);
  const { key, panel, status } = useKeyStep('agent key');
  return (
    <div className="max-w-4xl space-y-5">
      {panel()}
      <Panel
        title={t('codeStep')}
        actions={<Segmented label={t('way')} options={CLIENTS} value={client} onChange={setClient} />}
      >
        <p className="text-muted">{t(`ways.${client}`)}</p>
        <LongListNotice format={client === 'mcp' ? 'mcp' : 'openai'} />
        {snippetsFor(location.origin, key)[client].map((snippet) => (
          <CodeBlock key={snippet.label} full {...snippet} />
        ))}
      </Panel>
      {status}
      {client === 'mcp' && <Keyless />}
      <KeyContexts />
    </div>
  );
}
