'use client';

import { Plus, RefreshCw } from 'lucide-react';
import { useQueryStates } from 'nuqs';
import { useMemo } from 'react';
import { useTranslations } from 'use-intl';
import { SampleNotice } from '@/components/health/sample';
import { DataTable } from '@/components/patterns/data-table';
import { NoMatches } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Page } from '@/components/patterns/page';
import { FilterChip, plainOptions } from '@/components/patterns/picker';
import { SearchBox } from '@/components/patterns/search-box';
import { useSelection } from '@/components/patterns/selection';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { TeamFilter } from '@/components/teams/team-filter';
import { Button, ButtonLink } from '@/components/ui/button';
import { useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { useActivity } from './activity';
import { Archived, MissingFoldersNotice } from './archive';
import { BulkActions } from './bulk-actions';
import { facetValues, filterByState, filterSkills, sortSkills, viewParsers, withActivity } from './catalogue';
import { useSkillColumns } from './columns';
import { ExportButton } from './export-dialog';
import { ImportButton } from './import-dialog';
import { NoSkills } from './no-skills';
import { Problems } from './problems';
import { StateCards } from './state-cards';
import { SwitchRequests } from './switch-requests';

export function SkillsPage() {
  const t = useTranslations();
  const can = useCan();
  const skills = useSkills();

  const activity = useActivity().data;
  const [view, setView] = useQueryStates(viewParsers);
  const columns = useSkillColumns(view, setView, activity !== undefined);
  const rows = useMemo(() => withActivity(skills.data ?? [], activity?.items ?? []), [skills.data, activity]);
  const matches = filterSkills(rows, view);
  const shown = sortSkills(filterByState(matches, view.state), view);
  const facets = (['tag', 'group', 'owner'] as const).filter((facet) => view[facet] || facetValues(rows, facet).length);
  const selection = useSelection(
    shown,
    ({ name }) => name,
    (skill) => can('switchSkills', skill),
  );
  const actions = (
    <>
      <ImportButton />
      <Rescan />
      <ButtonLink variant="primary" icon={Plus} href={routes.editor()}>
        {t('editor.create')}
      </ButtonLink>
    </>
  );

  return (
    <Page
      title={t('nav.skills')}
      lead={t('skills.lead')}
      actions={
        <>
          <ExportButton />
          {can('createSkill') && actions}
        </>
      }
    >
      <SampleNotice />
      <Problems />
      {/* Skills whose folder was removed have the next notice. */}
      <SwitchRequests only={({ cause }) => cause !== 'removed'} />
      <MissingFoldersNotice skills={skills.data ?? []} />
      <StateCards
        rows={skills.data && matches}
        counted={activity !== undefined}
        state={view.state}
        onChoose={(state) => setView({ state })}
      />
      <div className="flex flex-wrap gap-2">
        <SearchBox label={t('skills.search')} value={view.q} onChange={(q) => setView({ q })} />
        {facets.map((facet) => (
          <FilterChip
            key={facet}
            label={t(`skill.${facet}`)}
            options={plainOptions(facetValues(rows, facet))}
            chosen={view[facet]}
            onChoose={(value) => setView({ [facet]: value })}
          />
        ))}
        <TeamFilter />
      </div>
      <div className="card overflow-clip">
        <Loaded query={skills}>
          {() => (
            <DataTable
              label={t('nav.skills')}
              columns={can('switchSkills') ? [selection.column, ...columns] : columns}
              rows={shown}
              rowKey={(row) => row.name}
              empty={rows.length > 0 ? <NoMatches onClear={() => setView(null)} /> : <NoSkills />}
            />
          )}
        </Loaded>
      </div>
      <Archived />
      <BulkActions {...selection} />
    </Page>
  );
}

function Rescan() {
  const t = useTranslations('skills');
  const sync = useAction('sync');
  function rescan() {
    sync.run({}, ({ reviews, problems, switches }) => {
      const scanned = t('rescanned', { reviews: reviews.length, problems: problems.length });
      const count = switches.filter(({ applied }) => applied).length;
      return count > 0 ? `${scanned} ${t('switched', { count })}` : scanned;
    });
  }
  return (
    <Button icon={RefreshCw} busy={sync.isPending} onClick={rescan}>
      {t('rescan')}
    </Button>
  );
}
