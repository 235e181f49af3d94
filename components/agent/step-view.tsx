import { useTranslations } from 'use-intl';
import { CallAnswerNotices } from '@/components/approvals/held-call';
import { CodeBlock } from '@/components/patterns/code-block';
import { bullets } from '@/components/patterns/facts';
import { formatDuration, prettyJson } from '@/components/patterns/format';
import { Notice } from '@/components/patterns/notice';
import { Candidates } from '@/components/routing/candidates';
import { AddCase } from '@/components/routing/case-dialog';
import { OutcomeBadge } from '@/components/traces/outcome';
import { PlanSteps } from '@/components/traces/plan-detail';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { Disclosure } from '@/components/ui/disclosure';
import { type AgentStep, type AgentStepOf, outcomeOfPlan } from '@/lib/control/test-agent/schema';
import { isObject } from '@/lib/util/json';

const BUBBLE = 'w-fit max-w-[85%] rounded-xl px-3 py-2 whitespace-pre-wrap wrap-anywhere';

interface StepViewProps {
  step: AgentStep;
  /** The steps after this one. */
  later: AgentStep[];
  /** It is given while a question is open. */
  onAnswer?: (granted: boolean) => void;
}

export function StepView({ step, later, onAnswer }: StepViewProps) {
  const t = useTranslations('agent');
  switch (step.type) {
    case 'customer':
      return <p className={cn(BUBBLE, 'ml-auto bg-accent text-on-accent')}>{step.text}</p>;
    case 'route':
      return (
        <Disclosure
          summaryClassName="text-muted"
          summary={t(step.routing.decision ? 'routed' : 'routedNone', {
            name: step.routing.decision ?? '',
            count: step.offered.length,
          })}
        >
          <div className="py-2 pl-5">
            <Candidates routing={step.routing} />
          </div>
        </Disclosure>
      );
    case 'plan':
      return <Plan plan={step} later={later} />;
    case 'choice':
      return <Choice {...step} />;
    case 'question':
      return (
        <Notice tone="warn" title={t('mayWrite')}>
          {bullets(step.side_effects)}
          {onAnswer && (
            <div className="flex gap-2">
              <Button variant="primary" onClick={() => onAnswer(true)}>
                {t('allow')}
              </Button>
              <Button onClick={() => onAnswer(false)}>{t('decline')}</Button>
            </div>
          )}
        </Notice>
      );
    case 'approval':
      return <p className="text-muted">{t(step.granted ? 'allowed' : 'declined')}</p>;
    case 'refusal':
      return <Notice tone="bad" title={t(`refusals.${step.reason}`, { fields: step.fields.join(', ') })} />;
    case 'result':
      return (
        <Disclosure
          startOpen
          summaryClassName="text-muted"
          summary={
            <>
              <OutcomeBadge call={{ ...step.envelope, error_code: step.envelope.error?.code ?? null }} />{' '}
              {formatDuration(step.envelope.latency_ms)}
            </>
          }
        >
          <div className="mt-2 space-y-2">
            <CallAnswerNotices envelope={step.envelope} />
            {step.envelope.ok && (
              <CodeBlock label={step.envelope.skill} language="json" code={prettyJson(step.envelope.data)} />
            )}
          </div>
        </Disclosure>
      );
    case 'reply':
      return <Reply {...step} />;
  }
}

function Plan({ plan, later }: { plan: AgentStepOf<'plan'>; later: AgentStep[] }) {
  const t = useTranslations('trace.plan');
  return (
    <div className="space-y-1.5 rounded-lg border px-3 py-2">
      <p className="text-muted">{t('title')}</p>
      <PlanSteps outcome={outcomeOfPlan(plan, later)} inputs={plan.steps.map(({ input }) => input)} />
    </div>
  );
}

function Reply({ kind, text, pending, miss, invented }: AgentStepOf<'reply'>) {
  const t = useTranslations('agent');
  return (
    <>
      <p className={cn(BUBBLE, 'bg-sunken')}>{text || t(`replies.${kind}`, { field: pending?.missing[0] ?? '' })}</p>
      {invented && <Notice tone="bad" title={t('invented', { values: invented.join(', ') })} />}
      {miss && (
        <Notice tone="warn" title={t('miss')}>
          <p>{t('missText', { skill: miss.skill })}</p>
          <AddCase start={{ query: miss.query, expect_skill: miss.skill }} />
        </Notice>
      )}
    </>
  );
}

function Choice({ skill, input, sources, left_out, purpose }: AgentStepOf<'choice'>) {
  const t = useTranslations('agent');
  const labelsFor = (name: string) =>
    new Map(
      Object.entries(sources)
        .filter(([path]) => path.split(/[.[]/)[0] === name)
        .map(([, { from, skill, field }]) => [
          t(`sources.${from}`, { skill: [skill, field].filter(Boolean).join('.') }),
          from,
        ]),
    );
  return (
    <div className="space-y-1.5 rounded-lg border px-3 py-2 wrap-anywhere">
      <p>
        <span className="text-muted">{t(purpose ? `purposes.${purpose}` : 'chose')}</span>{' '}
        <span className="ident font-medium">{skill}</span>
      </p>
      {Object.entries(isObject(input) ? input : { input }).map(([name, value]) => (
        <p key={name} className="flex flex-wrap items-center gap-x-2">
          <span className="ident">
            {name}: {JSON.stringify(value)}
          </span>
          {[...labelsFor(name)].map(([label, from]) => (
            <Badge key={label} tone={from === 'model' ? 'warn' : 'neutral'}>
              {label}
            </Badge>
          ))}
        </p>
      ))}
      {left_out && <Notice tone="warn" title={t('leftOut', { fields: JSON.stringify(left_out).slice(1, -1) })} />}
    </div>
  );
}
