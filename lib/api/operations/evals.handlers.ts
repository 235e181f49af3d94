import * as evals from '@/lib/control/evals';
import * as scenarios from '@/lib/control/scenarios';
import type { evalOperations } from './evals';
import { afterLogFlush, defineHandlers } from './handler';

export const evalHandlers = defineHandlers<typeof evalOperations>()(
  ['catalogue', 'settings', 'router', 'callLog', 'mcpServers'],
  {
    addCases: evals.addCases,
    importCases: evals.importCases,
    listCases: evals.listCases,
    updateCase: evals.updateCase,
    removeCase: (context, { id }) => evals.removeCases(context, { ids: [id] }),
    removeCases: evals.removeCases,
    startRun: evals.startRun,
    listRuns: evals.listRuns,
    getRun: evals.getRun,
    listScenarios: scenarios.listScenarios,
    saveScenario: scenarios.saveScenario,
    draftScenario: afterLogFlush(scenarios.draftFromTrace),
    tryScenario: scenarios.tryScenario,
    runScenarios: scenarios.runAllScenarios,
    removeScenario: scenarios.removeScenario,
  },
);
