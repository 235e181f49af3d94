'use client';

import { usePathname } from 'next/navigation';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { NotFound } from '@/components/patterns/empty-state';
import { Facts } from '@/components/patterns/facts';
import { prettyJson } from '@/components/patterns/format';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Panel } from '@/components/patterns/panel';
import { Time } from '@/components/patterns/time';
import { SkillLink, SkillLinks } from '@/components/skills/skill-link';
import { TraceView } from '@/components/traces/trace-view';
import { Badge } from '@/components/ui/badge';
import type { Approval } from '@/lib/control/approvals/schema';
import { lastSegment, routes } from '@/lib/domain/console-routes';
import { ApprovalBadge } from './approval-badge';
import { ApprovalResult } from './approval-result';
import { Decision } from './decision';
import { useApproval } from './use-approvals';

export function ApprovalPage() {
  const t = useTranslations('approvals');
  const id = lastSegment(usePathname());
  const query = useApproval(id);
  const approval = query.data;
  const lead = approval && (
    <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
      <ApprovalBadge approval={approval} />
      {t('askedBy', { name: approval.caller })}
      <Time at={approval.created_at} />
    </div>
  );
  const missing = (
    <NotFound title={t('missing')} text={t('missingText')} back={{ href: routes.approvals, label: t('toInbox') }} />
  );
  return (
    <Page title={approval?.skill ?? id} parent={{ href: routes.approvals, label: t('title') }} lead={lead}>
      <Loaded query={query} missing={missing}>
        {(approval) => (
          <>
            <div className="grid grid-cols-1 items-start gap-5 @3xl:grid-cols-[1fr_22rem]">
              <RequestedCall approval={approval} />
              <Panel title={t('decision')}>
                {approval.status === 'pending' ? (
                  <Decision key={id} approval={approval} />
                ) : (
                  <ApprovalResult approval={approval} />
                )}
              </Panel>
            </div>
            <TraceSoFar key={approval.result?.span_id} approval={approval} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function RequestedCall({ approval }: { approval: Approval }) {
  const t = useTranslations('approvals');
  const { status, skill, version, team, input, user, query, rule, covers, expires_at } = approval;
  const fields = Object.entries(input ?? {});
  return (
    <Panel title={t('call')}>
      {query && <Facts facts={[[t('query'), query]]} className="whitespace-pre-wrap" />}
      {fields.length ? (
        <dl aria-label={t('input')} className="divide-y rounded-lg border bg-canvas">
          {fields.map(([name, value]) => (
            <div key={name} className="grid gap-x-4 px-3 py-2 wrap-anywhere @lg:grid-cols-[11rem_1fr]">
              <dt className="ident text-muted">{name}</dt>
              <dd className="font-medium whitespace-pre-wrap">
                {typeof value === 'string' && value ? value : prettyJson(value)}
              </dd>
            </div>
          ))}
        </dl>
      ) : (
        <p className="text-muted">{t(input ? 'noInput' : 'erased')}</p>
      )}
      {covers.length > 0 && (
        <Notice tone="warn" title={t('covers')}>
          <SkillLinks names={covers} />
        </Notice>
      )}
      <Facts
        className="grid-cols-2"
        facts={[
          [t('user'), user],
          [
            t('skill'),
            <span key="skill">
              <SkillLink name={skill} /> <Badge>v{version}</Badge>
            </span>,
          ],
          [t('team'), team],
          [t('expires'), status === 'pending' && <Time key="expires" at={expires_at} />],
        ]}
      />
      {rule && (
        <Facts
          facts={[
            [
              t('rule'),
              <code key="rule" className="ident">
                {rule}
              </code>,
            ],
          ]}
        />
      )}
    </Panel>
  );
}

function TraceSoFar({ approval: { trace_id, span_id, result } }: { approval: Approval }) {
  const t = useTranslations('approvals');
  const [spanId, setSpanId] = useState(result?.span_id ?? span_id);
  return (
    <section className="space-y-3">
      <h2 className="font-semibold">{t('trace')}</h2>
      <TraceView traceId={trace_id} spanId={spanId} onSelect={setSpanId} />
    </section>
  );
}
