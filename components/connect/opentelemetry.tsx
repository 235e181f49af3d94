import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { Disclosure } from '@/components/ui/disclosure';
import { Segmented } from '@/components/ui/segmented';
import { useKeyStep } from './key-step';
import { FRAMEWORKS, otelVariablesFor, setupFor } from './opentelemetry-snippets';
import { SeenTools } from './seen-tools';

const frameworkParser = parseAsStringLiteral(Object.keys(FRAMEWORKS) as (keyof typeof FRAMEWORKS)[]).withDefault(
  'pydantic',
);

/** The steps from an agent that emits OpenTelemetry to its first trace, and to registering its tools. */
export function OpenTelemetrySetup() {
  const t = useTranslations();
  const [framework, setFramework] = useQueryState('framework', frameworkParser);
  const { key, panel, status } = useKeyStep('opentelemetry key');
  return (
    <div className="max-w-4xl space-y-5">
      {panel()}
      <Panel title={t('otel.variablesStep')}>
        <p className="text-muted">{t('otel.variablesText')}</p>
        <CodeBlock label={t('otel.variables')} full code={otelVariablesFor(location.origin, key)} />
        <Disclosure summary={t('otel.notEmitting')} startOpen={framework !== frameworkParser.defaultValue}>
          <div className="mt-3 space-y-3">
            <div className="overflow-x-auto">
              <Segmented label={t('otel.framework')} options={FRAMEWORKS} value={framework} onChange={setFramework} />
            </div>
            <p className="text-muted">{t(`otel.frameworks.${framework}`)}</p>
            {setupFor(location.origin, key)[framework].map((snippet) => (
              <CodeBlock key={snippet.label} full {...snippet} />
            ))}
          </div>
        </Disclosure>
      </Panel>
      {status}
      <SeenTools />
    </div>
  );
}
