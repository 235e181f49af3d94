import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { prettyJson } from '@/components/patterns/format';
import { Disclosure } from '@/components/ui/disclosure';
import { type AgentStep, stepsOf } from '@/lib/control/test-agent/schema';
import { scratchpadOf } from '@/lib/domain/agent/scratchpad';

/** The conversation's results as a model is shown them. */
export function Scratchpad({ steps }: { steps: AgentStep[] }) {
  const t = useTranslations('agent');
  const entries = scratchpadOf(stepsOf(steps, 'result'));
  if (!entries.length) return null;
  return (
    <div className="card px-4 py-2">
      <Disclosure summary={t('scratchpad', { count: entries.length })}>
        <div className="space-y-3 py-2">
          <p className="text-muted">{t('scratchpadText')}</p>
          {entries.map(({ number, envelope: { skill }, isWhole, shown }) => (
            <CodeBlock
              key={number}
              label={t(isWhole ? 'whole' : 'summarised', { number, skill })}
              language="json"
              code={prettyJson(shown)}
            />
          ))}
        </div>
      </Disclosure>
    </div>
  );
}
