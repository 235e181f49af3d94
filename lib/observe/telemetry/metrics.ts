import {
  type Aggregator,
  AggregatorRegistry,
  Counter,
  collectDefaultMetrics,
  Gauge,
  Histogram,
  Registry,
} from 'prom-client';
import type { FinishedCall } from '@/lib/domain/call/span';
import { taskSchema } from '@/lib/domain/tasks';
import { failureCounts, lastingFailures } from '@/lib/platform/failures';

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

/** This server's own figures, for Prometheus. */
export class Metrics {
  readonly registry = new Registry();
  /** Reads the figures of this server's other processes. */
  ofOthers?: () => Promise<object[][]>;
  private readonly calls = new Counter({
    name: 'skillops_calls_total',
    help: "Agents' calls, by outcome: ok, fallback or the error's code.",
    labelNames: ['skill', 'version', 'outcome'],
    registers: [this.registry],
  });
  private readonly durations = new Histogram({
    name: 'skillops_call_duration_seconds',
    help: "How long agents' calls took.",
    labelNames: ['skill'],
    buckets: SECONDS,
    registers: [this.registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    const failures: Counter = new Counter({
      name: 'skillops_task_failures_total',
      help: 'Failed tries of background work, such as storing the call log or delivering an alert.',
      labelNames: ['task'],
      registers: [this.registry],
      collect() {
        failures.reset();
        // A series that starts at 0 lets Prometheus see its first failure as a rise.
        for (const task of taskSchema.options) failures.inc({ task }, failureCounts.get(task) ?? 0);
      },
    });
    this.gauge(
      'failing_tasks',
      'Background tasks that have been failing for 10 s or more.',
      () => lastingFailures().length,
    );
  }

  /** One port has one set of figures, whichever process answers. */
  async text(): Promise<string> {
    if (!this.ofOthers) return this.registry.metrics();
    return AggregatorRegistry.aggregate([await this.registry.getMetricsAsJSON(), ...(await this.ofOthers())]).metrics();
  }

  gauge(name: string, help: string, read: () => number, aggregator: Aggregator = 'sum'): void {
    const gauge: Gauge = new Gauge({
      name: `skillops_${name}`,
      help,
      aggregator,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }

  count({ caller, dryRun, spans }: FinishedCall): void {
    if (caller.source !== 'api' || dryRun) return;
    for (const { kind, definition, version, outcome, fallback, latencyMs } of spans) {
      if (kind !== 'call') continue;
      // A name that a model made up must not become a series.
      const skill = definition?.name ?? '';
      const result = outcome.ok ? (fallback ? 'fallback' : 'ok') : outcome.error.code;
      this.calls.inc({ skill, version: version ?? '', outcome: result });
      this.durations.observe({ skill }, latencyMs / 1000);
    }
  }
}
