import { reportUse } from '@/lib/control/laptops';
import { requireMayActFor } from '../context-headers';
import { defineHandlers } from './handler';
import type { laptopOperations } from './laptops';

export const laptopHandlers = defineHandlers<typeof laptopOperations>()(['catalogue', 'callLog'], {
  reportUse(context, event) {
    requireMayActFor(context.actor, event.user, context.catalogue, '');
    return reportUse(context, event);
  },
});
