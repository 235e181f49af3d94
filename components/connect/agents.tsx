import { useTranslations } from 'use-intl';
import { Snippets } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { useUrlChoice } from '@/components/patterns/use-url-choice';
import { Segmented } from '@/components/ui/segmented';
import { KeyContexts } from './key-contexts';
import { useKeyStep } from './key-step';
import { Keyless } from './keyless';
import { LongListNotice } from './long-list-notice';
import { snippetsFor } from './snippets';

const CLIENTS = { mcp: 'MCP', python: 'Python', typescript: 'TypeScript', curl: 'curl' };

/** The steps to an agent's first call: create a key, paste the code, and see the call arrive. */
export function Agents() {
  const t = useTranslations('connect');
  const choice = useUrlChoice('with', CLIENTS);
  const client = choice.value;
  const { key, panel, status } = useKeyStep('agent key');
  return (
    <div className="max-w-4xl space-y-5">
      {panel()}
      <Panel title={t('codeStep')} actions={<Segmented label={t('way')} {...choice} />}>
        <p className="text-muted">{t(`ways.${client}`)}</p>
        <LongListNotice format={client === 'mcp' ? 'mcp' : 'openai'} />
        <Snippets snippets={snippetsFor(location.origin, key)[client]} />
      </Panel>
      {status}
      {client === 'mcp' && <Keyless />}
      <KeyContexts />
    </div>
  );
}
