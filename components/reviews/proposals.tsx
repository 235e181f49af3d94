import { PenLine } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useNames } from '@/components/patterns/use-names';
import { useShortList } from '@/components/patterns/use-short-list';
import { TryProposal } from '@/components/playground/try-proposal';
import { useCan } from '@/components/shell/session';
import { SkillLink } from '@/components/skills/skill-link';
import { StoryBadge } from '@/components/stories/story-badge';
import { StoryNotice } from '@/components/stories/story-notice';
import { ButtonLink } from '@/components/ui/button';
import { Disclosure } from '@/components/ui/disclosure';
import { VersionDiff } from '@/components/versions/diff-view';
import type { Proposal, Review } from '@/lib/control/changes/reviews/schema';
import { routes } from '@/lib/domain/console-routes';
import { Flags } from './labels';

const INITIAL_ROWS = 50;

const reviewPriority = ({ story, warnings, conflicts, risks, breaking }: Proposal): number =>
  Number(story.needs_person) * 4 +
  Number(warnings > 0 || conflicts.length > 0) * 2 +
  Number(risks.length > 0 || breaking);

export function Proposals({ review }: { review: Review }) {
  const t = useTranslations('review');

  const changes = review.changes.toSorted((a, b) => reviewPriority(b) - reviewPriority(a));
  const [shown, more] = useShortList(changes, INITIAL_ROWS);
  return (
    <Panel title={t('changes')}>
      {shown.map((change, index) =>
        changes.length === 1 ? (
          <ProposalView key={change.skill} review={review} change={change} />
        ) : (
          <Disclosure
            key={change.skill}
            startOpen={index === 0}
            summaryClassName="mb-2 flex-wrap"
            summary={
              <>
                <span className="ident font-medium">{change.skill}</span>
                {change.state === 'pending' ? <Flags changes={[change]} /> : <StoryBadge story={change.story} />}
              </>
            }
          >
            <ProposalView review={review} change={change} />
          </Disclosure>
        ),
      )}
      {more}
    </Panel>
  );
}

function ProposalView({ review, change }: { review: Review; change: Proposal }) {
  const t = useTranslations('review');
  const fieldName = useNames('fields');
  const { skill, version, base_version, conflicts, kept, state } = change;
  return (
    <div className="space-y-3">
      <div className="flex flex-wrap items-center gap-2">
        <SkillLink name={skill} />
        <span className="mr-auto text-muted tabular-nums">
          {base_version ? `${base_version} → ${version}` : t('firstVersion', { version })}
        </span>
        {useCan()('propose') && state === 'pending' && (
          <>
            <TryProposal reviewId={review.id} skill={skill} version={version}>
              {t(base_version ? 'tryBeside' : 'try')}
            </TryProposal>
            {change.story.actions.includes('revise') && (
              <ButtonLink size="small" icon={PenLine} href={routes.editor({ skill, from: version })}>
                {t('revise')}
              </ButtonLink>
            )}
          </>
        )}
      </div>
      {state === 'released' && skill !== review.story.skill && <StoryNotice story={change.story} />}
      {conflicts.length > 0 && (
        <Notice
          tone={state === 'pending' ? 'bad' : 'neutral'}
          title={t('conflict', { fields: conflicts.map(fieldName).join(', ') })}
        >
          {state === 'pending' && t('conflictText')}
        </Notice>
      )}
      {kept.length > 0 && <Notice tone="accent" title={t('kept', { fields: kept.map(fieldName).join(', ') })} />}
      <VersionDiff name={skill} from={base_version} to={version} withLint />
    </div>
  );
}
