import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Candidates } from '@/components/routing/candidates';
import { AddCase } from '@/components/routing/case-dialog';
import type { EvalCase } from '@/lib/domain/evals/schema';
import { routingSchema } from '@/lib/domain/routing/schema';
import { MASK, type Span } from '@/lib/domain/traces/schema';
import { isObject } from '@/lib/util/json';

const queryOf = (route?: Span): string => route?.query ?? '';

/** An eval case from a logged call, without its masked values. The query is empty if none was logged. */
export function caseFrom(spans: Span[], call: Span): EvalCase {
  const route = spans.slice(0, spans.indexOf(call)).findLast(({ kind }) => kind === 'route');
  const params = Object.entries(isObject(call.input) && !call.input.$truncated ? call.input : {}).filter(
    ([, value]) => !JSON.stringify(value).includes(MASK),
  );
  return {
    query: call.query ?? queryOf(route),
    expect_skill: call.skill,
    expect_params: params.length ? Object.fromEntries(params) : null,
  };
}

export function RouteDetail({ span, spans }: { span: Span; spans: Span[] }) {
  const t = useTranslations('routing');
  const routing = routingSchema.safeParse(span.output).data;
  const next = spans
    .slice(spans.indexOf(span) + 1)
    .find(({ parent_id, kind }) => parent_id === null && kind !== 'plan');
  const call = next?.kind === 'route' ? undefined : next;
  const rank = (routing?.candidates.findIndex(({ name }) => name === call?.skill) ?? -1) + 1;
  const start = call ? caseFrom(spans, call) : { query: queryOf(span), expect_skill: routing?.decision ?? null };
  const { shadow } = Object(span.output);
  return (
    <Panel title={t('span')} note={routing && t(`methods.${routing.method}`)} actions={<AddCase start={start} />}>
      <blockquote className="border-l-2 border-edge pl-3 whitespace-pre-wrap wrap-anywhere">{queryOf(span)}</blockquote>
      <Notice
        tone={call && rank === 0 ? 'warn' : 'neutral'}
        title={call ? t(rank ? 'called' : 'calledUnrecalled', { name: call.skill, rank }) : t('calledNothing')}
      />
      {shadow && <Notice tone="accent" title={t('shadowWins', { name: shadow })} />}
      {routing && <Candidates routing={routing} />}
    </Panel>
  );
}
