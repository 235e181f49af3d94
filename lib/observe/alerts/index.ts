export { alertOfApprovals } from './approvals';
export { encryptStoredWebhooks } from './credentials';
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
