import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Panel } from '@/components/patterns/panel';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { CreateKey, KeyWarnings } from '@/components/settings/create-key';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { Segmented } from '@/components/ui/segmented';
import type { CreatedKey } from '@/lib/control/access/keys/schema';
import { KeyStatus } from './key-status';
import { FRAMEWORKS, otelVariablesFor, setupFor } from './opentelemetry-snippets';
import { SeenTools } from './seen-tools';

const frameworkParser = parseAsStringLiteral(Object.keys(FRAMEWORKS) as (keyof typeof FRAMEWORKS)[]).withDefault(
  'pydantic',
);

/** The steps from an agent that emits OpenTelemetry to its first trace, and to registering its tools. */
export function OpenTelemetrySetup() {
  const t = useTranslations();
  const mayCreate = useCan()('createKey');
  const [framework, setFramework] = useQueryState('framework', frameworkParser);
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>('opentelemetry key', undefined);
  const key = made?.key ?? 'YOUR_KEY';
  const action = made ? (
    <Button onClick={dismiss}>{t('connect.hideKey')}</Button>
  ) : (
    mayCreate && <CreateKey forAgent onCreated={show} />
  );
  return (
    <div className="max-w-4xl space-y-5">
      <Panel title={t('connect.keyStep')} actions={action}>
        <p className="text-muted">{t(`connect.${made ? 'keyMade' : mayCreate ? 'keyText' : 'askForKey'}`)}</p>
        {made && <CodeBlock label={t('connect.key')} code={made.key} />}
        <KeyWarnings warnings={made?.warnings} />
      </Panel>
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
      {made && mayCreate && <KeyStatus id={made.id} />}
      <SeenTools />
    </div>
  );
}
