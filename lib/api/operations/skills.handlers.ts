import * as registry from '@/lib/control/registry';
import { listAudit } from '@/lib/observe/audit';
import * as traces from '@/lib/observe/traces';
import type { ControlOperations } from './gateway';
import { afterLogFlush, defineHandlers } from './handler';
import type { skillOperations } from './skills';

export const skillHandlers = defineHandlers<ControlOperations<typeof skillOperations>>()(
  ['catalogue', 'settings', 'callLog'],
  {
    updateSkill: (context, input) => registry.updateSkill(context, input).then(() => registry.getSkill(context, input)),
    switchSkills: registry.switchSkills,
    listSwitchRequests: registry.listSwitchRequests,
    archiveSkills: (context, input) => registry.switchSkills(context, { ...input, stage: 'archived' }),
    getSkillFile: registry.getSkillFile,
    listVersions: registry.listVersions,
    getVersion: registry.getVersion,
    getDiff: registry.getDiff,
    getHistory: (context, { name, ...page }) => listAudit(context, { skill: name, ...page }),
    listCallers: afterLogFlush(traces.listCallers),
    listProblems: registry.listProblems,
  },
);
