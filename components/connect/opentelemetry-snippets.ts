export const FRAMEWORKS = {
  pydantic: 'Pydantic AI',
  ai: 'Vercel AI SDK',
  openinference: 'OpenInference',
  traceloop: 'Traceloop',
};

/** These variables apply to traces only, so the key is not sent with the agent's metrics or logs. */
export const otelVariablesFor = (origin: string, key: string): string =>
  `export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${origin}/v1/traces
export OTEL_EXPORTER_OTLP_TRACES_HEADERS=Authorization=Bearer%20${key}`;

const PYDANTIC_AI = `from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()`;

const AI_SDK = `import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();`;

const OPENINFERENCE = `pip install opentelemetry-distro opentelemetry-exporter-otlp-proto-http openinference-instrumentation-langchain
export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf OTEL_METRICS_EXPORTER=none OTEL_LOGS_EXPORTER=none
opentelemetry-instrument python agent.py`;

/** What each framework needs before it emits spans. The manual has the same lines, and its examples are tested. */
export const setupFor = (
  origin: string,
  key: string,
): Record<keyof typeof FRAMEWORKS, { label: string; code: string; language?: string }[]> => ({
  pydantic: [
    { label: 'Shell', code: 'pip install pydantic-ai-slim opentelemetry-sdk opentelemetry-exporter-otlp-proto-http' },
    { label: 'agent.py', language: 'python', code: PYDANTIC_AI },
  ],
  ai: [
    { label: 'Shell', code: 'npm install @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-proto' },
    { label: 'agent.mjs', language: 'js', code: AI_SDK },
  ],
  openinference: [{ label: 'Shell', code: OPENINFERENCE }],
  traceloop: [
    {
      label: 'Shell',
      code: `export TRACELOOP_BASE_URL=${origin} TRACELOOP_API_KEY=${key}\nexport TRACELOOP_METRICS_ENABLED=false`,
    },
  ],
});
