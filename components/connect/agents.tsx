import { KeyRound } from 'lucide-react';
import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { CreateKey } from '@/components/settings/create-key';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { Segmented } from '@/components/ui/segmented';
import type { OutputOf } from '@/lib/api/contract';
import { useApi } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import { snippetsFor } from './snippets';

type NewKey = OutputOf<'createKey'>;

const WAYS = { mcp: 'MCP', python: 'Python', typescript: 'TypeScript', curl: 'curl' };
const wayParser = parseAsStringLiteral(Object.keys(WAYS) as (keyof typeof WAYS)[]).withDefault('mcp');

/** From no key to a first call. */
export function Agents() {
  const t = useTranslations('connect');
  const mayCreate = useCan()('administer');
  const [way, setWay] = useQueryState('with', wayParser);
  const [creating, setCreating] = useState(false);
  const [made, setMade] = useState<NewKey>();
  function take(key: NewKey) {
    setMade(key);
    setCreating(false);
  }
  const create = mayCreate && (
    <Button variant={made ? undefined : 'primary'} icon={KeyRound} onClick={() => setCreating(true)}>
      {t('createKey')}
    </Button>
  );
  return (
    <div className="max-w-4xl space-y-5">
      <Panel title={t('keyStep')} actions={create}>
        <p className="text-muted">{t(made ? 'keyMade' : mayCreate ? 'keyText' : 'askForKey')}</p>
        {made && <CodeBlock label={t('key')} code={made.key} />}
      </Panel>
      <Panel
        title={t('codeStep')}
        actions={<Segmented label={t('way')} options={WAYS} value={way} onChange={setWay} />}
      >
        <p className="text-muted">{t(`ways.${way}`)}</p>
        {snippetsFor(location.origin, made?.key ?? 'YOUR_KEY')[way].map((snippet) => (
          <CodeBlock key={snippet.label} full {...snippet} />
        ))}
      </Panel>
      {made && <FirstCall name={made.name} created_at={made.created_at} />}
      {creating && <CreateKey onAgentKey={take} onClose={() => setCreating(false)} />}
    </div>
  );
}

function FirstCall({ name, created_at }: Pick<NewKey, 'name' | 'created_at'>) {
  const t = useTranslations('connect');
  const calls = useApi('listCalls', { from: created_at, source: 'api' }, { refetchInterval: 2000 }).data?.items;
  const call = calls?.find(({ caller }) => caller === name);
  if (!call) return <Notice tone="neutral" title={t('waiting')} />;
  return (
    <Notice tone="good" title={t('connected', { skill: call.skill })}>
      <ButtonLink href={routes.trace(call.trace_id)}>{t('openTrace')}</ButtonLink>
    </Notice>
  );
}
