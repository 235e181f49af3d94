import { eraseUser } from '@/lib/control/end-users';
import type { endUserOperations } from './end-users';
import { afterLogFlush, defineHandlers } from './handler';

export const endUserHandlers = defineHandlers<typeof endUserOperations>()(['catalogue', 'callLog', 'mcpServers'], {
  eraseUser: afterLogFlush(eraseUser),
});
