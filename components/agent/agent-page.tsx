'use client';

import { useMutation } from '@tanstack/react-query';
import { Activity, Bot, RotateCcw, SendHorizontal } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { Permitted, useMe } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { Input } from '@/components/ui/input';
import { api } from '@/lib/client/api';
import { routes } from '@/lib/client/routes';
import type { Step } from '@/lib/features/agent/schema';
import { MAX_QUERY } from '@/lib/features/router/schema';
import { StepView } from './step-view';

const newTraceId = (): string => `agent_${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`;

export function AgentPage() {
  const t = useTranslations();
  const [traceId, setTraceId] = useState(newTraceId);
  const restart = (
    <Button icon={RotateCcw} onClick={() => setTraceId(newTraceId())}>
      {t('agent.restart')}
    </Button>
  );
  return (
    <Page title={t('nav.agent')} lead={t('agent.lead')} actions={restart}>
      <Permitted to="propose">
        <Chat key={traceId} traceId={traceId} />
      </Permitted>
    </Page>
  );
}

const isWaiting = (step?: Step): boolean => !step || step.type === 'reply' || step.type === 'question';

function Chat({ traceId }: { traceId: string }) {
  const t = useTranslations('agent');
  const hasModel = useMe().data?.has_chat_model;
  const [steps, setSteps] = useState<Step[]>([]);
  const [text, setText] = useState('');
  const form = useRef<HTMLFormElement>(null);
  const run = useMutation({
    async mutationFn(start: Step[]) {
      let all = start;
      // Leaving the page ends the plan.
      for (setSteps(all); form.current && !isWaiting(all.at(-1)); setSteps(all))
        all = [...all, await api('stepAgent', { trace_id: traceId, steps: all })];
    },
  });
  useEffect(() => {
    if (steps.length) form.current?.scrollIntoView({ block: 'nearest' });
  }, [steps]);
  const last = steps.at(-1);
  const isTheirTurn = !last || last.type === 'reply';
  function say(event: { preventDefault(): void }) {
    event.preventDefault();
    if (!isTheirTurn || !text.trim()) return;
    run.mutate([...steps, { type: 'customer', text }]);
    setText('');
  }
  const answer = (granted: boolean) => run.mutate([...steps, { type: 'approval', granted }]);

  return (
    <div className="mx-auto max-w-3xl space-y-4">
      {!hasModel && (
        <Notice tone="neutral" title={t('noModel')}>
          {t('noModelText')}
        </Notice>
      )}
      <div role="log" aria-label={t('conversation')} className="card space-y-3 p-4">
        {steps.length === 0 && <EmptyState icon={Bot} title={t('empty')} text={t('emptyText')} />}
        {steps.map((step, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: steps are only ever appended
          <StepView key={index} step={step} onAnswer={step === last ? answer : undefined} />
        ))}
        <ErrorNotice error={run.error} />
        {run.isError && <Button onClick={() => run.mutate(steps)}>{t('goOn')}</Button>}
      </div>
      <form ref={form} onSubmit={say} className="flex flex-wrap gap-2">
        <Input
          aria-label={t('message')}
          placeholder={t('message')}
          className="flex-1 basis-48"
          maxLength={MAX_QUERY}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Button
          type="submit"
          variant="primary"
          icon={SendHorizontal}
          busy={run.isPending}
          disabled={!isTheirTurn && !run.isPending}
        >
          {t('send')}
        </Button>
        {steps.length > 1 && (
          <ButtonLink icon={Activity} href={routes.trace(traceId)} target="_blank">
            {t('trace')}
          </ButtonLink>
        )}
      </form>
    </div>
  );
}
