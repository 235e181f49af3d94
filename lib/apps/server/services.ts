import type { Services } from '@/lib/api/services';
import { Keyring, sessionsOnDemand } from '@/lib/control/access';
import { ApprovalRunner, ApprovalStore } from '@/lib/control/approvals';
import { blobReader } from '@/lib/control/registry';
import { loadSecrets } from '@/lib/control/secrets';
import type { CallRecorder } from '@/lib/domain/call/span';
import { Catalogue, Gateway, McpServers } from '@/lib/gateway';
import { IdempotencyStore } from '@/lib/gateway/idempotency';
import { Router } from '@/lib/gateway/routing';
import { PostgresFlowStore } from '@/lib/gateway/runtimes/flow';
import { RunnerPool } from '@/lib/gateway/runtimes/process';
import { Metrics, openOtelExport } from '@/lib/observe/telemetry';
import { CallLog, OtlpReceiver, sealerOf } from '@/lib/observe/traces';
import { BackgroundTask } from '@/lib/platform/background-task';
import type { OpenDatabase } from '@/lib/platform/db';
import { Encryption } from '@/lib/platform/encryption';
import { Jobs } from '@/lib/platform/jobs';
import { Lease } from '@/lib/platform/lease';
import { Revisions } from '@/lib/platform/revisions';
import { adoptKey } from '@/lib/platform/secret-key';
import { declareSecrets } from '@/lib/platform/secrets';
import type { Settings } from '@/lib/platform/settings';
import { pseudonymOf } from '@/lib/util/ids';
import { type Background, type Defer, startBackground } from './background';
import { runsCalls, type ServerProcess } from './roles';

interface ServiceOptions {
  settings: Settings;
  baseUrl: string;
  self: ServerProcess;
  defer: Defer;
}

function addGauges({ metrics, revisions, callLog, otlp, gateway, catalogue }: Services): void {
  const isDatabaseUp = () => Number(revisions.isCurrent);
  metrics.gauge('database_up', 'Whether the last look at the database succeeded.', isDatabaseUp, 'min');
  metrics.gauge('spool_bytes', 'How much of the call log waits for the database.', () => callLog.waitingBytes);
  metrics.gauge('otlp_spool_bytes', 'How much from OpenTelemetry waits for the database.', () => otlp.waitingBytes);
  metrics.gauge('open_breakers', 'Versions whose calls are paused.', () => gateway.breakers.listOpen().length);
  metrics.gauge('skills', 'Registered skills.', () => catalogue.skills.size, 'max');
}

/** Builds the running parts on an open database, and registers the stopping of each. */
export async function startServices(
  { db, pool: connections }: OpenDatabase,
  options: ServiceOptions,
): Promise<{ services: Services; background: Background }> {
  const { settings, self, defer } = options;
  const now = (): Date => new Date();
  declareSecrets(settings.skillEnv);
  const encryption = new Encryption(settings.secretKey);
  const revisions = new Revisions(db);
  defer(() => revisions.stop());
  await revisions.keepLoaded(() => loadSecrets(db, settings, encryption));

  const { authSecret } = await db.install.findFirstOrThrow({ select: { authSecret: true } });
  const pseudonym = (subject: string): string => pseudonymOf(authSecret, subject);
  const callLog = new CallLog(db, settings, pseudonym);
  defer(() => callLog.close());
  const readBlobs = blobReader(db);
  const pool = new RunnerPool({ ...settings, readBlobs });
  defer(() => pool.close());
  // Installing can take minutes, which a skill's first caller should not have to wait.
  const catalogue = new Catalogue(db, (version) => {
    if (runsCalls(self) && version.definition.handler?.packages) void pool.prepare(version);
  });
  const keyring = new Keyring(db, settings, now);
  const router = new Router(settings, db);
  defer(() => router.close());
  await revisions.keepLoaded(
    () => catalogue.beginReload(),
    () => catalogue.finishReload(),
  );
  revisions.afterChange(() => pool.setServing(catalogue.serving));
  let indexed: unknown;
  const indexing = new BackgroundTask('index_skills', async () => {
    const { serving, skills } = catalogue;
    if (serving !== indexed) await router.reindex(skills);
    indexed = serving;
  });
  if (runsCalls(self)) revisions.afterChange(() => indexing.run());
  await revisions.keepLoaded(() => keyring.reload());
  const mcpServers = new McpServers(settings.skillEnv, { db, encryption, baseUrl: options.baseUrl });
  defer(() => mcpServers.close());
  await revisions.keepLoaded(async () => mcpServers.syncConnections(await db.upstream.findMany()));
  await revisions.catchUp();
  revisions.start();

  const lease = new Lease(db, settings.processDir, encryption);
  await lease.acquire();
  defer(() => lease.release());
  await adoptKey({ db, revisions, settings, encryption, lease });
  const skills = () => catalogue.skills;
  const flowStore = new PostgresFlowStore(db, revisions, lease.id, encryption, skills);
  const hours = settings.idempotencyHours;
  const idempotencyStore = new IdempotencyStore(db, revisions, lease.id, hours, pseudonym, encryption, skills);
  const approvalParts = { db, revisions, now, settings, encryption, catalogue, callLog, keyring, lease };
  const approvalStore = new ApprovalStore(approvalParts);

  const sealer = sealerOf(encryption, authSecret);
  const otlp = new OtlpReceiver({ db, revisions, now, catalogue, callLog, sealer }, settings);
  defer(() => otlp.close());
  const metrics = new Metrics();
  const otel = await openOtelExport();
  defer(() => otel?.close());
  const recorder: CallRecorder = {
    hasRoom: () => callLog.hasRoom(),
    record(call) {
      metrics.count(call);
      const recorded = callLog.record(call);
      otel?.send(callLog.rows.withPseudonyms(call));
      return recorded;
    },
  };

  const services: Services = {
    db,
    revisions,
    now,
    settings,
    encryption,
    catalogue,
    router,
    mcpServers,
    metrics,
    lease,
    flowStore,
    idempotencyStore,
    approvalStore,
    approvalRunner: new ApprovalRunner(approvalParts),
    keyring,
    callLog,
    otlp,
    gateway: new Gateway({
      skills,
      pool,
      readBlobs,
      skillEnv: settings.skillEnv,
      mcpServers,
      recorder,
      now,
      idempotencyStore,
      approvalStore,
      flowStore,
    }),
    sessions: sessionsOnDemand({ db, revisions, now }, options.baseUrl, settings.oidc),
  };
  addGauges(services);

  const jobs = await Jobs.start(connections);
  defer(() => jobs.stop());
  return { services, background: await startBackground({ ...services, pool }, jobs, self, defer) };
}
