/**
 * The operations that a gateway answers itself: those of agents, those that run a skill, and those that show its own
 * state. Their handlers are in `gateway.handlers.ts`, so that a gateway loads no others.
 */
export const GATEWAY_OPERATIONS = [
  'execute',
  'giveFeedback',
  'importExecutions',
  'reportUse',
  'route',
  'listTools',
  'listSkills',
  'getSkill',
  'getSwitches',
  'getFunctionTexts',
  'getMe',
  'listApprovals',
  'getApproval',
  'approveCall',
  'tryReview',
  'stepAgent',
  'retryFlowRun',
  'settleFlowRun',
  'getStatus',
  'listBreakers',
] as const;

export type GatewayOperationId = (typeof GATEWAY_OPERATIONS)[number];
/** A table without the operations above. */
export type ControlOperations<Table> = Omit<Table, GatewayOperationId>;
