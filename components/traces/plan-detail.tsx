import { Check, X } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';
import { type PlanOutcome, planOutcomeSchema, type Span } from '@/lib/domain/traces/schema';
import { isObject } from '@/lib/util/json';

const STATUS_STYLES = {
  waiting: {},
  done: { tone: 'good', icon: Check },
  failed: { tone: 'bad', icon: X },
  declined: { tone: 'warn' },
  not_run: {},
} as const;

interface PlanStepsProps {
  outcome: PlanOutcome;
  inputs: unknown[];
  /** With it, each step links to its call. */
  traceId?: string;
}

/** Each step as it was planned, beside what became of it. */
export function PlanSteps({ outcome, inputs, traceId }: PlanStepsProps) {
  const t = useTranslations('trace.plan');
  return (
    <ol aria-label={t('title')} className="list-decimal space-y-2 pl-5 wrap-anywhere">
      {outcome.map(({ skill, status, span_id }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a plan's steps never move
        <li key={index}>
          <p className="flex flex-wrap items-center gap-x-2">
            <span className="ident font-medium">{skill}</span>
            <Badge {...STATUS_STYLES[status]}>{t(`status.${status}`)}</Badge>
            {traceId && span_id && (
              <Link href={routes.trace(traceId, span_id)} className="link">
                {t('openCall')}
              </Link>
            )}
          </p>
          {Object.entries(isObject(inputs[index]) ? inputs[index] : {}).map(([name, value]) => (
            <p key={name} className="ident text-muted">
              {name}: {JSON.stringify(value)}
            </p>
          ))}
        </li>
      ))}
    </ol>
  );
}

export function PlanDetail({ span }: { span: Span }) {
  const t = useTranslations('trace.plan');
  const outcome = planOutcomeSchema.safeParse(span.output).data ?? [];
  return (
    <Panel title={t('title')} note={t('note')}>
      <PlanSteps outcome={outcome} inputs={Array.isArray(span.input) ? span.input : []} traceId={span.trace_id} />
    </Panel>
  );
}
