import { Eye, PenLine, Users } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Badge } from '@/components/ui/badge';
import type { SkillSummary } from '@/lib/control/registry/schema';
import { writes } from '@/lib/domain/skill/definition';

type SkillProps = { skill: SkillSummary };

/** Badges only for unusual states, so that a normal row stays plain. */
export function StatusBadges({ skill }: SkillProps) {
  const t = useTranslations('skill');
  const isReleased = skill.version !== null || skill.rollout !== null;
  return (
    <>
      {!isReleased && <Badge tone="accent">{t('unreleased')}</Badge>}
      {isReleased && !skill.enabled && <Badge>{t('off')}</Badge>}
      {skill.rollout && <Badge tone="accent">{t('rollingOut', skill.rollout)}</Badge>}
      {skill.stage !== 'live' && <Badge>{t(`stages.${skill.stage}`)}</Badge>}
      {isReleased && skill.pending && <Badge tone="accent">{t('pending')}</Badge>}
    </>
  );
}

export function SkillBadges({ skill }: SkillProps) {
  const tTeam = useTranslations('ownership');
  const t = useTranslations('skill');
  return (
    <div className="flex flex-wrap gap-1.5">
      {skill.version && <Badge>v{skill.version}</Badge>}
      <Badge>{t(`runtimes.${skill.kind === 'code' ? (skill.runtime ?? 'node') : skill.kind}`)}</Badge>
      {writes(skill) ? (
        <Badge tone="warn" icon={PenLine}>
          {t('writes')}
        </Badge>
      ) : (
        <Badge icon={Eye}>{t('readOnly')}</Badge>
      )}
      {skill.team && <Badge icon={Users}>{tTeam('badge', { team: skill.team })}</Badge>}
      {skill.shared_with.length > 0 && <Badge>{tTeam('sharedBadge', { count: skill.shared_with.length })}</Badge>}
      <StatusBadges skill={skill} />
    </div>
  );
}
