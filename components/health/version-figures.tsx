import { useFormatter, useTranslations } from 'use-intl';
import { useNames } from '@/components/patterns/use-names';
import { Badge } from '@/components/ui/badge';
import { Link } from '@/components/ui/link';
import { useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { formatRate, NONE, successRate } from '@/lib/domain/metrics/counting';
import type { CallFilter } from '@/lib/domain/traces/schema';
import type { Dashboard } from '@/lib/observe/health/schema';
import { CallsLink } from './calls-link';
import { causesOf, filterOfCause } from './series';

interface VersionFiguresProps {
  name: string;
  range: Pick<Dashboard, 'from' | 'to'>;
  versions: Dashboard['versions'];
}

/** Each version's failures by cause, and whether that version still serves. The newest comes first. */
export function VersionFigures({ name, range, versions }: VersionFiguresProps) {
  const t = useTranslations('health');
  const codeName = useNames('codes');
  const format = useFormatter();
  const skill = useSkills().data?.find((one) => one.name === name);
  const stateOf = (version: string) =>
    version === skill?.rollout?.version ? 'candidate' : version === skill?.version ? 'stable' : 'notServing';
  return (
    <ul aria-label={t('byVersion')} className="divide-y">
      {versions.toReversed().map((figures) => {
        const { version, calls, failures } = figures;
        const href = (filter?: CallFilter) =>
          routes.callsInRange(range, { skill: name, version: version || NONE, ...filter });
        return (
          <li key={version} className="flex flex-wrap items-center gap-x-3 gap-y-1.5 px-4 py-2.5 tabular-nums">
            <span className="ident font-medium wrap-anywhere">{version || t('noVersion')}</span>
            {skill && version && (
              <Badge tone={stateOf(version) === 'notServing' ? 'neutral' : 'accent'}>
                {t(`versionStates.${stateOf(version)}`)}
              </Badge>
            )}
            <span>
              {t.rich('versionCounts', {
                calls,
                failures,
                rate: formatRate(successRate(figures)),
                all: (text) => <CallsLink href={href()}>{text}</CallsLink>,
                failed: (text) => <CallsLink href={href({ outcome: 'failed' })}>{text}</CallsLink>,
              })}
            </span>
            {causesOf(figures).map(([cause, count]) => (
              <Link key={cause} href={href(filterOfCause(cause))} className="max-w-full rounded-md">
                <Badge tone={cause === NONE ? 'warn' : 'bad'}>
                  {cause === NONE ? t('fallback') : codeName(cause)} · {format.number(count)}
                </Badge>
              </Link>
            ))}
          </li>
        );
      })}
    </ul>
  );
}
