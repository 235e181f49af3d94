import { Play } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { useConfirm } from '@/components/patterns/confirm';
import { CopyButton } from '@/components/patterns/copy';
import { bullets } from '@/components/patterns/facts';
import { TextField } from '@/components/patterns/form';
import { Notice } from '@/components/patterns/notice';
import { useHotkey } from '@/components/patterns/use-hotkey';
import { usePersistedForm } from '@/components/patterns/use-persisted-form';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useServerText } from '@/components/patterns/use-server-text';
import { MODIFIER } from '@/components/shell/shortcuts';
import { Button } from '@/components/ui/button';
import { cn } from '@/components/ui/cn';
import { Disclosure } from '@/components/ui/disclosure';
import type { RequestOf } from '@/lib/api/contract';
import { requestFor } from '@/lib/apps/console/api';
import type { SkillDetail } from '@/lib/control/registry/schema';
import type { Envelope } from '@/lib/domain/call/schema';
import { writes } from '@/lib/domain/skill/definition';
import { MASK, type Span } from '@/lib/domain/traces/schema';
import { curlCommand } from './curl';
import { draftToValue, fromStored, syntaxErrorIn } from './draft';
import { InputPanel } from './input-panel';
import { ResultPanel } from './result-panel';
import { deserializeDraft, type SerializedDraft, serializeDraft } from './serialize-draft';
import { useCall } from './use-call';

function inputFaults({ error }: Envelope, serverText: (text: string) => string): Map<string, string> {
  const faults = error?.code === 'INVALID_PARAMS' ? error.faults : [];
  return new Map(faults?.map(({ path, message }) => [path, serverText(message)]));
}

interface WorkbenchProps {
  skill: SkillDetail;
  replayed?: Span;
  /** A version in review, which runs beside the stable one. */
  proposal?: { reviewId: string; version: string; stableWrites: boolean };
}

export function Workbench({ skill, replayed, proposal }: WorkbenchProps) {
  const t = useTranslations('playground');
  const confirm = useConfirm();
  const serverText = useServerText();
  const key = `playground ${skill.name} ${proposal?.reviewId ?? replayed?.id ?? ''}`;
  const call = useCall(`${key} result`, proposal?.reviewId);
  const stableCall = useCall(`${key} stable result`);
  const stable = proposal && skill.version;
  const stableWrites = proposal?.stableWrites ?? false;
  const [start] = useState(() => fromStored(replayed?.input));
  const [keptDraft, keepDraft, forgetDraft] = usePersistedState<SerializedDraft | null>(`${key} input`, null);
  // The kept draft has no passwords, so the form works on its own copy.
  const [draft, setDraft] = useState(() => (keptDraft ? (deserializeDraft(keptDraft) ?? {}) : start.draft));
  const options = usePersistedForm(`${key} options`, {
    trace_id: '',
    subject: replayed?.subject?.includes(MASK) ? '' : (replayed?.subject ?? ''),
    user: '',
  });
  const { trace_id, subject, user } = options.values;
  const blanks = () => new Map(start.blanks.map((path) => [path, t('enterAgain')]));
  const [faults, setFaults] = useState(() => (keptDraft ? new Map<string, string>() : blanks()));
  const isRunningForReal = call.running?.dry_run === false;

  const request: RequestOf<'execute'> | undefined = syntaxErrorIn(draft)
    ? undefined
    : {
        skill: skill.name,
        input: draftToValue(draft),
        trace_id: trace_id || undefined,
        subject: subject || undefined,
        user: user || undefined,
      };

  function send(dryRun: boolean) {
    if (!request) return;
    call.send(
      { ...request, dry_run: dryRun },
      { onSuccess: (envelope) => setFaults(inputFaults(envelope, serverText)) },
    );
    // A write must not be done twice, so then the stable version only checks the input.
    if (stable) stableCall.send({ ...request, version: stable, dry_run: dryRun || stableWrites });
  }
  function run() {
    if (isRunningForReal) return;
    if (!request || !writes(skill)) return send(false);
    const effects = bullets(skill.definition?.side_effects ?? []);
    confirm({
      title: t('confirmWrite', { name: skill.name }),
      text: t('confirmWriteText'),
      details: (
        <Notice tone="warn" title={t(effects ? 'sideEffects' : 'noSideEffects')}>
          {effects}
        </Notice>
      ),
      action: t('runForReal'),
      onConfirm: () => send(false),
    });
  }
  function edit(changed: unknown) {
    setDraft(changed);
    keepDraft(serializeDraft(changed));
    setFaults(new Map());
  }
  function startOver() {
    for (const forget of [forgetDraft, options.close, call.clear, stableCall.clear]) forget();
    setDraft(start.draft);
    setFaults(blanks());
  }
  useHotkey('mod+Enter', run);

  return (
    <div className={cn('grid items-start gap-5', stable ? '@4xl:grid-cols-3' : '@4xl:grid-cols-2')}>
      <InputPanel
        skill={skill}
        draft={draft}
        faults={faults}
        onChange={edit}
        onEnter={run}
        onStartOver={keptDraft && !call.running ? startOver : undefined}
        notice={replayed && <ReplayNotice blanks={start.blanks} />}
      >
        <Disclosure
          summary={t('options')}
          summaryClassName="text-muted"
          startOpen={Boolean(subject || trace_id || user)}
        >
          <div className="mt-2 grid grid-cols-2 gap-3">
            <TextField label="trace_id" hint={t('traceIdHint')} maxLength={128} {...options.bind('trace_id')} />
            <TextField label="subject" hint={t('subjectHint')} maxLength={256} {...options.bind('subject')} />
            <TextField label="user" hint={t('userHint')} maxLength={256} {...options.bind('user')} />
          </div>
        </Disclosure>
        <div className="-mx-4 -mb-4 flex flex-wrap gap-2 border-t bg-canvas px-4 py-3">
          <Button
            variant="primary"
            icon={Play}
            title={`${MODIFIER} Enter`}
            disabled={!request}
            busy={isRunningForReal}
            onClick={run}
          >
            {t('run')}
          </Button>
          <Button
            title={t('dryRunText')}
            className="mr-auto"
            disabled={!request || isRunningForReal}
            busy={call.running?.dry_run === true}
            onClick={() => send(true)}
          >
            {t('dryRun')}
          </Button>
          <CopyButton
            caption={t('curl')}
            text={
              request &&
              curlCommand(
                location.origin,
                proposal
                  ? requestFor('tryReview', { ...request, id: proposal.reviewId })
                  : requestFor('execute', request),
              )
            }
          />
        </div>
      </InputPanel>
      {stable && <ResultPanel title={t('stableResult', { version: stable })} call={stableCall} />}
      <ResultPanel title={proposal ? t('proposedResult', { version: proposal.version }) : t('result')} call={call} />
    </div>
  );
}

function ReplayNotice({ blanks }: { blanks: string[] }) {
  const t = useTranslations('playground');
  if (blanks.length === 0) return <Notice tone="accent" title={t('replaying')} />;
  if (blanks.includes('')) return <Notice tone="warn" title={t('replayLost')} />;
  return (
    <Notice tone="warn" title={t('replayBlanks')}>
      <div className="ident">{bullets(blanks)}</div>
    </Notice>
  );
}
