import { ChevronLeft, Trash2 } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { NotFound } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { ErrorNotice } from '@/components/patterns/notice';
import { Invitations } from '@/components/settings/invitations';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import { queryString, routes } from '@/lib/domain/console-routes';
import { Members } from './members';
import { SignOnGroups } from './sign-on-groups';

export function TeamPage({ team }: { team: string }) {
  const t = useTranslations('team');
  const [confirm, router, can] = [useConfirm(), useRouter(), useCan()];
  const removal = useApiMutation('removeTeam');
  const detail = useApi('getTeam', { team });
  const listed = useApi('listTeams', {}).data?.items.find(({ name }) => name === team);
  const remove = () =>
    confirm({
      title: t('confirmRemove', { team }),
      text: t('confirmRemoveText'),
      typeToConfirm: team,
      action: t('remove'),
      danger: true,
      onConfirm: () => removal.mutate({ team }, { onSuccess: () => router.replace(routes.teams()) }),
    });
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ButtonLink icon={ChevronLeft} aria-label={t('all')} title={t('all')} href={routes.teams()} />
        <h2 className="min-w-0 flex-1 basis-32 text-base font-semibold wrap-anywhere">{team}</h2>
        {listed && (
          <ButtonLink href={routes.skills + queryString({ team })}>
            {t('skillCount', { count: listed.skill_count })}
          </ButtonLink>
        )}
        {listed && can('removeTeam') && (
          <Button icon={Trash2} busy={removal.isPending} onClick={remove}>
            {t('remove')}
          </Button>
        )}
      </div>
      {/* The refusal lists what must be moved first, which is too much to read in a toast. */}
      <ErrorNotice error={removal.error} />
      <Loaded
        query={detail}
        missing={<NotFound title={t('missing')} back={{ href: routes.teams(), label: t('list') }} />}
      >
        {({ members, groups }) => (
          <>
            <Members team={team} members={members} />
            <Invitations team={team} />
            <SignOnGroups team={team} groups={groups} />
          </>
        )}
      </Loaded>
    </>
  );
}
