import { Check } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { SetSecretDialog } from '@/components/secrets/set-secret-dialog';
import { useCan } from '@/components/shell/session';
import { TONES } from '@/components/ui/badge';
import { Button, ButtonLink } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import type { OutputOf } from '@/lib/api/contract';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';

export interface Proposed {
  reviewId: string;
  /** The skill to call first. */
  skill: string;
}

const POLL = { refetchInterval: 5000 };

/** The steps from an import's review to the trace of a first call. Each is ticked from what the server holds. */
export function FirstCall({ reviewId, skill, onRestart }: Proposed & { onRestart(): void }) {
  const t = useTranslations('openapi.steps');
  return (
    <Panel title={t('title')} actions={<Button onClick={onRestart}>{t('restart')}</Button>}>
      <Loaded query={useApi('getReview', { id: reviewId }, POLL)}>
        {(review) => <Steps review={review} skill={skill} />}
      </Loaded>
    </Panel>
  );
}

function Steps({ review, skill }: { review: OutputOf<'getReview'>; skill: string }) {
  const t = useTranslations('openapi.steps');
  const [secret, setSecret] = useState<string | null>(null);
  const { id, status, changes, run_problems, created_at } = review;
  const team = changes[0]?.team ?? null;
  const maySet = useCan()('administer', { team });
  const names = new Set(changes.map((change) => change.skill));
  const isReleased = status === 'released';
  const calls = useApi('listCalls', { from: created_at, limit: 200 }, POLL).data?.items;
  const call = calls?.find((one) => names.has(one.skill));
  const missing = run_problems.filter(({ kind }) => kind === 'secret_unset' || kind === 'secret_unconfirmed');
  const unset = [...new Set(missing.map(({ name }) => name))];
  const isClosed = !['open', 'approved', 'released'].includes(status);
  return (
    <ol className="space-y-4 [counter-reset:step]">
      <Step
        isDone={isReleased}
        title={t('review')}
        text={t(isClosed ? 'closed' : 'reviewText', { count: changes.length })}
      >
        <ButtonLink variant={isReleased ? 'outline' : 'primary'} href={routes.review(review.revised_by ?? id)}>
          {t('openReview')}
        </ButtonLink>
      </Step>
      <Step
        isDone={!unset.length}
        title={t('secrets')}
        text={t(!unset.length ? 'noSecrets' : maySet ? 'secretsText' : 'askAdmin', { names: unset.join(', ') })}
      >
        {maySet &&
          unset.map((name) => (
            <Button key={name} className="max-w-full" onClick={() => setSecret(name)}>
              <span className="truncate">{t('setSecret', { name })}</span>
            </Button>
          ))}
      </Step>
      <Step isDone={Boolean(call)} title={t('call')} text={t('callText')}>
        {isReleased && (
          <ButtonLink variant={call ? 'outline' : 'primary'} className="max-w-full" href={routes.playground(skill)}>
            <span className="truncate">{t('openPlayground', { name: skill })}</span>
          </ButtonLink>
        )}
      </Step>
      <Step
        isDone={Boolean(call?.ok)}
        title={t('trace')}
        text={call ? t(call.ok ? 'succeeded' : 'failed', { name: call.skill }) : t('traceText')}
      >
        {call && (
          <ButtonLink variant="primary" href={routes.trace(call.trace_id)}>
            {t('openTrace')}
          </ButtonLink>
        )}
      </Step>
      {secret && <SetSecretDialog target={{ name: secret, team }} stored={[]} onClose={() => setSecret(null)} />}
    </ol>
  );
}

function Step({
  isDone,
  title,
  text,
  children,
}: {
  isDone: boolean;
  title: string;
  text: string;
  children: ReactNode;
}) {
  const t = useTranslations('openapi.steps');
  return (
    <li className="flex gap-3 [counter-increment:step]">
      <span
        className={cn(
          'grid size-6 shrink-0 place-items-center rounded-full text-xs font-medium',
          isDone ? TONES.good : [TONES.neutral, 'before:content-[counter(step)]'],
        )}
      >
        {isDone && <Check role="img" aria-label={t('done')} className="size-3.5" />}
      </span>
      <div className="min-w-0 flex-1 space-y-1">
        <p className="font-medium">{title}</p>
        <p className="text-muted wrap-anywhere">{text}</p>
        <div className="flex flex-wrap gap-2 pt-1 empty:hidden">{children}</div>
      </div>
    </li>
  );
}
