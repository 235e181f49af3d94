import { useTranslations } from 'use-intl';
import { Facts } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useMe } from '@/components/shell/session';

export function PausedTeamsNotice() {
  const t = useTranslations('team');
  const teams = useMe().data?.paused_teams ?? [];
  return (
    teams.length > 0 && (
      <Notice tone="warn" title={t('ownPaused', { teams: teams.join(', ') })}>
        {t('ownPausedText')}
      </Notice>
    )
  );
}

export function OwnTeams() {
  const t = useTranslations();
  const me = useMe().data;
  if (!me?.has_teams) return null;
  return (
    <Panel title={t('team.own')} note={t('team.ownNote', { role: t(`roles.${me.role}.name`) })}>
      <PausedTeamsNotice />
      {me.teams.length ? (
        <Facts
          facts={me.teams.map(({ team, role }) => [team, `${t(`roles.${role}.name`)} · ${t(`team.may.${role}`)}`])}
        />
      ) : (
        <p className="text-muted">{t('team.ownNone')}</p>
      )}
    </Panel>
  );
}
