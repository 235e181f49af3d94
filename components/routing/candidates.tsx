import { useFormatter, useTranslations } from 'use-intl';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { SkillLink } from '@/components/skills/skill-link';
import { Badge } from '@/components/ui/badge';
import { cn } from '@/components/ui/cn';
import type { Candidate, Routing, RoutingMethod } from '@/lib/domain/routing/schema';

export function DegradedNotice({ degraded }: Pick<RoutingMethod, 'degraded'>) {
  const serverText = useServerText();
  const t = useTranslations('routing');
  return (
    degraded && (
      <Notice tone="warn" title={t('degraded')}>
        {serverText(degraded)}
      </Notice>
    )
  );
}

/** Each candidate with the reasons for its score. The mark on a bar is the skill's threshold. */
export function Candidates({ routing: { candidates, decision, degraded } }: { routing: Routing }) {
  const t = useTranslations('routing');
  return (
    <div className="space-y-3">
      <DegradedNotice degraded={degraded} />
      {decision === null && <Notice tone="neutral" title={t(candidates.length ? 'noneFits' : 'noCandidates')} />}
      <ol aria-label={t('candidates')} className="space-y-3 empty:hidden">
        {candidates.map(({ name, score, threshold, explanation }) => (
          <li key={name} className="space-y-1">
            <div className="flex items-center gap-2 wrap-anywhere">
              <SkillLink name={name} />
              {name === decision && <Badge tone="accent">{t('decision')}</Badge>}
              <span className="ml-auto shrink-0 font-medium tabular-nums">{score.toFixed(2)}</span>
            </div>
            <div
              title={t('threshold', { value: threshold.toFixed(2) })}
              className="relative h-1.5 rounded-full bg-line"
            >
              <div
                className={cn('h-full rounded-full', score >= threshold ? 'bg-chart' : 'bg-edge')}
                style={{ width: `${100 * score}%` }}
              />
              <div className="absolute -top-0.5 h-2.5 w-px bg-ink" style={{ left: `${100 * threshold}%` }} />
            </div>
            <Reasons {...explanation} />
          </li>
        ))}
      </ol>
    </div>
  );
}

function Reasons({ lexical, meaning, penalty, matched }: Candidate['explanation']) {
  const t = useTranslations('routing');
  const format = useFormatter();
  const reasons = [
    t('lexical', { value: lexical.toFixed(2) }),
    meaning !== null && t('meaning', { value: meaning.toFixed(2) }),
    penalty >= 0.05 && t('penalty', { value: format.number(penalty, { style: 'percent' }) }),
    ...Object.entries(matched).map(([field, words]) =>
      t(`matched.${field as keyof typeof matched}`, { words: words.join(', ') }),
    ),
  ];
  return <p className="text-xs text-muted wrap-anywhere">{reasons.filter(Boolean).join(' · ')}</p>;
}
