import { ROOT_CONTEXT, SpanKind, SpanStatusCode, TraceFlags, type Tracer, trace } from '@opentelemetry/api';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, ConsoleSpanExporter } from '@opentelemetry/sdk-trace-base';
import type { FinishedCall, FinishedSpan } from '@/lib/domain/call/span';
import { otelSpanIdOf, otelTraceIdOf } from '@/lib/domain/call/trace-ids';
import { secretMasker } from '@/lib/platform/secrets';
import { succeeds, withTimeout } from '@/lib/util/async';
import manifest from '@/package.json';
import { CollectorExporter } from './collector';
import type { OtelSettings } from './otel-settings';

const CLOSE_MS = 3000;

/** Sends finished calls to the collector that the standard `OTEL_*` variables name. It sends no input, result or message. */
export class OtelExport {
  /** The ids for the next span. They come from SkillOps's own ids, so that the span can be looked up there. */
  private next = { traceId: '', spanId: '' };
  private readonly provider: BasicTracerProvider;
  private readonly tracer: Tracer;

  constructor({ protocol, printsSpans }: OtelSettings) {
    const exporters = [protocol ? new CollectorExporter(protocol) : [], printsSpans ? new ConsoleSpanExporter() : []];
    this.provider = new BasicTracerProvider({
      resource: resourceFromAttributes({ 'service.name': 'skillops', 'service.version': manifest.version }).merge(
        detectResources({ detectors: [envDetector] }),
      ),
      idGenerator: { generateTraceId: () => this.next.traceId, generateSpanId: () => this.next.spanId },
      spanProcessors: exporters.flat().map((exporter) => new BatchSpanProcessor(exporter)),
    });
    this.tracer = this.provider.getTracer('skillops', manifest.version);
  }

  send(call: FinishedCall): void {
    const { parent } = call.caller;
    const traceId = otelTraceIdOf(call);
    // The outermost span ends last, and the others follow its sampling.
    let traceFlags = TraceFlags.SAMPLED;
    for (const span of call.spans.toReversed()) {
      const above = span.parentId
        ? { traceId, spanId: otelSpanIdOf(span.parentId), traceFlags }
        : parent && { ...parent, isRemote: true };
      const isMcp = Boolean(call.caller.mcpAccess) && !span.parentId;
      const operation = isMcp ? 'tools/call' : /^(call|replay)$/.test(span.kind) ? 'execute_tool' : span.kind;
      this.next = { traceId, spanId: otelSpanIdOf(span.id) };
      const sent = this.tracer.startSpan(
        `${operation} ${span.definition?.name ?? ''}`.trim(),
        {
          kind: isMcp ? SpanKind.SERVER : SpanKind.INTERNAL,
          startTime: span.startedAt,
          attributes: attributesOf(call, span, isMcp),
        },
        above ? trace.setSpanContext(ROOT_CONTEXT, above) : ROOT_CONTEXT,
      );
      if (!span.parentId) traceFlags = sent.spanContext().traceFlags;
      if (!span.outcome.ok && !isStopped(span)) sent.setStatus({ code: SpanStatusCode.ERROR });
      sent.end(span.startedAt.getTime() + span.latencyMs);
    }
  }

  /** Sends what is left, but does not wait long for it. A failure has been noted by the exporter. */
  async close(): Promise<void> {
    await withTimeout(CLOSE_MS, succeeds(this.provider.shutdown()));
  }
}

/** It waits for approval, or its caller gave it up. Neither is an error of the skill. */
const isStopped = ({ kind }: FinishedSpan): boolean => kind === 'approval' || kind === 'cancelled';

function attributesOf({ traceId, subject, caller }: FinishedCall, span: FinishedSpan, isMcp: boolean) {
  const code = span.outcome.ok ? undefined : span.outcome.error.code;
  return {
    'gen_ai.operation.name': /^(call|replay)$/.test(span.kind) ? 'execute_tool' : undefined,
    'gen_ai.tool.name': span.definition?.name ?? secretMasker().hide(span.skill),
    'gen_ai.tool.type': 'extension',
    'gen_ai.tool.call.id': span.id,
    'gen_ai.conversation.id': subject ?? undefined,
    'mcp.method.name': isMcp ? 'tools/call' : undefined,
    'error.type': isStopped(span) ? undefined : code && isMcp ? 'tool_error' : code,
    'skillops.error_code': code,
    'skillops.trace_id': traceId,
    'skillops.version': span.version ?? undefined,
    'skillops.arm': span.arm ?? undefined,
    'skillops.source': caller.source,
    'skillops.fallback': span.fallback ?? false,
  };
}
