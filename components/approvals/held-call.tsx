import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { CallNotices } from '@/components/traces/outcome';
import { ButtonLink } from '@/components/ui/button';
import type { Envelope } from '@/lib/domain/call/schema';
import { routes } from '@/lib/domain/console-routes';
import { ApprovalBadge } from './approval-badge';
import { ApprovalResult } from './approval-result';
import { useApproval } from './use-approvals';

/** What to say of a call in the playground or the test agent. A call that was held is followed until it has its result. */
export function CallAnswerNotices({ envelope: { error, warnings = [], approval_id } }: { envelope: Envelope }) {
  const isHeld = approval_id && error?.code === 'APPROVAL_PENDING';
  return (
    <>
      {isHeld && <FollowedRequest id={approval_id} />}
      <CallNotices error={isHeld ? null : error} warnings={warnings} />
    </>
  );
}

function FollowedRequest({ id }: { id: string }) {
  const t = useTranslations('approvals');
  return (
    <Loaded query={useApproval(id)} skeleton={null} missing={<p className="text-muted">{t('missing')}</p>}>
      {(approval) => (
        <section aria-label={t('request')} className="space-y-3 rounded-lg border p-3">
          <div className="flex flex-wrap items-center justify-between gap-2">
            <ApprovalBadge approval={approval} />
            <ButtonLink size="small" href={routes.approval(id)}>
              {t('open')}
            </ButtonLink>
          </div>
          {approval.status === 'pending' && <p>{t('heldText')}</p>}
          <ApprovalResult approval={approval} />
        </section>
      )}
    </Loaded>
  );
}
