export { encryptStoredWebhooks } from './credentials';
export { alertOfApprovals } from './approvals';
export { dispatchAlerts } from './dispatch';
export { AlertSender } from './sender';
export {
  createWebhook,
  listDeliveries,
  listWebhooks,
  removeOldDeliveries,
  removeWebhook,
  testWebhook,
} from './webhooks';
