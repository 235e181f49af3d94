import { keepPreviousData, useMutation, useQueryClient } from '@tanstack/react-query';
import { useRouter } from 'next/navigation';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { TextField } from '@/components/patterns/form';
import { ErrorNotice, Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useServerText } from '@/components/patterns/server-text';
import { useDebounced } from '@/components/patterns/use-debounced';
import { ImpactView } from '@/components/routing/impact';
import { Badge } from '@/components/ui/badge';
import { Button } from '@/components/ui/button';
import { DiffView } from '@/components/versions/diff-view';
import { Findings } from '@/components/versions/findings';
import { ApiError, api } from '@/lib/client/api';
import { useApi } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import type { VersionDetail } from '@/lib/features/registry/schema';
import type { Creation, Edit } from '@/lib/features/reviews/schema';
import { changesOf, type Draft, languageOf, STARTERS } from './draft';
import { Fields } from './fields';

/** A draft outlives a reload or a look at another page. */
function useDraft(key: string): [Draft, (draft: Draft) => void] {
  const [draft, setDraft] = useState<Draft>(() => JSON.parse(sessionStorage.getItem(key) ?? '{}'));
  return [
    draft,
    (changed) => {
      setDraft(changed);
      sessionStorage.setItem(key, JSON.stringify(changed));
    },
  ];
}

/** Edits `start`, or without it makes a new skill. */
export function Editor({ start }: { start?: VersionDetail }) {
  const t = useTranslations('editor');
  const router = useRouter();
  const say = useServerText();
  const client = useQueryClient();
  const key = `draft ${start?.hash ?? 'new'}`;
  const [draft, setDraft] = useDraft(key);
  const { changes, faults } = changesOf(draft, start?.definition);
  const language = languageOf(draft);
  const request: Edit & Creation = {
    name: start?.definition.name ?? draft.name?.trim() ?? '',
    changes,
    from: start?.version,
    handler: language ? { language, code: draft.code ?? STARTERS[language] } : undefined,
  };
  const settled: typeof request = JSON.parse(useDebounced(JSON.stringify(request)));
  const propose = useMutation({
    mutationFn: () => api(start ? 'editSkill' : 'createSkill', { ...request, note: draft.note?.trim() || undefined }),
    onSuccess({ review_id }) {
      sessionStorage.removeItem(key);
      client.invalidateQueries({ predicate: ({ queryKey }) => !String(queryKey[0]).startsWith('preview') });
      router.push(routes.review(review_id));
    },
  });
  const isReady = start || (settled.name && settled.changes.description);
  // Once it is proposed, a preview would only say that it exists.
  const options = { placeholderData: keepPreviousData, enabled: !propose.isPending && !propose.isSuccess };
  const preview = useApi('preview', isReady ? { ...settled, is_new: !start } : null, options);
  const impact = useApi(
    'previewImpact',
    isReady && preview.isSuccess && !preview.isFetching ? { ...settled, is_new: !start } : null,
    options,
  ).data;

  const error = propose.error ?? preview.error;
  const refused =
    error instanceof ApiError ? error.errors.map(({ path, message }) => [path, say(message)] as const) : [];
  const diff = preview.data;
  function edit(changed: Draft) {
    propose.reset();
    setDraft({ ...draft, ...changed });
  }

  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-2">
      <Fields draft={draft} definition={start?.definition} faults={new Map([...refused, ...faults])} onChange={edit} />
      <div className="min-w-0 @4xl:sticky @4xl:top-5 @4xl:max-h-[calc(100vh-2.5rem)] @4xl:overflow-y-auto">
        <Panel title={t('proposal')} actions={diff && diff.fields.length > 0 && <Badge>v{diff.version}</Badge>}>
          <div className="space-y-3 empty:hidden">
            {diff && <Findings findings={diff.findings} />}
            {diff?.findings.length === 0 && <Notice tone="good" title={t('clean')} />}
            {diff?.conflicts.length ? (
              <Notice tone="bad" title={t('conflict', { fields: diff.conflicts.join(', ') })} />
            ) : null}
            {diff && start && <DiffView diff={diff} />}
            {impact && Boolean(diff?.fields.length) && <ImpactView impact={impact} />}
            {!isReady && <p className="text-muted">{t('begin')}</p>}
            <ErrorNotice error={error} />
          </div>
          <TextField
            label={t('note')}
            maxLength={1000}
            value={draft.note ?? ''}
            onChange={(event) => edit({ note: event.target.value })}
          />
          <div className="flex justify-end gap-2">
            {Object.keys(draft).length > 0 && (
              <Button variant="ghost" onClick={() => setDraft({})}>
                {t('discard')}
              </Button>
            )}
            <Button
              variant="primary"
              disabled={faults.size > 0 || !request.name || Object.keys(changes).length === 0}
              busy={propose.isPending || propose.isSuccess}
              onClick={() => propose.mutate()}
            >
              {t('propose')}
            </Button>
          </div>
        </Panel>
      </div>
    </div>
  );
}
