export { alertOfNewRequests } from './alerts';
export { approveCall, denyCall } from './decide';
export { countApprovals, getApproval, listApprovals } from './queries';
export { eraseUserApprovals, removeOldApprovals } from './retention';
export { ApprovalRunner } from './runner';
export { ApprovalStore } from './store';
