import { type Caller, requestContext } from '@/lib/domain/call/context';
import type { McpAnswer } from '@/lib/domain/call/mcp-answer';
import type { Envelope, ExecuteRequest } from '@/lib/domain/call/schema';
import type { CallRecorder } from '@/lib/domain/call/span';
import type { SkillSource } from '@/lib/domain/skill/version';
import { Breakers } from './breakers/breakers';
import { type CallContext, type CallResult, type GatewayAccess, type ProposedVersions, rootContext } from './context';
import type { IdempotencyKeys } from './idempotency';
import { createPipeline } from './pipeline';
import { createRuntimes, type RuntimeParts } from './runtimes/runtimes';
import { type StandIn, withStandIns } from './runtimes/stand-in';
import { SpanCollector } from './span-collector';
import type { Approvals } from './stages/approval';

interface GatewayOptions extends RuntimeParts {
  skills: SkillSource;
  recorder: CallRecorder;
  now(): Date;
  /** Without it, an idempotency key is only passed to the handler. */
  idempotencyStore?: IdempotencyKeys;
  /** Without it, a call that needs approval is answered as if it waited, and nothing is stored. */
  approvalStore?: Approvals;
  /** A scenario's mocks. */
  standIn?: StandIn;
}

/** Runs the calls of REST, MCP, the console and the CLI. */
export class Gateway implements GatewayAccess {
  readonly skills: SkillSource;
  readonly mcpServers: GatewayAccess['mcpServers'];
  readonly now: () => Date;
  readonly call: GatewayAccess['call'];
  readonly breakers: Breakers;
  readonly spans: SpanCollector;
  /** Calls from outside that have not been answered, whether or not their callers still wait. */
  running = 0;

  constructor(options: GatewayOptions) {
    this.skills = options.skills;
    this.mcpServers = options.mcpServers;
    this.now = options.now;
    this.breakers = new Breakers(options.skills);
    this.spans = new SpanCollector(options.recorder);
    const own = createRuntimes(options, this.breakers);
    const runtimes = options.standIn ? withStandIns(own, options.standIn) : own;
    this.call = createPipeline({ ...options, runtimes, breakers: this.breakers, spans: this.spans });
  }

  /** Runs a call and records it. It never rejects. */
  async execute(fields: ExecuteRequest, caller: Caller, proposed?: ProposedVersions): Promise<Envelope> {
    const call = this.contextOf(fields, caller, proposed);
    return envelopeOf(call, await this.run(call));
  }

  /** As `execute`, and also gives an MCP server's answer in its own form. */
  async executeForMcp(fields: ExecuteRequest, caller: Caller): Promise<{ envelope: Envelope; mcp?: McpAnswer }> {
    const call = this.contextOf(fields, caller);
    const result = await this.run(call);
    return { envelope: envelopeOf(call, result), mcp: result.outcome.mcp };
  }

  contextOf(fields: ExecuteRequest, caller: Caller, proposed?: ProposedVersions): CallContext {
    return rootContext(
      this,
      Object.assign(requestContext(caller, fields), { spans: [], answered: false, proposed }),
      fields,
    );
  }

  /** Takes a call from outside through the pipeline. A server that is stopping waits for it. */
  async run(call: CallContext): Promise<CallResult> {
    this.running++;
    const result = await this.call(call);
    this.running--;
    return result;
  }
}

export function envelopeOf({ id, name, request }: CallContext, result: CallResult): Envelope {
  const { outcome, version, latencyMs, fallback, kind, warnings } = result;
  return {
    ok: outcome.ok,
    skill: name,
    version: version ?? null,
    trace_id: request.traceId,
    span_id: id,
    latency_ms: latencyMs ?? 0,
    data: outcome.ok ? outcome.data : null,
    fallback: fallback ?? false,
    replayed: kind === 'replay',
    error: outcome.ok ? null : outcome.error,
    approval_id: result.approvalId,
    approval_required: result.approvalRequired,
    dry_run: request.dryRun || undefined,
    warnings: warnings?.length ? warnings : undefined,
  };
}
