import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { NameList } from '@/components/patterns/facts';
import { useAction, useErrorToast } from '@/components/patterns/use-action';
import { useAddReason } from '@/components/settings/add-reason';
import { useCan } from '@/components/shell/session';
import { Switch } from '@/components/ui/switch';
import { api } from '@/lib/apps/console/api';
import type { SkillSummary } from '@/lib/control/registry/schema';
import type { AuditEvent } from '@/lib/domain/audit';

export const lastStopIn = (history: AuditEvent[]) => history.find(({ action }) => action === 'skill.disabled');

/** Acts at once, and then offers Undo and a place for the reason. It asks first only when other skills would fail too. */
export function SkillSwitch({ skill }: { skill: SkillSummary }) {
  const { name, enabled, version, rollout, dependents, missing_server } = skill;
  const t = useTranslations('switch');
  const tAudit = useTranslations('audit');
  const mayOperate = useCan()('updateSkill', skill);
  const confirm = useConfirm();
  const [askReason, showError] = [useAddReason(), useErrorToast()];
  const update = useAction('updateSkill');

  function explain() {
    api('getHistory', { name }).then(({ items }) => {
      const stop = lastStopIn(items);
      if (stop) askReason(stop);
    }, showError);
  }
  function turn(on: boolean, reason?: string, undo?: () => void) {
    const next = on || reason ? undefined : { label: tAudit('addReason'), onClick: explain };
    update.run({ name, enabled: on, reason }, t(on ? 'turnedOn' : 'turnedOff', { name }), undo, next);
  }
  function flip(on: boolean) {
    const onConfirm = (reason?: string) => turn(on, reason, () => turn(!on));
    if (on || dependents.length === 0) return onConfirm();
    confirm({
      title: t('confirm', { name }),
      text: t('dependents', { count: dependents.length }),
      details: <NameList names={dependents} />,
      action: t('turnOff'),
      danger: true,
      askReason: true,
      onConfirm,
    });
  }

  return (
    <Switch
      aria-label={t('label', { name })}
      title={mayOperate ? undefined : t('notPermitted')}
      checked={update.isPending ? update.variables.enabled : enabled}
      disabled={!mayOperate || !(version || rollout) || missing_server !== null}
      onCheckedChange={flip}
    />
  );
}
