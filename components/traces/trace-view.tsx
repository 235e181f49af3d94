import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { NotFound } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { ButtonLink } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { RouteDetail } from './route-detail';
import { SpanDetail } from './span-detail';
import { Waterfall } from './waterfall';

interface TraceViewProps {
  traceId: string;
  /** With none, the view opens on the first failure. */
  spanId: string | null;
  onSelect: (spanId: string) => void;
}

export function TraceView({ traceId, spanId, onSelect }: TraceViewProps) {
  const t = useTranslations('trace');
  // A long trace comes in parts. Another part is fetched only for a span that this part lacks.
  const [anchor, setAnchor] = useState<string>();
  const trace = useApi('getTrace', { trace_id: traceId, span_id: anchor });
  if (spanId && spanId !== anchor && trace.data?.truncated && !trace.data.spans.some(({ id }) => id === spanId))
    setAnchor(spanId);
  const missing = (
    <NotFound title={t('missing')} text={t('missingText')} back={{ href: routes.traces({}), label: t('allTraces') }} />
  );
  return (
    <Loaded query={trace} missing={missing}>
      {({ spans, truncated }) => {
        const span = spans.find(({ id }) => id === spanId) ?? spans.find(({ ok }) => !ok) ?? spans[0];
        if (!span) return missing;
        return (
          <div className="grid grid-cols-1 items-start gap-4 @5xl:grid-cols-2">
            <div className="space-y-4 @5xl:sticky @5xl:top-6">
              {truncated && (
                <Notice tone="warn" title={t('truncated', { count: spans.length })}>
                  <ButtonLink href={routes.traces({ trace_id: traceId, range: '30d' })}>{t('allCalls')}</ButtonLink>
                </Notice>
              )}
              <Waterfall key={spans[0]?.id} spans={spans} selected={span} onSelect={onSelect} />
            </div>
            {span.kind === 'route' && !span.hidden ? (
              <RouteDetail span={span} spans={spans} />
            ) : (
              <SpanDetail span={span} spans={spans} />
            )}
          </div>
        );
      }}
    </Loaded>
  );
}
