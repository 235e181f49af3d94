import type { OperationId } from './contract';
import { openApiDocument } from './openapi';
import { accessHandlers } from './operations/access.handlers';
import { approvalHandlers } from './operations/approvals.handlers';
import { auditHandlers } from './operations/audit.handlers';
import { callHandlers } from './operations/calls.handlers';
import { connectHandlers } from './operations/connect.handlers';
import { editorHandlers } from './operations/editor.handlers';
import { endUserHandlers } from './operations/end-users.handlers';
import { evalHandlers } from './operations/evals.handlers';
import { functionHandlers } from './operations/functions.handlers';
import type { GatewayOperationId } from './operations/gateway';
import type { BoundHandler } from './operations/handler';
import { healthHandlers } from './operations/health.handlers';
import { keyHandlers } from './operations/keys.handlers';
import { missHandlers } from './operations/misses.handlers';
import { recoveryHandlers } from './operations/recovery.handlers';
import { reviewHandlers } from './operations/reviews.handlers';
import { rolloutHandlers } from './operations/rollouts.handlers';
import { routingHandlers } from './operations/routing.handlers';
import { secretHandlers } from './operations/secrets.handlers';
import { skillHandlers } from './operations/skills.handlers';
import { teamHandlers } from './operations/teams.handlers';
import type { ControlServices } from './services';

/** The compiler refuses an operation of the contract that has no handler here or in `gateway.handlers.ts`. */
export const createControlHandlers = (
  services: ControlServices,
): Record<Exclude<OperationId, GatewayOperationId>, BoundHandler> => ({
  ...accessHandlers(services),
  ...approvalHandlers(services),
  ...callHandlers(services),
  ...connectHandlers(services),
  ...editorHandlers(services),
  ...endUserHandlers(services),
  ...evalHandlers(services),
  ...functionHandlers(services),
  ...healthHandlers(services),
  ...keyHandlers(services),
  ...missHandlers(services),
  ...recoveryHandlers(services),
  ...reviewHandlers(services),
  ...rolloutHandlers(services),
  ...routingHandlers(services),
  ...secretHandlers(services),
  ...skillHandlers(services),
  ...teamHandlers(services),
  ...auditHandlers(services),
  getOpenApi: openApiDocument,
});
