import { useQueryClient } from '@tanstack/react-query';
import { useEffect } from 'react';
import { useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { useApi, useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';

function useSample() {
  return useApi('getSample', {}, { refetchInterval: ({ state }) => (state.data?.progress ?? 1) < 1 && 700 }).data;
}

const useSampleProgress = (): number | null => useSample()?.progress ?? null;

export function SampleTrafficButton() {
  const t = useTranslations('sample');
  const start = useAction('startSample');
  const mayMake = useCan()('startSample');
  if (useSampleProgress() !== null || !mayMake) return null;
  return (
    <Button variant="primary" busy={start.isPending} onClick={() => start.run({}, t('started'))}>
      {t('make')}
    </Button>
  );
}

/** Shown on every page whose figures can include the sample traffic. */
export function SampleNotice() {
  const t = useTranslations('sample');
  const client = useQueryClient();
  const remove = useAction('removeSample');
  const mayRemove = useCan()('startSample');
  const progress = useSampleProgress();
  const isMaking = progress !== null && progress < 1;
  useEffect(() => (isMaking ? () => void client.invalidateQueries() : undefined), [isMaking, client]);
  if (progress === null) return null;
  return (
    <Notice tone="accent" title={isMaking ? t('making', { progress }) : t('included')}>
      {isMaking && <progress aria-label={t('make')} value={progress} className="block h-2 w-full accent-accent" />}
      <div className="flex flex-wrap gap-2 print:hidden">
        {!isMaking && (
          <ButtonLink size="small" href={routes.report('last')}>
            {t('read')}
          </ButtonLink>
        )}
        {mayRemove && (
          <Button size="small" busy={remove.isPending} onClick={() => remove.run({}, t('removed'))}>
            {t('remove')}
          </Button>
        )}
      </div>
    </Notice>
  );
}

const TOUR = {
  confirm: routes.routing('misses'),
  suggest: routes.suggestFix('track_shipment'),
  release: routes.reviews,
  prove: routes.rollouts,
  report: routes.report('current'),
};

/** The steps from a miss to a proven fix, using the misses in the sample traffic. */
export function SampleTour() {
  const t = useTranslations('sample.tour');
  const hasSkill = useSkills().data?.some(({ name }) => name === 'track_shipment');
  const mayOperate = useCan()('startSample');
  if (useSampleProgress() !== 1 || !hasSkill || !mayOperate) return null;
  return (
    <Panel title={t('title')} note={t('note')}>
      <ol aria-label={t('title')} className="list-decimal space-y-1.5 pl-5 marker:text-muted">
        {(Object.keys(TOUR) as (keyof typeof TOUR)[]).map((step) => (
          <li key={step}>
            {t.rich(step, {
              link: (text) => (
                <Link href={TOUR[step]} className="link">
                  {text}
                </Link>
              ),
            })}
          </li>
        ))}
      </ol>
    </Panel>
  );
}

/** For the rollout of a bundled skill, which may have no agent that could prove it. */
export function SampleConversations({ skill }: { skill: string }) {
  const t = useTranslations('sample');
  const send = useAction('sendSampleConversations');
  const mayOperate = useCan()('startSample');
  if (!useSample()?.skills.includes(skill) || !mayOperate) return null;
  return (
    <Notice tone="accent" title={t('noAgent')}>
      <p>{t('noAgentText')}</p>
      <Button
        size="small"
        busy={send.isPending}
        onClick={() => send.run({ skill }, ({ conversations }) => t('sent', { count: conversations }))}
      >
        {t('send')}
      </Button>
    </Notice>
  );
}
