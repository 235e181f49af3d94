export { alertOfNewRequests } from './alerts';
export { approveCall, denyCall } from './decide';
export { eraseApprovals, findUserApprovals } from './erase';
export { countApprovals, getApproval, listApprovals } from './queries';
export { removeOldApprovals } from './retention';
export { ApprovalRunner } from './runner';
export { ApprovalStore } from './store';
