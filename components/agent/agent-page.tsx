'use client';

import { Activity, Bot, RotateCcw, SendHorizontal } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { PlaygroundTabs } from '@/components/playground/playground-tabs';
import { RequirePermission, useCan, useMe } from '@/components/shell/session';
import { Button, ButtonLink } from '@/components/ui/button';
import { Input } from '@/components/ui/input';
import { MAX_QUERY } from '@/lib/domain/call/schema';
import { routes } from '@/lib/domain/console-routes';
import { Scratchpad } from './scratchpad';
import { StepView } from './step-view';
import { isWaiting, useConversation } from './use-conversation';

export function AgentPage() {
  const t = useTranslations();
  const conversation = useConversation();
  const restart = useCan()('stepAgent') && (
    <Button icon={RotateCcw} onClick={conversation.restart}>
      {t('agent.restart')}
    </Button>
  );
  return (
    <Page title={t('nav.playground')} lead={t('agent.lead')} actions={restart}>
      <RequirePermission to="stepAgent">
        <PlaygroundTabs current="agent" />
        <Chat {...conversation} />
      </RequirePermission>
    </Page>
  );
}

function Chat({ traceId, steps, isRunning, error, advance }: ReturnType<typeof useConversation>) {
  const t = useTranslations('agent');
  const hasModel = useMe().data?.has_chat_model;
  const [text, setText] = usePersistedState('agent message', '');
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (steps.length) form.current?.scrollIntoView({ block: 'nearest' });
  }, [steps]);
  const last = steps.at(-1);
  const isUserTurn = !last || last.type === 'reply';
  const isPaused = !isWaiting(last) && !isRunning;
  function send(event: { preventDefault(): void }) {
    event.preventDefault();
    if (!isUserTurn || !text.trim()) return;
    advance({ type: 'customer', text });
    setText('');
  }
  const answer = (granted: boolean) => advance({ type: 'approval', granted });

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
          <StepView
            // biome-ignore lint/suspicious/noArrayIndexKey: steps are only ever appended
            key={index}
            step={step}
            later={steps.slice(index + 1)}
            onAnswer={step === last ? answer : undefined}
          />
        ))}
        <ErrorNotice error={error} />
        {isPaused && last?.type === 'approval' && last.granted && <Notice tone="warn" title={t('mayHaveRun')} />}
        {isPaused && <Button onClick={() => advance()}>{t(error ? 'goOn' : 'resume')}</Button>}
      </div>
      <form ref={form} onSubmit={send} className="flex flex-wrap gap-2">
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
          busy={isRunning}
          disabled={!isUserTurn && !isRunning}
        >
          {t('send')}
        </Button>
        {steps.length > 1 && (
          <ButtonLink icon={Activity} href={routes.trace(traceId)} target="_blank">
            {t('trace')}
          </ButtonLink>
        )}
      </form>
      <Scratchpad steps={steps} />
    </div>
  );
}
