import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import { Time } from '@/components/patterns/time';
import { Link } from '@/components/ui/link';
import type { Removal, Story } from '@/lib/control/changes/stories/schema';
import { routes } from '@/lib/domain/console-routes';
import { StoryActions } from './story-actions';
import { STORY_TONES } from './story-badge';

const EDITS_SHOWN = 8;

/** The state of a change and its possible next steps. Every page that shows a change uses this. */
export function StoryNotice({ story }: { story: Story }) {
  const t = useTranslations('story');
  const { state, skill, version, serving_version, rollout, removals, dismissed, verdict, needs_person } = story;
  const unreviewed = verdict === 'open' && serving_version !== null;
  const tone = unreviewed ? 'warn' : STORY_TONES[state];
  const isPartly = removals.length > 1 || serving_version !== null;
  return (
    <Notice
      tone={tone === 'bad' && !needs_person && state !== 'rejected_but_serving' ? 'neutral' : tone}
      title={t(`states.${state}.text`, { name: `${skill} ${version}`, percent: rollout?.percent ?? 0 })}
    >
      {unreviewed && <p>{t('unreviewed')}</p>}
      {story.proven_better && serving_version && <p>{t('proven')}</p>}
      {removals.map((removal) => (
        <RemovalLine key={`${removal.at} ${removal.version}`} removal={removal} listsEdits={isPartly} />
      ))}
      {serving_version && serving_version !== version && (
        <p>{t(removals.length ? 'restServedBy' : 'servedBy', { version: serving_version })}</p>
      )}
      {dismissed && !needs_person && (
        <p>
          {t('dismissedBy', { name: dismissed.by })} <Time at={dismissed.at} />
        </p>
      )}
      <StoryActions story={story} />
    </Notice>
  );
}

export function RemovalLine({ removal, listsEdits }: { removal: Removal; listsEdits?: boolean }) {
  const t = useTranslations('story');
  const tRollout = useTranslations('rollout');
  const { how, by, at, reason, counts, cause, version, review_id, edits } = removal;
  const failures = counts ? t('counts', counts) : reason;
  const why = cause && cause.signal !== 'errors' ? tRollout('cause', cause) : failures;
  const text = t(`removals.${how}`, { name: by, version });
  const named = edits.slice(0, EDITS_SHOWN).map(({ part, item }) => (item === undefined ? part : `${part}: ${item}`));
  const more = edits.length > EDITS_SHOWN ? [t('more', { count: edits.length - EDITS_SHOWN })] : [];
  return (
    <div>
      <p>
        {review_id ? (
          <Link href={routes.review(review_id)} className="link">
            {text}
          </Link>
        ) : (
          text
        )}
        {' · '}
        <Time at={at} />
        {why && ` · ${why}`}
      </p>
      {listsEdits && bullets([...named, ...more])}
    </div>
  );
}
