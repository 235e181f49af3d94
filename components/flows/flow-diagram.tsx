import { ArrowDown, Undo2 } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { asText } from '@/components/patterns/format';
import { useNames } from '@/components/patterns/use-names';
import { SkillLink } from '@/components/skills/skill-link';
import { Badge, type Tone } from '@/components/ui/badge';
import { cn } from '@/components/ui/cn';
import { Link } from '@/components/ui/link';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { Definition, FlowStep } from '@/lib/domain/skill/definition';
import type { FlowRun, StepProgress } from '@/lib/gateway/runtimes/flow/schema';

const STEP_TONES: Record<StepProgress['status'], Tone> = {
  waiting: 'neutral',
  skipped: 'neutral',
  running: 'accent',
  queued: 'accent',
  done: 'good',
  failed: 'bad',
  undoing: 'warn',
  undone: 'warn',
  left: 'bad',
};

/** The steps in the order in which they take effect, with a run's progress on top if one is given. */
export function FlowDiagram({ flow, run }: { flow: Definition; run?: FlowRun }) {
  const t = useTranslations('flow');
  const nodes = (afterCommit: boolean) =>
    flow.steps
      .filter((step) => step.after_commit === afterCommit)
      .map((step) => <StepNode key={step.id} step={step} run={run} />);
  const arrow = <ArrowDown aria-hidden="true" className="mx-auto my-1 size-4 text-muted" />;
  return (
    <ol aria-label={t('diagram')} className="mx-auto max-w-xl">
      {[
        ...nodes(false),
        <div
          key="the commit"
          className="rounded-2xl border border-dashed border-accent bg-accent-soft px-4 py-1.5 text-center"
        >
          <p className="font-medium text-accent">{t('commit')}</p>
          <Values values={flow.output} />
        </div>,
        ...nodes(true),
      ].map((node, index) => (
        <li key={node.key}>
          {index > 0 && arrow}
          {node}
        </li>
      ))}
    </ol>
  );
}

function Values({ values }: { values: unknown }) {
  const lines =
    typeof values === 'object'
      ? Object.entries(values ?? {}).map(([name, value]) => `${name} ← ${asText(value)}`)
      : [asText(values)];
  return <p className="ident whitespace-pre-line text-muted wrap-anywhere">{lines.join('\n')}</p>;
}

function StepNode({ step: { id, skill, input, when, after_commit }, run }: { step: FlowStep; run?: FlowRun }) {
  const t = useTranslations('flow');
  const codeName = useNames('codes');
  const definition = useApi('getSkill', { name: skill }).data?.definition;
  const progress = run?.steps.find((step) => step.id === id);
  const isStuck = run?.stuck?.step === id;
  const status = progress && (
    <Badge tone={isStuck || progress.error_code ? 'bad' : STEP_TONES[progress.status]}>
      {isStuck ? t('status.attention') : t(`steps.${progress.status}`)} {codeName(progress.error_code ?? '')}
    </Badge>
  );
  return (
    <div
      className={cn(
        'space-y-1 rounded-lg border px-3 py-2',
        isStuck ? 'border-bad' : 'border-edge',
        when && 'border-dashed',
      )}
    >
      <div className="flex flex-wrap items-center gap-x-2 wrap-anywhere">
        <span className="font-semibold">{id}</span>
        <SkillLink name={skill} />
        <span className="ml-auto">
          {run && progress?.span_id ? (
            <Link href={routes.trace(run.trace_id, progress.span_id)} className="rounded-md">
              {status}
            </Link>
          ) : (
            status
          )}
        </span>
      </div>
      {when && <p className="ident wrap-anywhere">{t('when', { condition: when })}</p>}
      <Values values={input} />
      {definition && !definition.read_only && !after_commit && (
        <Badge tone={definition.undo ? 'neutral' : 'warn'} icon={Undo2}>
          {definition.undo ?? t('noUndo')}
        </Badge>
      )}
    </div>
  );
}
