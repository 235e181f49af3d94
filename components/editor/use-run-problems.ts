import { keepPreviousData } from '@tanstack/react-query';
import { linesOf } from '@/components/patterns/parse-text';
import { useDebounced } from '@/components/patterns/use-debounced';
import { useApi } from '@/lib/apps/console/queries';
import type { DraftCheck, RunProblem } from '@/lib/control/sources/editor/schema';
import { type EditedVersion, type EditorDraft, handlerOf, textOf } from './draft';

/** What the server finds in the draft's code and secrets. It needs no other field to be ready. */
export function useRunProblems(
  draft: EditorDraft,
  original: EditedVersion | undefined,
  /** The team of a new skill. */
  team: string,
): { syntax?: RunProblem; others: RunProblem[] } {
  const handler = handlerOf(draft, original);
  const secrets = linesOf((draft.secrets ?? textOf('secrets', original?.definition)).replace(/[,\s]/g, '\n'));
  const typed = JSON.stringify({
    handler: handler?.code ? handler : undefined,
    skill: original?.definition.name,
    team: (!original && team) || undefined,
    // Text that is not a valid name may be a secret's value, so it is left out here.
    secrets: secrets.filter((name) => /^[A-Za-z_]\w{0,255}$/.test(name)),
  });
  const settled = useDebounced(typed);
  const asked: DraftCheck = JSON.parse(settled);
  const isNeeded = Boolean(asked.handler) || asked.secrets.length > 0;
  const check = useApi('checkDraft', isNeeded ? asked : null, { placeholderData: keepPreviousData });
  const problems = (isNeeded && check.data?.items) || [];
  // A line number is valid only for the exact text that was checked.
  const isCurrent = settled === typed && !check.isPlaceholderData;
  return {
    syntax: isCurrent ? problems.find(({ kind }) => kind === 'syntax') : undefined,
    others: problems.filter(({ kind }) => kind !== 'syntax'),
  };
}
