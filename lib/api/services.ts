import type { Keyring, Session, Sessions } from '@/lib/features/access';
import type { Caller, Executor } from '@/lib/features/executor';
import type { StoredJournal } from '@/lib/features/flows';
import type { Ledger } from '@/lib/features/idempotency';
import type { Catalogue, RegistryContext } from '@/lib/features/registry';
import type { Remotes } from '@/lib/features/remote';
import type { SyncResult } from '@/lib/features/reviews/schema';
import type { Router } from '@/lib/features/router';
import type { Metrics } from '@/lib/features/telemetry';
import type { CallLog } from '@/lib/features/traces';
import type { Context } from '@/lib/platform/context';
import type { Lease } from '@/lib/platform/lease';
import type { Settings } from '@/lib/platform/settings';

/** The running parts of a server, which operations are carried out on. */
export interface Services extends Omit<Context, 'actor'> {
  settings: Settings;
  catalogue: Catalogue;
  executor: Executor;
  router: Router;
  remotes: Remotes;
  metrics: Metrics;
  lease: Lease;
  journal: StoredJournal;
  ledger: Ledger;
  callLog: CallLog;
  keyring: Keyring;
  sessions: Sessions;
  /** Scans the skills folder and takes it in. */
  rescan(context: RegistryContext): Promise<SyncResult>;
}

/** What the handler of one request is given. */
export interface Call extends Services, Context {
  session: Session | null;
  /** Where links should point. */
  origin: string;
  parent: Caller['parent'];
}

export function callerOf({ actor, parent }: Pick<Call, 'actor' | 'parent'>): Caller {
  return { actor, parent, source: actor.type === 'person' ? 'playground' : 'api' };
}
