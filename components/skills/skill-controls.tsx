import { useTranslations } from 'use-intl';
import { RollBack } from '@/components/rollouts/roll-back';
import { AddReason } from '@/components/settings/add-reason';
import { useCan } from '@/components/shell/session';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { lastStopIn, SkillSwitch } from './skill-switch';

/** The two ways to stop a faulty skill: roll it back, or switch it off. */
export function StopControls({ skill, withRollBack = true }: { skill: SkillSummary; withRollBack?: boolean }) {
  const t = useTranslations('skill');
  const { name, version, rollout } = skill;
  const versions = useApi('listVersions', { name }).data?.items ?? [];
  const withdrawable = rollout ?? (version && versions.some(({ previous }) => previous) && { version, percent: 100 });
  const can = useCan();
  const history = useApi('getHistory', !skill.enabled && can('addReason', skill) ? { name } : null).data;
  const stop = history && lastStopIn(history.items);
  return (
    <>
      {can('rollBack', skill) && withRollBack && withdrawable && (
        <RollBack name={name} from={withdrawable.version} percent={withdrawable.percent} />
      )}
      {stop && <AddReason event={stop} />}
      {(version ?? rollout) && (
        <div className="flex h-8 items-center gap-2.5 rounded-lg border border-edge bg-surface px-3 font-medium">
          <SkillSwitch skill={skill} />
          {t(skill.enabled ? 'on' : 'off')}
        </div>
      )}
    </>
  );
}
