import { Workflow } from 'lucide-react';
import { useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { QueryTable } from '@/components/patterns/query-table';
import { Time } from '@/components/patterns/time';
import { useCan } from '@/components/shell/session';
import { Badge, type Tone } from '@/components/ui/badge';
import { ButtonLink } from '@/components/ui/button';
import { useApi, useApiPages } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { FlowRun, RunStatus } from '@/lib/gateway/runtimes/flow/schema';
import { StuckRunNotice } from './attention';
import { FlowDiagram } from './flow-diagram';

const RUN_TONES: Record<RunStatus, Tone> = {
  running: 'accent',
  sending: 'accent',
  undoing: 'warn',
  succeeded: 'good',
  failed: 'warn',
  attention: 'bad',
};

function RunStatusBadge({ status }: Pick<FlowRun, 'status'>) {
  return <Badge tone={RUN_TONES[status]}>{useTranslations('flow.status')(status)}</Badge>;
}

export function FlowRuns({ skill }: { skill: string }) {
  const t = useTranslations();
  const [chosen, choose] = useQueryState('run');
  const runs = useApiPages('listFlowRuns', { skill }, 5000);
  const shown = chosen ?? runs.data?.[0]?.id;
  const columns: Column<FlowRun>[] = [
    { header: t('trace.started'), className: 'w-24 text-muted', cell: ({ started_at }) => <Time at={started_at} /> },
    {
      header: t('traces.filters.trace_id'),
      cell: ({ id, trace_id }) => (
        <button
          data-opens-row
          type="button"
          onClick={() => choose(id)}
          className="ident max-w-full truncate rounded-xs align-middle"
        >
          {trace_id}
        </button>
      ),
    },
    { header: t('reviews.status'), className: 'w-36', cell: ({ status }) => <RunStatusBadge status={status} /> },
  ];
  const mayRun = useCan()('execute', skill);
  const empty = (
    <EmptyState icon={Workflow} title={t('flow.noRuns')} text={t('flow.noRunsText')}>
      {mayRun && <ButtonLink href={routes.playground(skill)}>{t('flow.tryIt')}</ButtonLink>}
    </EmptyState>
  );
  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-2">
      {shown && <RunView id={shown} />}
      <div className="card overflow-clip @4xl:order-first">
        <QueryTable query={runs} label={t('skill.tabs.runs')} columns={columns} selectedKey={shown} empty={empty} />
      </div>
    </div>
  );
}

function RunView({ id }: { id: string }) {
  const t = useTranslations('flow');
  const query = useApi(
    'getFlowRun',
    { id },
    { refetchInterval: ({ state }) => !/^(succeeded|failed)$/.test(state.data?.status ?? '') && 2000 },
  );
  const run = query.data;
  const flow = useApi('getVersion', run ? { name: run.skill, version: run.version } : null).data?.definition;
  return (
    <Panel title={t('run', { version: run?.version ?? '' })} actions={run && <RunStatusBadge status={run.status} />}>
      <Loaded query={query}>
        {(loaded) => (
          <>
            {loaded.stuck && <StuckRunNotice run={loaded} />}
            {flow && <FlowDiagram flow={flow} run={loaded} />}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
