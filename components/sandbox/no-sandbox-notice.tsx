import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useMe } from '@/components/shell/session';
import { useSandbox } from './use-sandbox';

/** Shows nothing unless the install has teams and the server has no sandbox. */
export function NoSandboxNotice() {
  const t = useTranslations('sandbox');
  const [hasTeams, isSandboxed] = [useMe().data?.has_teams, useSandbox()];
  if (!hasTeams || isSandboxed !== false) return null;
  return (
    <Notice tone="warn" title={t('offTitle')}>
      <p>{t('offText', { setting: 'SKILLOPS_SANDBOX=bubblewrap' })}</p>
    </Notice>
  );
}
