import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import { useApi } from '@/lib/apps/console/queries';
import type { SwitchRequest } from '@/lib/control/registry/schema';
import { groupBy } from '@/lib/util/collections';
import { SkillLinks } from './skill-link';
import { callersOutside, useBulkSwitch } from './use-bulk-switch';

/** Notices of the skills whose folder disagrees with their switch. `only` picks the requests to show. */
export function SwitchRequests({ only }: { only: (request: SwitchRequest) => boolean }) {
  const requests = useApi('listSwitchRequests', {}, { refetchInterval: 10_000 }).data?.items ?? [];
  return switchRequestNotices(requests.filter(only), useCan());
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
  const { send, turn, ask, isPending } = useBulkSwitch();
  const skills = requests.map(({ skill }) => skill);
  const count = skills.length;
  const wanted = cause === 'enabled';

  function accept() {
    const affected = wanted ? [] : callersOutside(skills, requests);
    if (affected.length) ask(skills, wanted, affected);
    else turn(skills, wanted);
  }

  return (
    <Notice tone={wanted ? 'accent' : 'warn'} title={t(`switchRequests.${cause}`, { count })}>
      <SkillLinks names={skills} />
      {mayOperate && (
        <div className="flex flex-wrap gap-2">
          <Button size="small" disabled={isPending} onClick={accept}>
            {t(wanted ? 'bulk.on' : 'bulk.off')}
          </Button>
          <Button size="small" disabled={isPending} onClick={() => send(skills, !wanted)}>
            {t(wanted ? 'switchRequests.keepOff' : 'switchRequests.keepOn')}
          </Button>
        </div>
      )}
    </Notice>
  );
}
