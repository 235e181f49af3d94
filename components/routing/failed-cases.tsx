import { useRouter } from 'next/navigation';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { Panel } from '@/components/patterns/panel';
import { useProgressToast } from '@/components/patterns/use-action';
import { useShortList } from '@/components/patterns/use-short-list';
import { useCan } from '@/components/shell/session';
import { SkillOrNone } from '@/components/skills/skill-link';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { api } from '@/lib/apps/console/api';
import { useApiMutation, useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import type { FailedCase } from '@/lib/domain/evals/schema';

const INITIAL_CARDS = 30;

interface FailedCasesProps {
  cases: FailedCase[];
  /** The queries that the run before did not fail. */
  fresh?: string[];
  note?: string;
  actions?: ReactNode;
}

/** A table where there is room for both skills beside each query, and cards where there is not. */
export function FailedCases({ cases, fresh, ...panel }: FailedCasesProps) {
  const t = useTranslations();
  const mayPropose = useCan()('propose');
  const editable = new Set(useSkills().data?.flatMap(({ name, version }) => (mayPropose && version ? name : [])));

  const isFresh = new Set(fresh);
  const rows = cases.toSorted((a, b) => Number(isFresh.has(b.query)) - Number(isFresh.has(a.query)));

  const [cards, more] = useShortList(rows, INITIAL_CARDS);
  const queryOf = ({ query }: FailedCase) => (
    <span title={query}>
      {isFresh.has(query) && <Badge tone="bad">{t('evals.new')}</Badge>} {query}
    </span>
  );
  const asTrigger = ({ query, expect_skill: name }: FailedCase) =>
    name && editable.has(name) && <ProposeExample name={name} field="triggers" query={query} />;
  const asNonTrigger = ({ query, expect_skill, chosen: name }: FailedCase) =>
    name &&
    name !== expect_skill &&
    editable.has(name) && <ProposeExample name={name} field="non_triggers" query={query} />;
  const proposals: Column<FailedCase> = {
    header: t('evals.propose'),
    className: 'w-52 space-x-1.5',
    cell: (one) => (
      <>
        {asTrigger(one)}
        {asNonTrigger(one)}
      </>
    ),
  };
  const columns: Column<FailedCase>[] = [
    { header: t('cases.query'), cell: queryOf },
    { header: t('cases.expected'), className: 'w-48', cell: ({ expect_skill }) => <SkillOrNone name={expect_skill} /> },
    {
      header: t('evals.rank'),
      className: 'w-28 text-muted @max-5xl:hidden',
      cell: ({ rank, expect_skill }) => expect_skill && (rank ?? t('evals.notRecalled')),
    },
    { header: t('evals.chosen'), className: 'w-48', cell: ({ chosen }) => <SkillOrNone name={chosen} /> },
    ...(mayPropose ? [proposals] : []),
  ];
  return (
    <Panel title={t('evals.failedCases')} flush {...panel}>
      <div className="@container">
        <div className="@max-3xl:hidden">
          <DataTable
            label={t('evals.failedCases')}
            columns={columns}
            rows={rows}
            rowKey={({ query }) => query}
            empty={null}
          />
        </div>
        <ul className="divide-y @3xl:hidden">
          {cards.map((one) => (
            <li key={one.query} className="space-y-1 px-4 py-3 wrap-anywhere">
              <p className="font-medium">{queryOf(one)}</p>
              <SkillLine label={t('evals.expected')} name={one.expect_skill} action={asTrigger(one)} />
              <SkillLine label={t('evals.chosen')} name={one.chosen} action={asNonTrigger(one)} />
            </li>
          ))}
          {more && <li className="p-2 text-center">{more}</li>}
        </ul>
      </div>
    </Panel>
  );
}

function SkillLine({ label, name, action }: { label: string; name: string | null; action: ReactNode }) {
  return (
    <div className="flex min-h-7 items-center gap-2">
      <span className="w-14 shrink-0 text-xs text-muted">{label}</span>
      <span className="min-w-0 flex-1">
        <SkillOrNone name={name} />
      </span>
      {action}
    </div>
  );
}

function ProposeExample({ name, field, query }: { name: string; field: 'triggers' | 'non_triggers'; query: string }) {
  const t = useTranslations('evals');
  const router = useRouter();
  const showProgress = useProgressToast();
  const edit = useApiMutation('editSkill');
  async function propose() {
    const { definition, version } = await api('getSkill', { name });
    const changes = { [field]: [...new Set([...(definition?.[field] ?? []), query])] };
    const { review_id } = await edit.mutateAsync({ name, changes, from: version ?? undefined });
    router.push(routes.review(review_id));
  }
  return (
    <Button
      size="small"
      title={t(`${field}Text`, { name })}
      busy={edit.isPending}
      onClick={() => showProgress(propose(), t('proposed', { name }))}
    >
      {t(field)}
    </Button>
  );
}
