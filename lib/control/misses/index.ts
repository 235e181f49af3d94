export { confirmMisses, dismissMisses, undoMissDecision } from './decide';
export { countMisses, listMisses } from './inbox';
