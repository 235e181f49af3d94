import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { SwitchRequest } from '@/lib/control/registry/schema';
import { groupBy } from '@/lib/util/collections';
import { SkillLink } from './skill-link';

/** Notices of the skills whose folder disagrees with their switch, for one skill or for all. Undefined while loading. */
export function useSwitchRequestNotices(skill?: string) {
  const { data, isPending } = useApi('listSwitchRequests', {}, { refetchInterval: 10_000 });
  const can = useCan();
  if (isPending) return undefined;
  return switchRequestNotices(data?.items.filter((request) => !skill || request.skill === skill) ?? [], can);
}

export function switchRequestNotices(requests: SwitchRequest[], can: ReturnType<typeof useCan>) {
  // The requests that the person may answer get a notice of their own, since its buttons act on all of its skills.
  const keyOf = ({ cause, skill }: SwitchRequest) => `${cause} ${can('switchSkills', skill)}`;
  return [...groupBy(requests, keyOf)].map(([key, some]) => (
    <SwitchRequestNotice key={key} cause={(some[0] as SwitchRequest).cause} requests={some} />
  ));
}

function SwitchRequestNotice({ cause, requests }: { cause: SwitchRequest['cause']; requests: SwitchRequest[] }) {
  const t = useTranslations();
  const can = useCan();
  const mayOperate = requests.every(({ skill }) => can('switchSkills', skill));
  const confirm = useConfirm();
  const update = useAction('switchSkills');
  const skills = requests.map(({ skill }) => skill);
  const count = skills.length;
  const wanted = cause === 'enabled';
  const turn = (enabled: boolean, reason?: string, undo?: () => void) =>
    update.run({ skills, enabled, reason }, t(enabled ? 'bulk.turnedOn' : 'bulk.turnedOff', { count }), undo);

  function accept() {
    const onConfirm = (reason?: string) => turn(wanted, reason, () => turn(!wanted));
    const affected = [...new Set(requests.flatMap(({ dependents }) => dependents))].filter(
      (name) => !skills.includes(name),
    );
    if (wanted || affected.length === 0) return onConfirm();
    confirm({
      title: t('bulk.confirmOff', { count }),
      text: t('bulk.affected', { count: affected.length }),
      details: <div className="ident max-h-48 overflow-y-auto">{bullets(affected)}</div>,
      action: t('bulk.off'),
      danger: true,
      askReason: true,
      onConfirm,
    });
  }

  return (
    <Notice tone={wanted ? 'accent' : 'warn'} title={t(`switchRequests.${cause}`, { count })}>
      <div className="flex max-h-24 flex-wrap gap-x-4 gap-y-1 overflow-y-auto">
        {skills.map((name) => (
          <SkillLink key={name} name={name} />
        ))}
      </div>
      {mayOperate && (
        <div className="flex flex-wrap gap-2">
          <Button size="small" disabled={update.isPending} onClick={accept}>
            {t(wanted ? 'bulk.on' : 'bulk.off')}
          </Button>
          <Button size="small" disabled={update.isPending} onClick={() => turn(!wanted)}>
            {t(wanted ? 'switchRequests.keepOff' : 'switchRequests.keepOn')}
          </Button>
        </div>
      )}
    </Notice>
  );
}
