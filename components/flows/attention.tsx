import { useMutation, useQueryClient } from '@tanstack/react-query';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { parse } from 'yaml';
import { useConfirm } from '@/components/patterns/confirm';
import { Form, SelectField, TextareaField, TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { useAction } from '@/components/patterns/use-action';
import { useCan } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { selectOptions } from '@/components/ui/input';
import { api } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import type { OpenBreaker } from '@/lib/domain/call/schema';
import { routes } from '@/lib/domain/console-routes';
import type { UnknownCall } from '@/lib/gateway/idempotency/schema';
import type { FlowRun } from '@/lib/gateway/runtimes/flow/schema';

const LIVE = { refetchInterval: 5000 };

/** Notices of a skill's open breakers, stuck flow runs and calls with an unknown outcome. */
export function AttentionNotices({ skill }: { skill: string }) {
  const ofSkill = <Item extends { skill: string }>(items: Item[] = []) => items.filter((item) => item.skill === skill);
  const runs = ofSkill(useApi('listFlowRuns', { status: 'attention', skill }, LIVE).data?.items);
  const calls = ofSkill(useApi('listUnknownCalls', {}, LIVE).data?.items);
  const breakers = ofSkill(useApi('listBreakers', {}, LIVE).data?.items);
  return [
    ...breakers.map((one) => <OpenBreakerNotice key={`${one.skill} ${one.version}`} {...one} />),
    ...runs.map((run) => <StuckRunNotice key={run.id} run={run} withLink />),
    ...calls.map((call) => <UnknownCallNotice key={call.id} {...call} />),
  ];
}

export function OpenBreakerNotice({ skill, version }: OpenBreaker) {
  const t = useTranslations('attention');
  const reset = useAction('resetBreakers');
  return (
    <Notice tone="bad" title={t('breaker', { skill, version })}>
      {useCan()('operate', skill) && (
        <Button
          size="small"
          busy={reset.isPending}
          onClick={() => reset.run({ name: skill }, t('wasReset', { skill }))}
        >
          {t('reset')}
        </Button>
      )}
    </Notice>
  );
}

export function UnknownCallNotice({ id, skill, trace_id }: UnknownCall) {
  const t = useTranslations('attention');
  return (
    <Notice tone="bad" title={t('unknown', { skill })}>
      <div className="flex flex-wrap gap-2">
        <ButtonLink size="small" href={routes.trace(trace_id)}>
          {t('trace', { id: trace_id })}
        </ButtonLink>
        <SettleButton id={id} skill={skill} on="call" />
      </div>
    </Notice>
  );
}

export function StuckRunNotice({ run: { id, skill, stuck }, withLink }: { run: FlowRun; withLink?: boolean }) {
  const t = useTranslations('attention');
  const confirm = useConfirm();
  const retry = useAction('retryFlowRun');
  const mayOperate = useCan()('operate', skill);
  if (!stuck) return null;
  const askToRetry = () =>
    confirm({
      title: t('confirmRetry'),
      text: t('confirmRetryText'),
      action: t('retry'),
      askReason: true,
      onConfirm: (reason) => retry.run({ id, reason }, t('goesOn')),
    });
  return (
    <Notice tone="bad" title={t(`stuck.${stuck.on}`, { skill, step: stuck.step })}>
      <div className="flex flex-wrap gap-2">
        {withLink && (
          <ButtonLink size="small" href={routes.run(skill, id)}>
            {t('openRun')}
          </ButtonLink>
        )}
        {mayOperate && (
          <Button size="small" onClick={askToRetry}>
            {t('retry')}
          </Button>
        )}
        <SettleButton id={id} skill={skill} on={stuck.on} />
      </div>
    </Notice>
  );
}

function SettleButton({
  id,
  skill,
  on,
}: {
  id: string;
  skill: string;
  on: 'call' | NonNullable<FlowRun['stuck']>['on'];
}) {
  const t = useTranslations();
  const client = useQueryClient();
  const [finding, setFinding] = useState<string | null>(null);
  const settle = useMutation({
    mutationFn: async (read: (name: string) => string) =>
      api(on === 'call' ? 'settleCall' : 'settleFlowRun', {
        id,
        happened: finding === 'yes',
        data: parse(read('data')),
        reason: read('reason'),
      }),
    onSuccess: () => client.invalidateQueries(),
  });
  if (!useCan()('operate', skill)) return null;
  const close = () => setFinding(null);
  const kind = on === 'call' || on === 'step' ? on : 'chore';
  return (
    <>
      <Button size="small" onClick={() => setFinding('')}>
        {t('attention.settle')}
      </Button>
      {finding !== null && (
        <Dialog title={t('attention.settleTitle')} description={t('attention.settleText')} onClose={close}>
          <Form
            onSubmit={(read) => settle.mutate(read)}
            mutation={settle}
            onCancel={close}
            submit={t('attention.settleNow')}
          >
            <SelectField
              label={t('attention.finding')}
              required
              value={finding}
              onChange={(event) => setFinding(event.target.value)}
            >
              <option value="" />
              {selectOptions(['yes', 'no'] as const, (answer) => t(`attention.findings.${kind}.${answer}`))}
            </SelectField>
            {finding === 'yes' && kind !== 'chore' && (
              <TextareaField
                label={t('attention.result')}
                hint={t('attention.resultHint')}
                name="data"
                className="ident"
              />
            )}
            <TextField name="reason" label={t('common.why')} maxLength={1000} />
          </Form>
        </Dialog>
      )}
    </>
  );
}
