import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';

/** How a person connects their own MCP client, which signs in and needs no key. */
export function Keyless() {
  const t = useTranslations('keyless');
  const url = `${location.origin}/mcp`;
  return (
    <Panel title={t('title')}>
      <p className="text-muted">{t('text')}</p>
      <CodeBlock label={t('address')} code={url} />
      <CodeBlock label="Claude Code" code={`claude mcp add --transport http skillops ${url}`} />
      <CodeBlock label="Codex" code={`codex mcp add skillops --url ${url}`} />
    </Panel>
  );
}
