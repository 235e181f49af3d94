import { Activity, Play } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { CallAnswerNotices } from '@/components/approvals/held-call';
import { CodeBlock } from '@/components/patterns/code-block';
import { EmptyState } from '@/components/patterns/empty-state';
import { formatDuration, prettyJson } from '@/components/patterns/format';
import { Loaded, Skeleton } from '@/components/patterns/loaded';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { OutcomeBadge } from '@/components/traces/outcome';
import { Printed } from '@/components/traces/printed';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { Envelope } from '@/lib/domain/call/schema';
import { routes } from '@/lib/domain/console-routes';
import type { useCall } from './use-call';

interface ResultPanelProps {
  title: string;
  call: ReturnType<typeof useCall>;
}

export function ResultPanel({ title, call: { last, error, running } }: ResultPanelProps) {
  const t = useTranslations('playground');
  const envelope = last?.envelope;
  const trace = envelope && (
    <ButtonLink size="small" icon={Activity} href={routes.trace(envelope.trace_id, envelope.span_id)}>
      {t('openTrace')}
    </ButtonLink>
  );
  return (
    <Panel title={title} actions={trace}>
      <div role="status" className="flex flex-wrap items-center gap-2.5 text-muted tabular-nums empty:sr-only">
        {envelope && (
          <>
            <OutcomeBadge call={{ ...envelope, error_code: envelope.error?.code ?? null }} />
            {formatDuration(envelope.latency_ms)}
            <Time at={last.at} />
          </>
        )}
      </div>
      {running && <Skeleton />}
      <ErrorNotice error={error} />
      {envelope && <Answer envelope={envelope} />}
      {last && !(running || error || envelope) && <Notice tone="warn" title={t('unanswered')} />}
      {!(running || error || last) && (
        <EmptyState icon={Play} tone="neutral" title={t('noResult')} text={t('noResultText')} />
      )}
    </Panel>
  );
}

function Answer({ envelope }: { envelope: Envelope }) {
  const t = useTranslations();
  const trace = useApi('getTrace', { trace_id: envelope.trace_id });
  return (
    <>
      {envelope.dry_run && <Notice tone="accent" title={t('playground.dryRunText')} />}
      <CallAnswerNotices envelope={envelope} />
      <CodeBlock label={t('playground.envelope')} language="json" code={prettyJson(envelope)} />
      <Loaded query={trace} skeleton={null}>
        {({ spans }) => {
          const span = spans.find(({ id }) => id === envelope.span_id);
          return span && <Printed span={span} />;
        }}
      </Loaded>
    </>
  );
}
