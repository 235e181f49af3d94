import { useTranslations } from 'use-intl';
import { ListFooter, Panel } from '@/components/patterns/panel';
import { useShortList } from '@/components/patterns/use-short-list';
import { ProvenBadge } from '@/components/stories/proven-badge';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { formatValue, type RoutingFix } from '@/lib/observe/reports/schema';

const INITIAL_FIXES = 5;

/** The week's routing changes, and what each one gained. */
export function Fixes({ fixes }: { fixes: RoutingFix[] }) {
  const t = useTranslations('report');
  const [shown, more] = useShortList(fixes, INITIAL_FIXES);
  if (!fixes.length) return null;
  return (
    <Panel title={t('fixes.title')} note={t('fixes.note')} flush>
      <ul className="divide-y">
        {shown.map(({ skill, version, state, proven_better, gain, note, sample, href }) => (
          <li
            key={`${skill} ${version} ${sample}`}
            className="grid break-inside-avoid gap-x-8 gap-y-1.5 px-4 py-3 @3xl:grid-cols-[24rem_1fr]"
          >
            <div className="space-y-1">
              <h3 className="ident font-semibold wrap-anywhere">
                {href ? (
                  <Link href={href} className="link">
                    {skill} {version}
                  </Link>
                ) : (
                  `${skill} ${version}`
                )}
              </h3>
              <div className="flex flex-wrap gap-1.5">
                <Badge tone={state === 'withdrawn' || state === 'rolled_back' ? 'warn' : 'neutral'}>
                  {t(`fixes.states.${state}`)}
                </Badge>
                {proven_better && <ProvenBadge />}
                {sample && <Badge tone="accent">{t('fixes.sample')}</Badge>}
              </div>
            </div>
            <div className="space-y-1">
              {gain !== null && proven_better && (
                <p className="font-medium tabular-nums">
                  {t('fixes.gain', { gain: formatValue('selection_accuracy', gain, true) })}
                </p>
              )}
              <p className="text-muted">{note}</p>
            </div>
          </li>
        ))}
      </ul>
      <ListFooter>{more}</ListFooter>
    </Panel>
  );
}
