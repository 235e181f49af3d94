'use client';

import { parseAsJson, parseAsString, useQueryStates } from 'nuqs';
import { useTranslations } from 'use-intl';
import { z } from 'zod';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Page } from '@/components/patterns/page';
import { useEstimateText } from '@/components/routing/estimate';
import { RequirePermission } from '@/components/shell/session';
import { NoSuchSkill } from '@/components/skills/no-skills';
import { useApi } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { mapValues } from '@/lib/util/collections';
import type { EditorDraft } from './draft';
import { Editor } from './editor';
import { ReviewFeedback } from './review-feedback';
import { SuggestionNotice } from './suggestion';

const parsers = {
  skill: parseAsString,
  /** The URL holds the version, so if a new one is released meanwhile the server merges against what was on screen. */
  from: parseAsString,
  /** Starts from a suggested fix. Its value is the skill that this one is confused with, or empty for any. */
  suggest: parseAsString,
  /** What users have asked of a skill that does not exist yet. */
  triggers: parseAsJson(z.array(z.string())),
};

export function EditorPage() {
  const t = useTranslations('editor');
  const [{ skill, from, suggest, triggers }] = useQueryStates(parsers);
  return (
    <Page
      title={t(skill ? 'edit' : 'create')}
      parent={skill ? { href: routes.skill(skill), label: skill } : undefined}
      isPlainTitle
      lead={t('lead')}
    >
      <RequirePermission to="propose">
        {skill && suggest !== null ? (
          <SuggestedFixEditor name={skill} against={suggest || undefined} />
        ) : skill && from ? (
          <ExistingSkillEditor name={skill} from={from} />
        ) : (
          <Editor prefilled={triggers ? { triggers: triggers.join('\n') } : undefined} />
        )}
      </RequirePermission>
    </Page>
  );
}

function SuggestedFixEditor({ name, against }: { name: string; against?: string }) {
  const t = useTranslations('learning');
  const estimateText = useEstimateText();
  // It is asked for once on each visit, because a chat model may answer differently each time.
  const query = useApi('suggestFix', { name, against }, { staleTime: 'static', gcTime: 0, retry: false });
  if (query.isPending) return <Notice tone="accent" title={t('drafting')} />;
  return (
    <Loaded query={query}>
      {(suggestion) => {
        const fields = mapValues(suggestion.changes, (value) => [value].flat().join('\n'));
        const note = `${t('note')} ${estimateText(suggestion.estimate)}`;
        const prefilled = Object.keys(fields).length ? { ...fields, note } : undefined;
        return (
          <>
            <SuggestionNotice {...suggestion} />
            <ExistingSkillEditor name={name} from={suggestion.from} prefilled={prefilled} />
          </>
        );
      }}
    </Loaded>
  );
}

function ExistingSkillEditor({ name, from, prefilled }: { name: string; from: string; prefilled?: EditorDraft }) {
  const version = useApi('getVersion', { name, version: from });
  const start = useApi('getEditStart', { name, version: from });
  const missing = <NoSuchSkill name={name} />;
  return (
    <Loaded query={version} missing={missing}>
      {(stored) => (
        <Loaded query={start} missing={missing}>
          {({ handler, review_id }) => (
            <>
              {review_id && <ReviewFeedback id={review_id} skill={name} />}
              <Editor key={`${name} ${stored.version}`} start={{ ...stored, handler }} prefilled={prefilled} />
            </>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}
