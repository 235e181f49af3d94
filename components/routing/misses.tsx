import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { Panel } from '@/components/patterns/panel';
import { useReport } from '@/components/patterns/use-error-text';
import { useCan } from '@/components/shell/session';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { api } from '@/lib/client/api';
import { useApiChange } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { Miss } from '@/lib/features/evals/schema';
import { Decision } from './candidates';

/** `fresh` are the queries that the run before did not miss. */
export function Misses({ misses, fresh }: { misses: Miss[]; fresh?: string[] }) {
  const t = useTranslations();
  const isFresh = new Set(fresh);
  const columns: Column<Miss>[] = [
    {
      header: t('cases.query'),
      cell: ({ query }) => (
        <span title={query}>
          {isFresh.has(query) && <Badge tone="bad">{t('evals.new')}</Badge>} {query}
        </span>
      ),
    },
    {
      header: t('cases.expected'),
      className: 'w-48 @max-xl:hidden',
      cell: ({ expect_skill }) => <Decision name={expect_skill} />,
    },
    {
      header: t('evals.rank'),
      className: 'w-28 text-muted @max-5xl:hidden',
      cell: ({ rank, expect_skill }) => expect_skill && (rank ?? t('evals.notRecalled')),
    },
    { header: t('evals.chosen'), className: 'w-48 @max-3xl:hidden', cell: ({ chosen }) => <Decision name={chosen} /> },
    {
      header: t('evals.propose'),
      className: 'w-52 space-x-1.5',
      cell: ({ query, expect_skill, chosen }) => (
        <>
          {expect_skill && <ProposeExample name={expect_skill} field="triggers" query={query} />}
          {chosen && <ProposeExample name={chosen} field="non_triggers" query={query} />}
        </>
      ),
    },
  ];
  const rows = misses.toSorted((a, b) => Number(isFresh.has(b.query)) - Number(isFresh.has(a.query)));
  return (
    <Panel title={t('evals.misses')} flush>
      <DataTable label={t('evals.misses')} columns={columns} rows={rows} rowKey={({ query }) => query} empty={null} />
    </Panel>
  );
}

function ProposeExample({ name, field, query }: { name: string; field: 'triggers' | 'non_triggers'; query: string }) {
  const t = useTranslations('evals');
  const router = useRouter();
  const report = useReport();
  const edit = useApiChange('editSkill');
  async function propose() {
    const { definition, version } = await api('getSkill', { name });
    const changes = { [field]: [...new Set([...(definition?.[field] ?? []), query])] };
    const { review_id } = await edit.mutateAsync({ name, changes, from: version ?? undefined });
    router.push(routes.review(review_id));
  }
  if (!useCan()('propose')) return null;
  return (
    <Button
      size="small"
      title={t(`${field}Text`, { name })}
      busy={edit.isPending}
      onClick={() => report(propose(), () => t('proposed', { name }))}
    >
      {t(field)}
    </Button>
  );
}
