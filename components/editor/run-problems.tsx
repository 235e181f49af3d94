import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Notice } from '@/components/patterns/notice';
import type { RunProblem } from '@/lib/control/sources/editor/schema';
import { groupBy } from '@/lib/util/collections';

const MAX_SHOWN = 20;
const MAX_REPEATED = 3;

/** What would make a draft, or the versions in a review, fail on this server. */
export function RunProblems({ problems }: { problems: (RunProblem & { skill?: string })[] }) {
  const t = useTranslations('runProblems');
  if (problems.length === 0) return null;
  // All the skills of an import may lack the same secret.
  const groups = [...groupBy(problems, (one) => `${one.kind} ${one.name} ${one.line} ${one.detail}`).values()];
  const lines = groups.flatMap((same) =>
    same.length > MAX_REPEATED && same[0]?.kind.startsWith('secret')
      ? same.slice(0, 1).map((one) => ({ ...one, skill: undefined }))
      : same,
  );
  const texts = lines.slice(0, MAX_SHOWN).map(({ kind, skill, name, line, detail }) => {
    const problem = t(kind, { name, line: line ?? 1, detail });
    return skill ? t('inSkill', { skill, problem }) : problem;
  });
  const isKnown = problems.some(({ kind }) => kind !== 'secret_unconfirmed');
  return (
    <Notice tone={isKnown ? 'bad' : 'warn'} title={t(isKnown ? 'title' : 'toConfirm')}>
      {bullets(texts)}
      {lines.length > MAX_SHOWN && <p>{t('more', { count: lines.length - MAX_SHOWN })}</p>}
    </Notice>
  );
}
