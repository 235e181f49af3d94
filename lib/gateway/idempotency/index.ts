export { eraseAnswers } from './erase';
export { memoryIdempotencyStore } from './memory';
export { removeExpiredCalls } from './retention';
export { fingerprintOf, freesKey, type IdempotencyKeys, IdempotencyStore } from './store';
export { listUnknownCalls, settleCall } from './unknown-calls';
