export { Ledger } from './ledger';
export { removeExpiredCalls } from './retention';
export { listUnknownCalls, settleCall } from './unknown-calls';
