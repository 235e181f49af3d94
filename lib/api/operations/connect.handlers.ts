import * as importExport from '@/lib/control/sources/import-export';
import * as mcp from '@/lib/control/sources/mcp';
import { SYSTEM } from '@/lib/domain/access/actor';
import { requirePermission } from '@/lib/domain/access/authorize';
import { singlePage } from '@/lib/util/pagination';
import type { connectOperations } from './connect';
import type { ControlOperations } from './gateway';
import { defineHandlers } from './handler';

export const connectHandlers = defineHandlers<ControlOperations<typeof connectOperations>>()(
  ['catalogue', 'settings', 'mcpServers', 'encryption', 'callLog'],
  {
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
