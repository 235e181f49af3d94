import { useTranslations } from 'use-intl';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { ReleaseAgain } from '@/components/rollouts/release-again';
import { useCan } from '@/components/shell/session';
import { StoryBadge } from '@/components/stories/story-badge';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillSummary, VersionSummary } from '@/lib/control/registry/schema';
import { routes } from '@/lib/domain/console-routes';

/** Every version of a skill with its state, and a button that releases an earlier version again. */
export function Versions({ skill, versions }: { skill: SkillSummary; versions: VersionSummary[] }) {
  const t = useTranslations();
  const { name, rollout, stage } = skill;
  const mayRelease = useCan()('operate', skill) && stage !== 'archived';
  const stories = useApi('listStories', { skill: name, all: true }).data?.items;
  return (
    <Panel title={t('history.versions')} flush>
      <ul className="max-h-72 divide-y overflow-y-auto">
        {versions.map(({ version, created_at, stable, was_stable }) => {
          const story =
            stories?.find((one) => one.version === version && one.state !== 'superseded') ??
            stories?.find((one) => one.version === version);
          const mayResume = story?.actions.includes('release_again');
          const isUnapproved = story && story.verdict !== 'approved';
          const mayReturn = was_stable && !stable && !isUnapproved && rollout?.version !== version;
          return (
            <li key={version} className="flex min-h-10 flex-wrap items-center gap-2 px-4 py-1.5">
              {story ? (
                <Link href={routes.review(story.review_id)} className="link ident">
                  {version}
                </Link>
              ) : (
                <span className="ident">{version}</span>
              )}
              {stable && <Badge>{t('rollout.stable')}</Badge>}
              {story?.state === 'live' && !stable ? (
                <Badge>{t('history.partOf', { version: story.serving_version ?? '' })}</Badge>
              ) : (
                story && <StoryBadge story={story} />
              )}
              <span className="mr-auto text-xs text-muted">
                <Time at={created_at} />
              </span>
              {stories && mayRelease && (mayResume || mayReturn) && (
                <ReleaseAgain size="small" name={name} version={version} rollout={mayResume ? story?.rollout : null} />
              )}
            </li>
          );
        })}
      </ul>
    </Panel>
  );
}
