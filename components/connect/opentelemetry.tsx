import { useTranslations } from 'use-intl';
import { CodeBlock, Snippets } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { useUrlChoice } from '@/components/patterns/use-url-choice';
import { Disclosure } from '@/components/ui/disclosure';
import { Segmented } from '@/components/ui/segmented';
import { useKeyStep } from './key-step';
import { FRAMEWORKS, otelVariablesFor, setupFor } from './opentelemetry-snippets';
import { SeenTools } from './seen-tools';

/** The steps from an agent that emits OpenTelemetry to its first trace, and to registering its tools. */
export function OpenTelemetrySetup() {
  const t = useTranslations();
  const framework = useUrlChoice('framework', FRAMEWORKS);
  const { key, panel, status } = useKeyStep('opentelemetry key');
  return (
    <div className="max-w-4xl space-y-5">
      {panel()}
      <Panel title={t('otel.variablesStep')}>
        <p className="text-muted">{t('otel.variablesText')}</p>
        <CodeBlock label={t('otel.variables')} full code={otelVariablesFor(location.origin, key)} />
        <Disclosure summary={t('otel.notEmitting')} startOpen={framework.value !== 'pydantic'}>
          <div className="mt-3 space-y-3">
            <Segmented label={t('otel.framework')} {...framework} />
            <p className="text-muted">{t(`otel.frameworks.${framework.value}`)}</p>
            <Snippets snippets={setupFor(location.origin, key)[framework.value]} />
          </div>
        </Disclosure>
      </Panel>
      {status}
      <SeenTools />
    </div>
  );
}
