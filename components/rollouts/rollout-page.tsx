'use client';

import { ChevronsUp } from 'lucide-react';
import { usePathname } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { StableOnlyCallers } from '@/components/connect/stable-only-callers';
import { SampleConversations } from '@/components/health/sample';
import { useConfirm } from '@/components/patterns/confirm';
import { NotFound } from '@/components/patterns/empty-state';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { SkillLink } from '@/components/skills/skill-link';
import { ProvenBadge } from '@/components/stories/proven-badge';
import { StoryBadge } from '@/components/stories/story-badge';
import { StoryNotice } from '@/components/stories/story-notice';
import { Button, ButtonLink } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { VersionDiff } from '@/components/versions/diff-view';
import { useApi } from '@/lib/apps/console/queries';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import { lastSegment, routes } from '@/lib/domain/console-routes';
import { Arms } from './arms';
import { ConcurrentRolloutsNotice } from './concurrent';
import { RollBack } from './roll-back';
import { isOnlyRunning, RolloutStatusBadge, RolloutStatusNotice } from './rollout-status';
import { SelectionPanel } from './selection';
import { Traffic } from './traffic';

export function RolloutPage() {
  const t = useTranslations();
  const id = lastSegment(usePathname());
  const query = useApi(
    'getRollout',
    { id },
    { refetchInterval: ({ state }) => (state.data?.status === 'running' ? 2000 : 10_000) },
  );
  const rollout = query.data;
  const lead = rollout && (
    <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
      {rollout.story && rollout.assessment && <StoryBadge story={rollout.story} />}
      {!(rollout.story && isOnlyRunning(rollout)) && <RolloutStatusBadge rollout={rollout} />}
      {rollout.proven_better && <ProvenBadge />}
      {t('rollout.startedBy', { name: rollout.started_by })}
      <Time at={rollout.started_at} />
    </div>
  );
  return (
    <Page
      title={rollout ? `${rollout.skill} ${rollout.version}` : id}
      parent={{ href: routes.rollouts, label: t('nav.changes') }}
      lead={lead}
      actions={rollout && <Actions rollout={rollout} />}
    >
      <Loaded
        query={query}
        missing={<NotFound title={t('rollout.missing')} back={{ href: routes.rollouts, label: t('nav.rollouts') }} />}
      >
        {(loaded) => (
          <>
            {loaded.story && <StoryNotice story={loaded.story} />}
            <RolloutStatusNotice rollout={loaded} />
            {loaded.assessment && loaded.shares_subjects && (
              <Notice tone="neutral" title={t('rollout.shared')}>
                <p>{t('rollout.sharedText')}</p>
                <ButtonLink size="small" href={routes.rollouts}>
                  {t('rollout.sharedLink')}
                </ButtonLink>
              </Notice>
            )}
            {loaded.assessment && loaded.reroutes && <ConcurrentRolloutsNotice />}
            {loaded.assessment && !loaded.proven_better && <SampleConversations skill={loaded.skill} />}
            {loaded.assessment && loaded.reaches_laptops && (
              <Notice tone="neutral" title={t('laptops.notGuarded.title')}>
                {t('laptops.notGuarded.text')}
              </Notice>
            )}
            <StableOnlyCallers rollout={loaded} />
            <div className={cn('grid items-start gap-5', loaded.assessment && '@4xl:grid-cols-[1fr_21rem]')}>
              <div className="min-w-0 space-y-5">
                <SelectionPanel rollout={loaded} />
                <Arms rollout={loaded} />
              </div>
              {loaded.assessment && <Traffic key={loaded.percent} rollout={loaded} assessment={loaded.assessment} />}
            </div>
            <Panel title={t('review.changes')} actions={<SkillLink name={loaded.skill} />}>
              <VersionDiff name={loaded.skill} from={loaded.control} to={loaded.version} />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ rollout }: { rollout: Rollout }) {
  const t = useTranslations();
  const confirm = useConfirm();
  const release = useAction('release');
  const can = useCan();
  const { id, skill, version, percent, status, story } = rollout;
  const name = `${skill} ${version}`;
  const askToPromote = () =>
    confirm({
      title: t('release.confirm', { name }),
      text: t('release.confirmText'),
      details: <RolloutStatusNotice rollout={rollout} />,
      action: t('rollout.promote'),
      askReason: true,
      onConfirm: (reason) =>
        release.run(
          { name: skill, version, rollout_id: id, percent: 100, reason },
          t('release.done', { name, percent: 100 }),
        ),
    });
  // A rejected change cannot be promoted, and its notice offers the rollback.
  if (status !== 'running' || !can('operate', skill) || story?.actions.includes('roll_back')) return null;
  return (
    <>
      <RollBack name={skill} from={version} percent={percent} />
      {story?.verdict !== 'open' && (
        <Button variant="primary" icon={ChevronsUp} busy={release.isPending} onClick={askToPromote}>
          {t('rollout.promote')}
        </Button>
      )}
    </>
  );
}
