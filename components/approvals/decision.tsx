import { Ban, Check } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { TextareaField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { useAction } from '@/components/patterns/use-action';
import { useServerText } from '@/components/patterns/use-server-text';
import { useCan } from '@/components/shell/session';
import { Button } from '@/components/ui/button';
import type { Approval } from '@/lib/control/approvals/schema';

export function Decision({ approval: { id, skill, team, cannot_approve } }: { approval: Approval }) {
  const t = useTranslations('approvals');
  const serverText = useServerText();
  const [comment, setComment] = useState('');
  const [approve, deny] = [useAction('approveCall'), useAction('denyCall')];
  const mayDeny = useCan()('denyCall', { team });
  return (
    <>
      {cannot_approve && <Notice tone="neutral" title={serverText(cannot_approve)} />}
      {mayDeny && (
        <>
          <TextareaField
            label={t('comment')}
            hint={t('commentHint')}
            maxLength={4000}
            value={comment}
            onChange={(event) => setComment(event.target.value)}
          />
          <div className="flex gap-3 *:flex-1">
            <Button
              size="large"
              icon={Ban}
              busy={deny.isPending}
              disabled={approve.isPending}
              onClick={() => deny.run({ id, comment }, t('wasDenied', { skill }))}
            >
              {t('deny')}
            </Button>
            {!cannot_approve && (
              <Button
                size="large"
                variant="primary"
                icon={Check}
                busy={approve.isPending}
                disabled={deny.isPending}
                onClick={() => approve.run({ id, comment }, t('wasApproved', { skill }))}
              >
                {t('approve')}
              </Button>
            )}
          </div>
        </>
      )}
    </>
  );
}
