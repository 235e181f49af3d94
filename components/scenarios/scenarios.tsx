import { FlaskConical, Pencil, Play, Plus, Trash2, TriangleAlert } from 'lucide-react';
import { parseAsString, useQueryStates } from 'nuqs';
import type { ReactNode } from 'react';
import { toast } from 'sonner';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { EmptyState, NoMatches } from '@/components/patterns/empty-state';
import { Figures } from '@/components/patterns/figures';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice } from '@/components/patterns/notice';
import { FilterChip, plainOptions } from '@/components/patterns/picker';
import { matcher } from '@/components/patterns/search';
import { SearchBox } from '@/components/patterns/search-box';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { useApi, useApiMutation, useSkills } from '@/lib/apps/console/queries';
import { formatRate } from '@/lib/domain/metrics/counting';
import type { ScenarioList, StoredScenario } from '@/lib/domain/scenarios/schema';
import { ScenarioDialog, useScenarioForm } from './scenario-dialog';
import { ScenarioReasons, ScenarioStatus, ScenarioWarnings } from './scenario-result';

const parsers = { q: parseAsString.withDefault(''), skill: parseAsString };
const ORDER = ['failed', 'skipped', undefined, 'passed'];

const template = (skill: string | null): string =>
  `- name:\n  skill: ${skill ?? ''}\n  input: {}\n  mocks: {}\n  expect: { ok: true }\n`;

export function Scenarios() {
  const t = useTranslations('scenarios');
  const can = useCan();
  const mayEdit = can('saveScenario');
  const [{ q, skill }, setFilters] = useQueryStates(parsers);
  const list = useApi('listScenarios', { skill: skill ?? undefined });
  const names = useSkills().data?.map(({ name }) => name) ?? [];
  const run = useApiMutation('runScenarios');
  const form = useScenarioForm('scenario form');
  const [remove, restore] = [useAction('removeScenario'), useAction('saveScenario')];

  const actionsOf = ({ id, text, warnings }: StoredScenario) => (
    <>
      <Button size="small" icon={Pencil} onClick={() => form.open({ text, warnings, replaces: id })}>
        {t('edit')}
      </Button>
      <Button
        size="small"
        icon={Trash2}
        onClick={() => remove.run({ id }, t('removed'), () => restore.run({ text }, t('saved')))}
      >
        {t('remove')}
      </Button>
    </>
  );
  return (
    <div className="space-y-4">
      <div className="flex flex-wrap gap-2">
        <SearchBox label={t('search')} value={q} onChange={(text) => setFilters({ q: text })} />
        <FilterChip
          label={t('skill')}
          options={plainOptions(names)}
          chosen={skill}
          onChoose={(name) => setFilters({ skill: name })}
        />
        {mayEdit && (
          <div className="ml-auto flex flex-wrap gap-2">
            <Button icon={Plus} onClick={() => form.open({ text: template(skill), warnings: [] })}>
              {t('add')}
            </Button>
            {Boolean(list.data?.items.length) && (
              <Button variant="primary" icon={Play} busy={run.isPending} onClick={() => run.mutate({})}>
                {t('runAll')}
              </Button>
            )}
          </div>
        )}
      </div>
      <ErrorNotice error={run.error} />
      <Loaded query={list}>
        {({ items, last_run }) => {
          const shown = items
            .filter(({ scenario }) => matcher(q)(scenario.name))
            .sort((a, b) => ORDER.indexOf(a.result?.status) - ORDER.indexOf(b.result?.status));
          return (
            <>
              {last_run && <LastRun run={last_run} />}
              <div className="card">
                <ul aria-label={t('title')} className="divide-y empty:hidden">
                  {shown.map((one) => (
                    <ScenarioItem
                      key={one.id}
                      stored={one}
                      actions={
                        can('saveScenario', one.scenario.skill ?? null) && one.origin !== 'folder' && actionsOf(one)
                      }
                    />
                  ))}
                </ul>
                {shown.length === 0 &&
                  (q || skill ? (
                    <NoMatches onClear={() => setFilters(null)} />
                  ) : (
                    <EmptyState icon={FlaskConical} title={t('empty')} text={t('emptyText')} />
                  ))}
              </div>
            </>
          );
        }}
      </Loaded>
      {form.isOpen && <ScenarioDialog form={form} onSaved={() => toast.success(t('saved'))} />}
    </div>
  );
}

function LastRun({ run }: { run: NonNullable<ScenarioList['last_run']> }) {
  const t = useTranslations('scenarios');
  const { passed, failed, skipped } = run;
  const figures = (['execution', 'completion'] as const).map((figure) => ({
    label: t(figure),
    value: formatRate(run[figure]),
    note: t(`${figure}Note`),
  }));
  return (
    <>
      <Figures figures={figures} />
      <p className="text-muted">
        {t('lastRun', { passed, failed, skipped, name: run.started_by })} <Time at={run.started_at} />
      </p>
    </>
  );
}

function ScenarioItem({ stored, actions }: { stored: StoredScenario; actions: ReactNode }) {
  const t = useTranslations('scenarios');
  const { scenario, result, warnings, text, origin, file, line, created_by } = stored;
  const summary = (
    <span className="flex min-w-0 flex-1 flex-wrap items-center gap-x-2 gap-y-1">
      <ScenarioStatus result={result} />
      {scenario.name}
      {scenario.edge && <Badge>{t('edge')}</Badge>}
      {warnings.length > 0 && (
        <Badge tone="warn" icon={TriangleAlert}>
          {t('warnings')}
        </Badge>
      )}
      <span className="ident ml-auto text-muted">{scenario.skill ?? result?.skill}</span>
    </span>
  );
  return (
    <li className="px-4 py-2">
      <Disclosure key={result?.status} summary={summary} startOpen={result?.status === 'failed'}>
        <div className="space-y-3 py-2 sm:pl-5">
          {result && <ScenarioReasons result={result} />}
          <ScenarioWarnings warnings={warnings} />
          <CodeBlock
            label={t(`origins.${origin}`, { place: `${file}:${line}`, name: created_by })}
            language="yaml"
            code={text}
          />
          {actions && <div className="flex gap-2">{actions}</div>}
        </div>
      </Disclosure>
    </li>
  );
}
