import type { Keyring, Sessions } from '@/lib/control/access';
import type { ApprovalRunner, ApprovalStore } from '@/lib/control/approvals';
import type { SyncResult } from '@/lib/control/changes/reviews/schema';
import type { RegistryContext } from '@/lib/control/registry';
import type { Catalogue, Gateway, McpServers } from '@/lib/gateway';
import type { IdempotencyStore } from '@/lib/gateway/idempotency';
import type { Router } from '@/lib/gateway/routing';
import type { PostgresFlowStore } from '@/lib/gateway/runtimes/flow';
import type { Metrics } from '@/lib/observe/telemetry';
import type { CallLog, OtlpReceiver } from '@/lib/observe/traces';
import type { ActorContext } from '@/lib/platform/context';
import type { Encryption } from '@/lib/platform/encryption';
import type { Lease } from '@/lib/platform/lease';
import type { Settings } from '@/lib/platform/settings';

/** The running parts of a server, from which each table of handlers takes those that it uses. */
export interface Services extends Omit<ActorContext, 'actor'> {
  settings: Settings;
  encryption: Encryption;
  catalogue: Catalogue;
  gateway: Gateway;
  router: Router;
  mcpServers: McpServers;
  metrics: Metrics;
  lease: Lease;
  flowStore: PostgresFlowStore;
  idempotencyStore: IdempotencyStore;
  approvalStore: ApprovalStore;
  approvalRunner: ApprovalRunner;
  callLog: CallLog;
  otlp: OtlpReceiver;
  keyring: Keyring;
  sessions: Pick<Sessions, 'find'>;
}

/** What only the control role has besides. */
export interface ControlServices extends Services {
  sessions: Sessions;
  /** Scans the skills folder and takes it in. */
  rescan(context: RegistryContext): Promise<SyncResult>;
}
