import * as registry from '@/lib/control/registry';
import * as importExport from '@/lib/control/sources/import-export';
import * as mcp from '@/lib/control/sources/mcp';
import { SYSTEM } from '@/lib/domain/access/actor';
import { requirePermission } from '@/lib/domain/access/authorize';
import { toolList } from '@/lib/domain/skill/provider-tools';
import { singlePage } from '@/lib/util/pagination';
import type { connectOperations } from './connect';
import { defineHandlers } from './handler';

export const connectHandlers = defineHandlers<typeof connectOperations>()(
  ['catalogue', 'settings', 'mcpServers', 'encryption', 'callLog'],
  {
    listTools: ({ catalogue, actor, settings }, { format, subject }) => {
      const offered = registry.offeredVersions(catalogue, actor, subject).map(({ definition }) => definition);
      const { tools, ...notes } = toolList({ catalogue, settings }, offered, format);
      return { ...singlePage(tools), ...notes };
    },
    getSwitches: registry.getSwitches,
    importSkills: importExport.importSkills,
    exportSkills: importExport.exportSkills,
    listUpstreams: (context) => mcp.listUpstreams(context).then(singlePage),
    addUpstream: mcp.addUpstream,
    checkUpstream(context, input) {
      requirePermission(context.actor, 'operate', context.catalogue.servers.get(input.name) ?? null);
      return mcp.checkUpstream({ ...context, actor: SYSTEM }, input);
    },
    removeUpstream: mcp.removeUpstream,
    importUpstreams: mcp.importUpstreams,
    listUpstreamAccounts: mcp.listAccounts,
    removeUpstreamAccount: mcp.removeAccount,
    createAccountLink: mcp.createAccountLink,
    previewAccountLink: mcp.previewAccountLink,
    startAccountLink: mcp.startAccountLink,
    finishAccountLink: mcp.finishAccountLink,
  },
);
