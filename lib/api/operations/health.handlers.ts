import { getAttention } from '@/lib/control/attention';
import * as sample from '@/lib/control/sample';
import * as alerts from '@/lib/observe/alerts';
import * as health from '@/lib/observe/health';
import * as reports from '@/lib/observe/reports';
import { causeOf, log } from '@/lib/platform/log';
import type { ControlOperations } from './gateway';
import { afterLogFlush, defineHandlers } from './handler';
import type { healthOperations } from './health';

export const healthHandlers = defineHandlers<ControlOperations<typeof healthOperations>>()(
  ['catalogue', 'callLog', 'settings', 'lease', 'router', 'gateway', 'encryption', 'keyring'],
  {
    getDashboard: afterLogFlush(health.getDashboard),
    getAttention,
    listIncidents: health.listIncidents,
    getReport: afterLogFlush(reports.getReport),
    exportReport: afterLogFlush(reports.exportReport),
    issueReport: reports.issueReport,
    listWebhooks: alerts.listWebhooks,
    createWebhook: alerts.createWebhook,
    removeWebhook: alerts.removeWebhook,
    testWebhook: alerts.testWebhook,
    listDeliveries: alerts.listDeliveries,
    getSample: sample.sampleProgress,
    async startSample(context) {
      const { finished } = await sample.startSample(context);
      finished.catch((error) => log.warn(`The sample traffic could not be made: ${causeOf(error)}`));
      return { progress: 0, skills: [] };
    },
    sendSampleConversations: sample.sendSampleConversations,
    removeSample: sample.removeSample,
  },
);
