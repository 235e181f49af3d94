import { PenLine } from 'lucide-react';
import { usePathname, useRouter } from 'next/navigation';
import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { useAction, useProgressToast } from '@/components/patterns/use-action';
import { ReleaseAgain } from '@/components/rollouts/release-again';
import { RollBack } from '@/components/rollouts/roll-back';
import { type AccessRequirement, useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { useApiMutation } from '@/lib/apps/console/queries';
import type { Story, StoryAction } from '@/lib/control/changes/stories/schema';
import { routes } from '@/lib/domain/console-routes';

/** The next steps that this person may take, then links to the change's other pages. */
export function StoryActions({ story }: { story: Story }) {
  const t = useTranslations('story');
  const can = useCan();
  const here = usePathname();
  const { review_id, skill, version, rollout, revised_by, actions } = story;
  const percent = rollout?.status === 'running' ? rollout.percent : 100;
  // Approving and releasing are done on the review, with the diff in sight.
  const isDecidedOnReview = actions[0] === 'review' || actions[0] === 'release';
  const controls: Partial<Record<StoryAction, [AccessRequirement, ReactNode]>> = {
    rebase: ['test', <Rebase key="rebase" id={review_id} label={t('rebase')} />],
    propose_again: ['test', <Rebase key="again" id={review_id} skill={skill} label={t('proposeAgain')} />],
    revise: [
      'editSkill',
      <ButtonLink key="revise" icon={PenLine} href={routes.editor({ skill, from: version })}>
        {t('revise')}
      </ButtonLink>,
    ],
    roll_back: ['rollBack', <RollBack key="back" name={skill} from={version} percent={percent} />],
    release_again: ['release', <ReleaseAgain key="release" name={skill} version={version} rollout={rollout} />],
    dismiss: ['dismissReview', <Dismiss key="dismiss" story={story} />],
  };
  const links = [
    [routes.review(review_id), t('openReview')],
    [rollout && routes.rollout(rollout.id), t('openRollout')],
    [revised_by && routes.review(revised_by), t('openLatest')],
  ];
  return (
    <div className="flex flex-wrap gap-2 empty:hidden">
      {actions.map((action) => controls[action] && can(controls[action][0], skill) && controls[action][1])}
      {links.map(
        ([href, label]) =>
          href &&
          href !== here && (
            <ButtonLink key={href} href={href} className={isDecidedOnReview ? 'order-first' : undefined}>
              {label}
            </ButtonLink>
          ),
      )}
    </div>
  );
}

export function Rebase({ id, skill, label }: { id: string; skill?: string; label: string }) {
  const t = useTranslations('story');
  const router = useRouter();
  const showProgress = useProgressToast();
  const rebase = useApiMutation('rebaseReview');
  async function again(): Promise<boolean> {
    const review = await rebase.mutateAsync({ id, skill });
    router.push(routes.review(review.id));
    return review.id !== id;
  }
  return (
    <Button
      busy={rebase.isPending}
      onClick={() => showProgress(again(), (isNew) => t(isNew ? 'rebased' : 'nothingLeft'))}
    >
      {label}
    </Button>
  );
}

function Dismiss({ story: { review_id, skill, version } }: { story: Story }) {
  const t = useTranslations('story');
  const confirm = useConfirm();
  const dismiss = useAction('dismissReview');
  const name = `${skill} ${version}`;
  const ask = () =>
    confirm({
      title: t('dismissTitle', { name }),
      text: t('dismissText'),
      action: t('dismiss'),
      askReason: true,
      onConfirm: (comment) => dismiss.run({ id: review_id, skill, comment }, t('dismissed', { name })),
    });
  return (
    <Button busy={dismiss.isPending} onClick={ask}>
      {t('dismiss')}
    </Button>
  );
}
