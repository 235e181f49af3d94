import * as secrets from '@/lib/control/secrets';
import { defineHandlers } from './handler';
import type { secretOperations } from './secrets';

export const secretHandlers = defineHandlers<typeof secretOperations>()(['catalogue', 'settings', 'encryption'], {
  listSecrets: secrets.listSecrets,
  setSecret: secrets.setSecret,
  removeSecret: secrets.removeSecret,
});
