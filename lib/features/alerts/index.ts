export { deliveryQueue, dispatchAlerts } from './dispatch';
export { createWebhook, listDeliveries, listWebhooks, removeWebhook, testWebhook } from './webhooks';
