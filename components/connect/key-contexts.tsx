import { Check, Minus } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { ErrorNotice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Badge } from '@/components/ui/badge';
import { Disclosure } from '@/components/ui/disclosure';
import { useApi } from '@/lib/apps/console/queries';
import type { KeyContext } from '@/lib/domain/traces/schema';
import { contextLinesFor } from './snippets';

const PARTS = ['conversation', 'query', 'user', 'feedback'] as const;
type ContextPart = (typeof PARTS)[number];

/** Few conversations ever get feedback, so any is enough. The other parts belong on most calls. */
const lacks = (key: KeyContext, part: ContextPart): boolean => key[part] < (part === 'feedback' ? 1 : key.calls / 2);

/** What each key's calls lack, and what sending it would unlock. It shows nothing until a key has made a call. */
export function KeyContexts() {
  const t = useTranslations('connect.context');
  const { data, error } = useApi('listKeyContexts', {}, { refetchInterval: 10_000 });
  if (!data) return <ErrorNotice error={error} />;
  if (data.items.length === 0) return null;
  return (
    <Panel title={t('title')} note={t('note')} flush>
      <ul className="divide-y">
        {data.items.map((key) => (
          <li key={key.key_id}>
            <Disclosure
              summary={<KeySummary context={key} />}
              summaryClassName="px-4 py-3 -outline-offset-2"
              startOpen={data.items.length === 1}
            >
              <KeyParts context={key} />
            </Disclosure>
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function KeySummary({ context }: { context: KeyContext }) {
  const t = useTranslations('connect.context');
  const lacking = PARTS.filter((part) => lacks(context, part));
  return (
    <span className="flex min-w-0 flex-1 flex-wrap items-center gap-1.5">
      <span className="mr-auto font-medium">{context.name}</span>
      {lacking.length === 0 && <Badge tone="good">{t('complete')}</Badge>}
      {lacking.map((part) => (
        <Badge key={part}>{t(`${part}.lacking`)}</Badge>
      ))}
    </span>
  );
}

function KeyParts({ context }: { context: KeyContext }) {
  const t = useTranslations('connect.context');
  const lines = contextLinesFor(location.origin, context.mcp_access);
  return (
    <ul className="space-y-4 px-4 pb-4">
      {PARTS.map((part) => {
        const isLacking = lacks(context, part);
        return (
          <li key={part} className="flex gap-1.5">
            {isLacking ? (
              <Minus className="mt-0.75 size-3.5 shrink-0 text-muted" />
            ) : (
              <Check className="mt-0.75 size-3.5 shrink-0 text-good" />
            )}
            <div className="min-w-0 flex-1 space-y-1.5">
              <p className="flex flex-wrap items-baseline justify-between gap-x-4">
                <span className="font-medium">{t(`${part}.name`)}</span>
                <span className="text-xs text-muted tabular-nums">
                  {t('share', { count: context[part], calls: context.calls })}
                </span>
              </p>
              {isLacking && <p className="text-muted">{t(`${part}.unlocks`)}</p>}
              {isLacking && <CodeBlock {...lines[part]} />}
            </div>
          </li>
        );
      })}
    </ul>
  );
}
