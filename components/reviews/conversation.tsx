import { useMutation, useQueryClient } from '@tanstack/react-query';
import { Check } from 'lucide-react';
import { useRef, useState } from 'react';
import { useTranslations } from 'use-intl';
import { TextareaField } from '@/components/patterns/form';
import { ErrorNotice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { Timeline } from '@/components/patterns/timeline';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useCan } from '@/components/shell/session';
import type { Tone } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { api } from '@/lib/apps/console/api';
import type { Review, ReviewComment } from '@/lib/control/changes/reviews/schema';
import { isWaiting } from './labels';

const KIND_TONES: Partial<Record<ReviewComment['kind'], Tone>> = {
  approved: 'good',
  rejected: 'bad',
  emergency: 'warn',
};

type ReviewOperation = 'approveReview' | 'rejectReview' | 'withdrawReview' | 'commentOnReview';

export function Conversation({ review }: { review: Review }) {
  const t = useTranslations('review');
  const entries = review.comments.map(({ id, at, author, kind, text, rebase }) => ({
    id,
    at,
    tone: KIND_TONES[kind],
    title: t(`said.${rebase ? 'rebased' : kind}`, { name: author }),
    text,
  }));
  return (
    <Panel title={t('conversation')}>
      <Timeline entries={entries} />
      {useCan()('propose') && <Reply review={review} />}
    </Panel>
  );
}

function Reply({ review }: { review: Review }) {
  const t = useTranslations('review');
  const client = useQueryClient();
  const mayOperate = review.may_decide;
  const [text, setText] = usePersistedState(`comment ${review.id}`, '');
  const [lacksReason, setLacksReason] = useState(false);
  const comment = useRef<HTMLTextAreaElement>(null);
  const step = useMutation({
    mutationFn: (operation: ReviewOperation) => api(operation, { id: review.id, comment: text.trim() || undefined }),
    onSuccess: () => setText(''),
    onSettled: () => client.invalidateQueries(),
  });
  const buttonProps = (operation: ReviewOperation) => ({
    busy: step.isPending && step.variables === operation,
    onClick() {
      const needsReason = operation === 'rejectReview' && !text.trim();
      setLacksReason(needsReason);
      if (needsReason) comment.current?.focus();
      else step.mutate(operation);
    },
  });
  const decides = mayOperate && review.status === 'open';
  // An emergency release must be approved or rejected, so it cannot be withdrawn.
  const mayWithdraw =
    isWaiting(review) && !(review.status === 'open' && review.changes.some(({ state }) => state === 'released'));
  const isHeld = review.changes.some(({ stale, unmet, state }) => stale || (unmet.length && state !== 'superseded'));

  return (
    <div className="space-y-3 border-t pt-3">
      <TextareaField
        ref={comment}
        label={t('comment')}
        error={lacksReason ? t('needsReason') : undefined}
        className="min-h-16"
        maxLength={1000}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <ErrorNotice error={step.error} />
      <div className="flex flex-wrap gap-2">
        {decides && (
          <>
            <Button
              variant="primary"
              icon={Check}
              disabled={review.needs_another || isHeld}
              {...buttonProps('approveReview')}
            >
              {t('approve')}
            </Button>
            <Button {...buttonProps('rejectReview')}>{t('reject')}</Button>
          </>
        )}
        <Button disabled={!text.trim()} {...buttonProps('commentOnReview')}>
          {t('addComment')}
        </Button>
        {mayWithdraw && (review.own || (mayOperate && !decides)) && (
          <Button variant="ghost" {...buttonProps('withdrawReview')}>
            {t('withdraw')}
          </Button>
        )}
      </div>
      {review.status === 'open' && (review.own || !mayOperate) && (
        <p className="text-xs text-muted">{t(review.needs_another || !mayOperate ? 'needsAnother' : 'selfApproval')}</p>
      )}
    </div>
  );
}
