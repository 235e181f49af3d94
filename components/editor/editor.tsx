import { keepPreviousData, useMutation, useQueryClient } from '@tanstack/react-query';
import { useRouter } from 'next/navigation';
import { useFormatter, useTranslations } from 'use-intl';
import { TextField } from '@/components/patterns/form';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useNames } from '@/components/patterns/use-names';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useServerText } from '@/components/patterns/use-server-text';
import { ValueDiff } from '@/components/patterns/value-diff';
import { ImpactView } from '@/components/routing/impact';
import { NewSkillsTeamField } from '@/components/teams/team-field';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { DiffView } from '@/components/versions/diff-view';
import { Findings } from '@/components/versions/findings';
import { ApiError, api } from '@/lib/apps/console/api';
import { useApi } from '@/lib/apps/console/queries';
import type { SkillEdit } from '@/lib/control/changes/reviews/schema';
import type { VersionDetail } from '@/lib/control/registry/schema';
import { routes } from '@/lib/domain/console-routes';
import { isSameJson } from '@/lib/domain/skill/content';
import { changesOf, type EditedVersion, type EditorDraft, type EditorField } from './draft';
import { Fields } from './fields';
import { RunProblems } from './run-problems';
import { useRunProblems } from './use-run-problems';

/** Edits `start`, or without it makes a new skill. A `prefilled` draft is kept apart from one that was typed from nothing. */
export function Editor({ start, prefilled }: { start?: VersionDetail & EditedVersion; prefilled?: EditorDraft }) {
  const t = useTranslations('editor');
  const fieldName = useNames('fields');
  const format = useFormatter();
  const router = useRouter();
  const serverText = useServerText();
  const client = useQueryClient();
  const [kept, setDraft, forgetDraft] = usePersistedState<EditorDraft>(
    ['editor', start?.hash ?? 'new', ...(prefilled ? [prefilled.triggers, prefilled.non_triggers] : [])].join(' '),
    prefilled ?? {},
  );

  const [team, setTeam] = usePersistedState('new skill team', '');
  const propose = useMutation({
    mutationFn: (sent: EditorDraft) =>
      api(start ? 'editSkill' : 'createSkill', {
        ...requestOf(sent, start),
        team: start ? undefined : team || null,
        note: sent.note?.trim() || undefined,
      }),
    onSuccess({ review_id }) {
      forgetDraft();
      client.invalidateQueries({ predicate: ({ queryKey }) => !String(queryKey[0]).startsWith('preview') });
      router.push(routes.review(review_id));
    },
  });
  // What was sent stays on screen until its review opens.
  const draft = propose.isSuccess ? propose.variables : kept;
  const { changes, handler, faults } = changesOf(draft, start);
  const request = requestOf(draft, start);
  const settled: SkillEdit = JSON.parse(useDebounced(JSON.stringify(request)));
  const isReady = start || (settled.name && settled.changes.description);
  // After the proposal is sent, a preview would only say that the version exists.
  const options = { placeholderData: keepPreviousData, enabled: !propose.isPending && !propose.isSuccess };
  const preview = useApi('preview', isReady ? { ...settled, is_new: !start } : null, options);
  const impact = useApi(
    'previewImpact',
    isReady && preview.isSuccess && !preview.isFetching ? { ...settled, is_new: !start } : null,
    options,
  ).data;
  const { syntax, others } = useRunProblems(draft, start, team);
  if (syntax) faults.set('handler', t('syntaxError', { line: syntax.line ?? 1, detail: syntax.detail }));
  if (handler?.code === '') faults.set('handler', t('codeMissing'));

  const error = propose.error ?? preview.error;
  const refused =
    error instanceof ApiError ? error.errors.map(({ path, message }) => [path, serverText(message)] as const) : [];
  const diff = isReady ? preview.data : undefined;
  // A rejected or withdrawn version already differs from the stable one, so it can be sent again with no edit.
  const differs = diff !== undefined && diff.fields.length + diff.files.length > 0;
  const isEdited = Object.keys(changes).length > 0 || handler !== undefined;
  const labelOf = (field: string) =>
    t(field === 'handler' ? 'code' : field === 'body' ? 'http.body' : `fields.${field as EditorField}`);
  function edit(changed: EditorDraft) {
    propose.reset();
    setDraft((before) => ({ ...before, ...changed }));
  }
  function discard() {
    propose.reset();
    forgetDraft();
  }

  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-2">
      <Fields
        draft={draft}
        original={start}
        faults={new Map([...refused, ...faults])}
        faultyLine={syntax?.line ?? undefined}
        onChange={edit}
      />
      <div className="min-w-0 @4xl:sticky @4xl:top-5 @4xl:max-h-[calc(100vh-2.5rem)] @4xl:overflow-y-auto">
        <Panel title={t('proposal')} actions={differs && <Badge>v{diff.version}</Badge>}>
          <div className="space-y-3 empty:hidden">
            <RunProblems problems={others} />
            {diff && <Findings findings={diff.findings} />}
            {diff?.findings.length === 0 && <Notice tone="good" title={t('clean')} />}
            {diff?.conflicts.length ? (
              <Notice tone="bad" title={t('conflict', { fields: diff.conflicts.map(fieldName).join(', ') })} />
            ) : null}
            {diff && start && <DiffView diff={diff} />}
            {start?.handler && settled.handler && (
              <ValueDiff label={t('codeEdits')} before={start.handler.code} after={settled.handler.code} />
            )}
            {impact && Boolean(diff?.fields.length) && <ImpactView impact={impact} />}
            {!isReady && <p className="text-muted">{t('begin')}</p>}
          </div>
          {/* A long proposal scrolls behind this, so that Send and the reason for a refusal stay in sight. */}
          <div className="bottom-0 -mb-4 space-y-4 bg-surface pt-2 pb-4 @4xl:sticky">
            <ErrorNotice error={error} />
            {faults.size > 0 && (
              <Notice tone="bad" title={t('fixFirst', { fields: format.list([...faults.keys()].map(labelOf)) })} />
            )}
            {!start && <NewSkillsTeamField value={team} onChange={setTeam} />}
            <TextField
              label={t('note')}
              maxLength={1000}
              value={draft.note ?? ''}
              onChange={(event) => edit({ note: event.target.value })}
            />
            <div className="flex justify-end gap-2">
              {!isSameJson(draft, prefilled ?? {}) && (
                <Button variant="ghost" onClick={discard}>
                  {t('discard')}
                </Button>
              )}
              <Button
                variant="primary"
                disabled={faults.size > 0 || !request.name || !(isEdited || differs)}
                busy={propose.isPending || propose.isSuccess}
                onClick={() => propose.mutate(draft)}
              >
                {t('propose')}
              </Button>
            </div>
          </div>
        </Panel>
      </div>
    </div>
  );
}

/** `from` lets the server keep what others have changed since that version. */
function requestOf(draft: EditorDraft, start?: VersionDetail & EditedVersion): SkillEdit {
  const { changes, handler } = changesOf(draft, start);
  const name = start?.definition.name ?? draft.name?.trim() ?? '';
  return { name, changes, from: start?.version, handler: handler?.code ? handler : undefined };
}
