import { GraduationCap, ListChecks, Plus, Trash2, Upload } from 'lucide-react';
import { parseAsString, useQueryStates } from 'nuqs';
import { useRef } from 'react';
import { useTranslations } from 'use-intl';
import type { Column } from '@/components/patterns/data-table';
import { EmptyState, NoMatches } from '@/components/patterns/empty-state';
import { ErrorNotice } from '@/components/patterns/notice';
import { FilterChip, plainOptions } from '@/components/patterns/picker';
import { QueryTable } from '@/components/patterns/query-table';
import { SearchBox } from '@/components/patterns/search-box';
import { SelectionBar, useSelection } from '@/components/patterns/selection';
import { useAction } from '@/components/patterns/use-action';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useCan } from '@/components/shell/session';
import { SkillOrNone } from '@/components/skills/skill-link';
import { Badge } from '@/components/ui/badge';
import { Button, IconButton } from '@/components/ui/button';
import { useApiMutation, useApiPages, useSkills } from '@/lib/apps/console/queries';
import { INSTALL } from '@/lib/domain/access/team';
import type { StoredCase } from '@/lib/domain/evals/schema';
import { CaseDialog, toCaseDraft, useCaseForm } from './case-dialog';
import { ImportSummary } from './import-summary';
import { LearnResult } from './learn-result';

const parsers = { q: parseAsString.withDefault(''), skill: parseAsString };

export function Cases() {
  const t = useTranslations('cases');
  const learningText = useTranslations('learning');
  const can = useCan();
  const mayEdit = can('addCases');
  const isOwn = (one: StoredCase) => can('updateCase', one.expect_skill ?? one.wrong_choice ?? null);
  const [{ q, skill }, setFilters] = useQueryStates(parsers);
  const form = useCaseForm('case form');
  const cases = useApiPages('listCases', { skill: skill ?? undefined, search: useDebounced(q).trim() || undefined });
  const names = useSkills().data?.map(({ name }) => name) ?? [];
  const importing = useApiMutation('importCases');
  const learning = useApiMutation('learn');
  const chooser = useRef<HTMLInputElement>(null);

  const remove = useRemoval();
  const selection = useSelection(cases.data ?? [], ({ query }) => query, isOwn);

  const columns: Column<StoredCase>[] = [
    ...(mayEdit ? [selection.column] : []),
    {
      header: t('query'),
      cell: (one) => (
        <div className="flex items-center gap-2">
          <button
            data-opens-row
            type="button"
            disabled={!isOwn(one)}
            title={one.query}
            onClick={() => form.open(toCaseDraft(one))}
            className="truncate rounded-xs"
          >
            {one.query}
          </button>
          {one.is_trigger && <Badge tone="warn">{t('isTrigger')}</Badge>}
        </div>
      ),
    },
    {
      header: t('expected'),
      className: 'w-1/3 @3xl:w-60',
      cell: ({ expect_skill }) => <SkillOrNone name={expect_skill} />,
    },
    {
      header: t('params'),
      className: 'w-72 text-muted @max-4xl:hidden',
      cell: ({ expect_params }) => expect_params && JSON.stringify(expect_params),
    },
    {
      header: t('remove'),
      hideHeader: true,
      className: 'w-14',
      cell: (one) => isOwn(one) && <IconButton label={t('remove')} icon={Trash2} onClick={() => remove([one])} />,
    },
  ];
  const empty =
    q || skill ? (
      <NoMatches onClear={() => setFilters(null)} />
    ) : (
      <EmptyState icon={ListChecks} title={t('empty')} text={t('emptyText')}>
        {can('importCases', INSTALL) && <Button onClick={() => importing.mutate({})}>{t('fromFolder')}</Button>}
      </EmptyState>
    );
  return (
    <div className="space-y-4">
      <div className="flex flex-wrap gap-2">
        <SearchBox label={t('search')} value={q} onChange={(text) => setFilters({ q: text })} />
        <FilterChip
          label={t('expected')}
          options={plainOptions(names)}
          chosen={skill}
          onChoose={(name) => setFilters({ skill: name })}
        />
        {mayEdit && (
          <div className="ml-auto flex flex-wrap gap-2">
            <input
              ref={chooser}
              type="file"
              hidden
              accept=".jsonl,.json,.csv,.tsv,.txt"
              onChange={async ({ target }) => {
                const text = await target.files?.[0]?.text();
                target.value = '';
                if (text !== undefined) importing.mutate({ text });
              }}
            />
            {Boolean(cases.data?.length) && (
              <Button
                icon={GraduationCap}
                title={learningText('learnHint')}
                busy={learning.isPending}
                onClick={() => learning.mutate({})}
              >
                {learningText('learn')}
              </Button>
            )}
            <Button icon={Upload} busy={importing.isPending} onClick={() => chooser.current?.click()}>
              {t('import')}
            </Button>
            <Button
              variant="primary"
              icon={Plus}
              onClick={() => form.open(toCaseDraft({ query: '', expect_skill: skill }))}
            >
              {t('add')}
            </Button>
          </div>
        )}
      </div>
      <ErrorNotice error={importing.error ?? learning.error} />
      {learning.data && <LearnResult {...learning.data} />}
      {importing.data && <ImportSummary {...importing.data} />}
      <div className="card overflow-clip">
        <QueryTable query={cases} label={t('list')} columns={columns} empty={empty} />
      </div>
      <SelectionBar {...selection}>
        <Button
          icon={Trash2}
          onClick={() => {
            remove(selection.chosen);
            selection.clear();
          }}
        >
          {t('removeChosen')}
        </Button>
      </SelectionBar>
      {form.isOpen && <CaseDialog form={form} />}
    </div>
  );
}

function useRemoval(): (cases: StoredCase[]) => void {
  const t = useTranslations('cases');
  const remove = useAction('removeCases');
  const add = useAction('addCases');
  return (cases) => {
    const count = cases.length;
    const undo = () => add.run({ cases, replace: false }, t('restored', { count }));
    remove.run({ ids: cases.map(({ id }) => id) }, t('removed', { count }), undo);
  };
}
