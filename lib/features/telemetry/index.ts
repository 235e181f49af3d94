import type { OtelExport } from './otel';

export { Metrics } from './metrics';

/** Null unless a collector is named, so that other installs never load the SDK. */
export async function openOtelExport(): Promise<OtelExport | null> {
  const {
    OTEL_EXPORTER_OTLP_ENDPOINT: base,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: traces,
    OTEL_SDK_DISABLED: disabled,
  } = process.env;
  return (base || traces) && disabled !== 'true' ? new (await import('./otel')).OtelExport() : null;
}
