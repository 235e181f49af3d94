'use client';

import { Network, Plus } from 'lucide-react';
import { useRouter, useSearchParams } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { type Column, DataTable } from '@/components/patterns/data-table';
import { EmptyState } from '@/components/patterns/empty-state';
import { TextField } from '@/components/patterns/form';
import { FormButton } from '@/components/patterns/form-button';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { NoSandboxNotice } from '@/components/sandbox/no-sandbox-notice';
import { useCan } from '@/components/shell/session';
import { Link } from '@/components/ui/link';
import { useApi } from '@/lib/apps/console/queries';
import type { ListedTeam } from '@/lib/control/access/teams/schema';
import { routes } from '@/lib/domain/console-routes';
import { TeamsFromOwners } from './from-owners';
import { TeamPage } from './team-page';

export function TeamsPage() {
  const team = useSearchParams().get('team');
  return team ? <TeamPage key={team} team={team} /> : <TeamList />;
}

function TeamList() {
  const t = useTranslations('team');
  const can = useCan();
  const teams = useApi('listTeams', {});
  const columns: Column<ListedTeam>[] = [
    {
      header: t('name'),
      cell: ({ name }) =>
        can('getTeam', { team: name }) ? (
          <Link data-opens-row href={routes.teams(name)} className="rounded-xs font-medium">
            {name}
          </Link>
        ) : (
          <span className="text-muted">{name}</span>
        ),
    },
    { header: t('members'), className: 'w-24 text-right', cell: ({ member_count }) => member_count },
    { header: t('skills'), className: 'w-24 text-right', cell: ({ skill_count }) => skill_count },
  ];
  const actions = can('createTeam') && (
    <>
      <TeamsFromOwners />
      <CreateTeam />
    </>
  );
  const empty = <EmptyState icon={Network} title={t('empty')} text={t('emptyText')} />;
  return (
    <>
      <NoSandboxNotice />
      <Panel flush title={t('list')} actions={actions}>
        <Loaded query={teams}>
          {({ items }) => (
            <DataTable label={t('list')} columns={columns} rows={items} rowKey={({ name }) => name} empty={empty} />
          )}
        </Loaded>
      </Panel>
    </>
  );
}

function CreateTeam() {
  const t = useTranslations('team');
  const router = useRouter();
  return (
    <FormButton
      operation="createTeam"
      button={{ variant: 'primary', icon: Plus }}
      title={t('create')}
      description={t('createText')}
      initial={{ name: '' }}
      toInput={(values) => values}
      onDone={({ name }) => router.push(routes.teams(name))}
    >
      {({ bind }) => <TextField label={t('name')} {...bind('name')} maxLength={60} required />}
    </FormButton>
  );
}
