'use client';

import { ChevronRight, UserCheck } from 'lucide-react';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { LoadMore } from '@/components/patterns/load-more';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Time } from '@/components/patterns/time';
import { useCan } from '@/components/shell/session';
import { ButtonLink } from '@/components/ui/button';
import { Link } from '@/components/ui/link';
import { Tabs } from '@/components/ui/tabs';
import { useApi, useApiPages } from '@/lib/apps/console/queries';
import { type Approval, type ApprovalStatus, approvalStatusSchema } from '@/lib/control/approvals/schema';
import { routes } from '@/lib/domain/console-routes';
import { textOrJson } from '@/lib/util/json';
import { ApprovalBadge } from './approval-badge';
import { useApprovalCount } from './use-approvals';

const PREVIEW_CHARS = 300;

export function ApprovalsPage() {
  const t = useTranslations('approvals');
  const count = useApprovalCount();
  const webhooks = useApi('listWebhooks', useCan()('listWebhooks') ? {} : null).data?.items;
  const tabs = approvalStatusSchema.options.map((id) => ({
    id,
    label: t(`tabs.${id}`) + (id === 'pending' && count?.pending ? ` · ${count.pending}` : ''),
    content: <ApprovalList status={id} />,
  }));
  return (
    <Page title={t('title')} lead={t('lead')}>
      <Tabs param="status" tabs={tabs} />
      {count?.in_use && webhooks?.every(({ topics }) => !topics.includes('approval')) && (
        <Notice tone="neutral" title={t('noAlerts')}>
          <ButtonLink size="small" href={routes.alerts}>
            {t('addWebhook')}
          </ButtonLink>
        </Notice>
      )}
    </Page>
  );
}

function ApprovalList({ status }: { status: ApprovalStatus }) {
  const t = useTranslations('approvals');
  const isInUse = useApprovalCount()?.in_use ?? true;
  const query = useApiPages('listApprovals', { status }, 5000);
  return (
    <div className="card overflow-clip">
      <Loaded query={query}>
        {(approvals) =>
          approvals.length ? (
            <ul aria-label={t(`tabs.${status}`)} className="divide-y">
              {approvals.map((approval) => (
                <ApprovalRow key={approval.id} approval={approval} />
              ))}
            </ul>
          ) : (
            <EmptyState icon={UserCheck} title={t(`empty.${status}`)} text={t('emptyText')}>
              {!isInUse && <ButtonLink href={routes.skills}>{t('chooseSkill')}</ButtonLink>}
            </EmptyState>
          )
        }
      </Loaded>
      <LoadMore query={query} />
    </div>
  );
}

/** It has no buttons, because a decision needs the whole input in sight. */
function ApprovalRow({ approval }: { approval: Approval }) {
  const t = useTranslations('approvals');
  const { id, skill, input, query, user, caller, created_at } = approval;
  const fields = Object.entries(input ?? {}).map(([name, value]) => `${name}: ${textOrJson(value)}`);
  return (
    <li>
      <Link href={routes.approval(id)} className="flex items-center gap-3 px-4 py-3 -outline-offset-2 hover:bg-canvas">
        <div className="min-w-0 flex-1 space-y-1">
          <p className="flex flex-wrap items-center gap-x-2 gap-y-1">
            <span className="ident font-semibold wrap-anywhere">{skill}</span>
            <ApprovalBadge approval={approval} />
          </p>
          {query && <p className="truncate">{query}</p>}
          <p className="ident line-clamp-2 wrap-anywhere empty:hidden">{fields.join(' · ').slice(0, PREVIEW_CHARS)}</p>
          <p className="text-xs text-muted wrap-anywhere">
            {t(user ? 'askedFor' : 'askedBy', { name: caller, user: user ?? '' })} · <Time at={created_at} />
          </p>
        </div>
        <ChevronRight className="size-4 shrink-0 text-muted" />
      </Link>
    </li>
  );
}
