import path from 'node:path';
import type { Actor } from '@/lib/domain/access/actor';
import { Spool } from '@/lib/gateway';
import { BackgroundTask } from '@/lib/platform/background-task';
import { Encryption } from '@/lib/platform/encryption';
import { noteFailure } from '@/lib/platform/failures';
import { causeOf } from '@/lib/platform/log';
import { mapInSlices } from '@/lib/platform/pacing';
import type { Settings } from '@/lib/platform/settings';
import { withTimeout } from '@/lib/util/async';
import { RateLimited, Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { ClientCall } from '../executions';
import { isPermanentError } from '../store';
import { OtlpDecoder } from './decoder';
import { type DecodedChunk, type DecodeJob, OTLP_LIMITS, type OtlpItem, type SpanFault } from './items';
import { mayListTools, mayReport } from './senders';
import { type OtlpParts, recheckAround, recheckDueTraces, storeItems } from './store';
import { KEPT_MS, type Sealer } from './trace-state';
import type { Arrival } from './trace-update';

const DRAIN_MS = 250;
const RECHECK_MS = 1000;
const CLOSE_WAIT_MS = 5000;
const MAX_CLIENT_CALLS = 100_000;
/** Of `SKILLOPS_SPOOL_MB`. The spool is apart from that of calls, so no flood of spans can make the gateway refuse one. */
const SPOOL_SHARE = 1 / 4;
/** An exporter gives up if its next try would be more than ten seconds after its first. */
const RETRY_SECONDS = 2;

/** What a line of the spool holds. `refused` names the tools whose calls the key may not report. */
type SpooledChunk = [actor: Actor, refused: string[], items: OtlpItem[]];

/** An install without a secret key still keeps the spool unreadable, under a secret that only its database has. */
export function sealerOf(encryption: Encryption, installSecret: string): Sealer {
  const fallback = new Encryption(installSecret);
  return {
    seal: (text) => (encryption.hasKey ? encryption : fallback).encrypt(text),
    open: (sealed) => encryption.tryDecrypt(sealed) ?? fallback.tryDecrypt(sealed),
  };
}

/**
 * Takes OpenTelemetry's spans into the call log. They are spooled before the request is answered. They can be masked
 * only together with the rest of their trace, so the spool is encrypted.
 */
export class OtlpReceiver {
  private readonly decoder = new OtlpDecoder();
  private readonly spool: Spool;
  private readonly draining: BackgroundTask;
  /** Infinity while no trace waits for a check, so that an install without OpenTelemetry pays nothing. */
  private recheckAt = 0;
  private readonly clientCalls: ClientCall[] = [];

  constructor(
    private readonly parts: OtlpParts,
    { processDir, spoolBytes }: Settings,
  ) {
    this.spool = new Spool(path.join(processDir, 'otlp-spool'), spoolBytes * SPOOL_SHARE);
    this.draining = new BackgroundTask('store_traces', () => this.drain());
    this.draining.every(DRAIN_MS);
    parts.callLog.alsoSettles.push(() => this.hasWork() && this.draining.run());
  }

  get waitingBytes(): number {
    return this.spool.bytes;
  }

  /** Call this before reading a body, too, so that a refusal costs little. */
  requireRoom(): void {
    if (!this.spool.hasRoom() || !this.decoder.hasRoom()) throw new RateLimited(msg('otlp.busy'), RETRY_SECONDS);
  }

  /** Gives the number of spans that were rejected, for each reason. */
  async receive(actor: Actor, job: Omit<DecodeJob, 'now'>): Promise<Map<SpanFault, number>> {
    this.requireRoom();
    const result = await this.decoder.decode({ ...job, now: this.parts.now().getTime() });
    if (!result) throw new Refusal('not_ready', msg('otlp.decoder_stopped'));
    if ('refusal' in result) {
      const limits = { megabytes: OTLP_LIMITS.inflatedBytes / 2 ** 20, spans: OTLP_LIMITS.spans };
      if (result.refusal !== 'unreadable') throw new Refusal('too_large', msg('otlp.too_large', limits));
      throw new Refusal('invalid_request', msg('otlp.unreadable', { encoding: job.encoding, cause: result.cause }));
    }
    // The spool may have filled up while this request waited for the decoder.
    if (!this.spool.hasRoom()) throw new RateLimited(msg('otlp.busy'), RETRY_SECONDS);
    const rejected = new Map<SpanFault, number>();
    const reject = (fault: SpanFault, count = 1) => count && rejected.set(fault, (rejected.get(fault) ?? 0) + count);
    for (const fault of result.faults) reject(fault);
    await mapInSlices(result.chunks, (chunk) => this.append(actor, chunk, reject));
    // The disk has refused the lines. Sending them again does no harm.
    if (!this.spool.isWritten) throw new RateLimited(msg('otlp.busy'), RETRY_SECONDS);
    return rejected;
  }

  /** Takes calls that a client has just logged, whose spans may be in the log too. */
  noteClientCalls(calls: ClientCall[]): void {
    const oldest = this.parts.now().getTime() - 2 * KEPT_MS;
    for (const call of calls)
      if (call.end > oldest && this.clientCalls.length < MAX_CLIENT_CALLS) this.clientCalls.push(call);
  }

  private hasWork(): boolean {
    return this.spool.bytes > 0 || this.clientCalls.length > 0;
  }

  private append(actor: Actor, { json, tools }: DecodedChunk, reject: (fault: SpanFault, count: number) => void): void {
    const { catalogue, sealer } = this.parts;
    const refused = tools.filter(([name]) => !mayReport(catalogue, name, actor));
    // The reason is the same whether or not the skill exists, which such a key must not learn.
    for (const [, calls] of refused) reject(mayListTools(actor) ? 'not_registered' : 'out_of_scope', calls);
    const names = refused.map(([name]) => name);
    this.spool.append(`${sealer.seal(`[${JSON.stringify(actor)},${JSON.stringify(names)},${json}]`)}\n`);
  }

  private itemsIn(line: string): Arrival<OtlpItem>[] {
    const text = this.parts.sealer.open(line);
    if (text === null)
      noteFailure('keep_log', 'Spans from OpenTelemetry were lost: their key has changed, or their file is damaged.');
    if (text === null) return [];
    const [actor, refused, items]: SpooledChunk = JSON.parse(text);
    const [isRefused, listsTools] = [new Set(refused), mayListTools(actor)];
    return items
      .filter((item) => (item.type === 'call' ? !isRefused.has(item.name) : item.type === 'context' || listsTools))
      .map((item) => ({ actor, item }));
  }

  /** An item that Postgres rejects permanently is found by halving, so that it cannot block the rest. */
  private async store(items: Arrival<OtlpItem>[]): Promise<void> {
    try {
      await storeItems(this.parts, items);
      this.recheckAt = Math.min(this.recheckAt, performance.now() + RECHECK_MS);
    } catch (error) {
      if (!isPermanentError(error)) throw error;
      if (items.length < 2) return noteFailure('keep_log', `A span from OpenTelemetry was lost: ${causeOf(error)}`);
      await this.store(items.slice(0, items.length >> 1));
      await this.store(items.slice(items.length >> 1));
    }
  }

  private async drain(): Promise<void> {
    // A call through this server's gateway is then in the log before the span that reports it again.
    if (this.spool.bytes) await this.parts.callLog.flush();
    await this.spool.drain(async (lines) =>
      this.store((await mapInSlices(lines, (line) => this.itemsIn(line))).flat()),
    );
    // They stay listed until the check ends, so that a read waits for it.
    const calls = [...this.clientCalls];
    if (calls.length) await recheckAround(this.parts, calls).finally(() => this.clientCalls.splice(0, calls.length));
    if (performance.now() < this.recheckAt) return;
    this.recheckAt = performance.now() + RECHECK_MS;
    if (!(await recheckDueTraces(this.parts))) this.recheckAt = Number.POSITIVE_INFINITY;
  }

  /** Spans that are not stored within `CLOSE_WAIT_MS` stay in the spool for the next start. */
  async close(): Promise<void> {
    this.decoder.close();
    if (this.hasWork()) void this.draining.run();
    await withTimeout(CLOSE_WAIT_MS, this.draining.stop());
  }
}
