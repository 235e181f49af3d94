import * as access from '@/lib/control/access';
import { afterLogFlush, defineHandlers } from './handler';
import type { keyOperations } from './keys';

export const keyHandlers = defineHandlers<typeof keyOperations>()(['keyring', 'catalogue', 'callLog'], {
  listKeys: access.listKeys,
  getKey: afterLogFlush(access.getKey),
  createKey: access.createKey,
  replaceKey: access.replaceKey,
  revokeKey: access.revokeKey,
});
