import type { Catalogue } from '@/lib/gateway';
import type { CallLog } from '@/lib/observe/traces';
import type { ActorContext } from '@/lib/platform/context';
import type { Encryption } from '@/lib/platform/encryption';
import type { Settings } from '@/lib/platform/settings';

export interface ApprovalParts extends Omit<ActorContext, 'actor'> {
  settings: Settings;
  encryption: Encryption;
  catalogue: Catalogue;
  callLog: CallLog;
}

export type ApprovalContext = ApprovalParts & ActorContext;
