import * as misses from '@/lib/control/misses';
import { afterLogFlush, defineHandlers } from './handler';
import type { missOperations } from './misses';

export const missHandlers = defineHandlers<typeof missOperations>()(['catalogue', 'settings', 'router', 'callLog'], {
  listMisses: afterLogFlush(misses.listMisses),
  countMisses: afterLogFlush(misses.countMisses),
  confirmMisses: afterLogFlush(misses.confirmMisses),
  dismissMisses: afterLogFlush(misses.dismissMisses),
  undoMissDecision: misses.undoMissDecision,
});
