import { approveCall, getApproval, listApprovals } from '@/lib/control/approvals';
import { reportUse } from '@/lib/control/laptops';
import { getSkill, getSwitches, listSkills, offeredVersions } from '@/lib/control/registry';
import { getFunctionTexts } from '@/lib/control/sources/functions';
import { toolList } from '@/lib/domain/skill/provider-tools';
import { route } from '@/lib/gateway/routing';
import { resolveStuckRun } from '@/lib/gateway/runtimes/flow';
import { listBreakers } from '@/lib/observe/health';
import { importExecutions, saveFeedback } from '@/lib/observe/traces';
import { combine } from '@/lib/util/collections';
import { singlePage } from '@/lib/util/pagination';
import { requireMayActFor } from '../context-headers';
import type { OutputOf, operations } from '../contract';
import type { Services } from '../services';
import type { GatewayOperationId } from './gateway';
import { defineHandlers } from './handler';

export const gatewayHandlers = defineHandlers<Pick<typeof operations, GatewayOperationId>, Services>()(
  [
    'gateway',
    'catalogue',
    'router',
    'callLog',
    'settings',
    'encryption',
    'otlp',
    'approvalRunner',
    'flowStore',
    'lease',
  ],
  {
    execute: ({ gateway, catalogue, caller }, request) =>
      gateway.execute(combine(request, { skill: catalogue.resolveAlias(request.skill) }), caller),
    giveFeedback: saveFeedback,
    importExecutions,
    reportUse(context, event) {
      requireMayActFor(context.actor, event.user, context.catalogue, '');
      return reportUse(context, event);
    },
    route: (context, request) => route(context, request, context.caller),
    listTools: ({ catalogue, actor, settings }, { format, subject }) => {
      const offered = offeredVersions(catalogue, actor, subject).map(({ definition }) => definition);
      const { tools, ...notes } = toolList({ catalogue, settings }, offered, format);
      return { ...singlePage(tools), ...notes };
    },
    listSkills,
    getSkill,
    getSwitches,
    getFunctionTexts,
    getMe: ({ actor: { type, id, name, role, teams = [] }, session, settings, catalogue }) => ({
      type: type as OutputOf<'getMe'>['type'],
      id,
      name,
      role,
      teams,
      paused_teams: session?.pausedTeams ?? [],
      has_teams: catalogue.teams.length > 0,
      install: settings.name,
      has_chat_model: settings.chat !== null,
    }),
    listApprovals,
    getApproval,
    approveCall,
    // Only people use these two, so their code is loaded when it is first needed.
    async tryReview(context, { id, ...request }) {
      const { trialVersions } = await import('@/lib/control/changes/reviews');
      const versions = await trialVersions(context, { id, skill: request.skill });
      return context.gateway.execute(request, { ...context.caller, source: 'playground' }, versions);
    },
    stepAgent: async (context, step) => (await import('@/lib/control/test-agent')).nextStep(context, step),
    retryFlowRun: resolveStuckRun,
    settleFlowRun: resolveStuckRun,
    getStatus: ({ revisions, callLog, lease, settings }) => ({
      revision: revisions.seen,
      database_up: revisions.isCurrent,
      taking_calls: callLog.hasRoom(),
      spool_bytes: callLog.waitingBytes,
      failing: lease.failingTasks(),
      timezone: settings.timezone,
      sandbox: settings.sandbox !== null,
    }),
    listBreakers: ({ db, lease, gateway }) => listBreakers(db, lease.id, gateway.breakers.listOpen()).then(singlePage),
  },
);
