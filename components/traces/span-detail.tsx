import { RotateCcw } from 'lucide-react';
import { useFormatter, useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Facts } from '@/components/patterns/facts';
import { formatBytes, formatDuration, prettyJson } from '@/components/patterns/format';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { AddCase } from '@/components/routing/case-dialog';
import { SaveAsScenario } from '@/components/scenarios/scenario-dialog';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { useSkills } from '@/lib/apps/console/queries';
import { ERASED } from '@/lib/domain/call/mask';
import { routes } from '@/lib/domain/console-routes';
import { KINDS } from '@/lib/domain/skill/kinds';
import type { Span } from '@/lib/domain/traces/schema';
import { isObject } from '@/lib/util/json';
import { CallNotices, OutcomeBadge } from './outcome';
import { PlanDetail } from './plan-detail';
import { Printed } from './printed';
import { caseFrom } from './route-detail';

export function SpanDetail({ span, spans }: { span: Span; spans: Span[] }) {
  const t = useTranslations();
  const can = useCan();
  const skill = useSkills().data?.find(({ name }) => name === span.skill);
  if (span.hidden)
    return (
      <Panel title={span.skill || t('routing.span')} actions={<OutcomeBadge call={span} />}>
        <Notice tone="neutral" title={t('ownership.hiddenCall')} />
        <SpanFacts span={span} />
      </Panel>
    );
  if (span.kind === 'plan') return <PlanDetail span={span} />;
  // A handler that returned nothing has null as its result, which can be rejected like any other.
  const hasOutput = span.ok || span.output !== null || (span.error_code === 'INVALID_RESULT' && span.error?.faults);
  const actions = (
    <>
      <OutcomeBadge call={span} />
      {span.parent_id === null && <AddCase start={caseFrom(spans, span)} />}
      <SaveAsScenario key={span.id} span={span} />
      {skill && KINDS[skill.kind].isServed && can('execute', skill) && (
        <ButtonLink
          size="small"
          icon={RotateCcw}
          href={routes.playground(span.skill, { trace: span.trace_id, span: span.id })}
        >
          {t('trace.replay')}
        </ButtonLink>
      )}
    </>
  );
  return (
    <Panel title={span.skill} actions={actions}>
      <CallNotices error={span.error} warnings={span.warnings} />
      <SpanFacts span={span} />
      {span.user === ERASED && <Notice tone="neutral" title={t('endUsers.spanErased')} />}
      <StoredValue label={t('traces.input')} value={span.input} />
      {hasOutput && (
        <StoredValue
          label={t(span.error_code === 'INVALID_RESULT' ? 'trace.rejected' : 'trace.output')}
          value={span.output}
        />
      )}
      <Printed span={span} />
    </Panel>
  );
}

function SpanFacts({ span }: { span: Span }) {
  const t = useTranslations();
  const format = useFormatter();
  const link = (href: string, text: string) => (
    <Link href={href} prefetch={false} className="link">
      {text}
    </Link>
  );
  const source = [t(`traces.sources.${span.source}`), span.dry_run && t('playground.dryRun')]
    .filter(Boolean)
    .join(' · ');
  return (
    <Facts
      className="grid-cols-2 @lg:grid-cols-3"
      facts={[
        [t('trace.started'), format.dateTime(new Date(span.started_at), { dateStyle: 'medium', timeStyle: 'medium' })],
        [t('traces.latency'), formatDuration(span.latency_ms)],
        [t('skill.version'), span.version && link(routes.skill(span.skill), span.version)],
        [t('trace.arm'), span.arm && t(`rollout.${span.arm}`)],
        [t('cases.query'), span.query],
        [t('trace.user'), span.user && link(routes.traces({ user: span.user, range: '30d' }), span.user)],
        [t('trace.caller'), span.caller],
        [t('traces.filters.source'), source],
        [
          t('traces.filters.subject'),
          span.subject && link(routes.traces({ subject: span.subject, range: '30d' }), span.subject),
        ],
      ]}
    />
  );
}

/** The log keeps only the beginning of a large value. */
function StoredValue({ label, value }: { label: string; value: unknown }) {
  const t = useTranslations('trace');
  if (!isObject(value) || value.$truncated !== true)
    return <CodeBlock label={label} language="json" code={prettyJson(value)} />;
  return <CodeBlock label={t('cut', { label, size: formatBytes(Number(value.bytes)) })} code={`${value.preview}…`} />;
}
