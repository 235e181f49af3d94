import { parseAsString, useQueryStates } from 'nuqs';
import { useTranslations } from 'use-intl';
import { LoadMore } from '@/components/patterns/load-more';
import { Loaded } from '@/components/patterns/loaded';
import { Panel } from '@/components/patterns/panel';
import { Timeline, type TimelineEntry } from '@/components/patterns/timeline';
import { Badge, type Tone } from '@/components/ui/badge';
import { Select } from '@/components/ui/input';
import { Link } from '@/components/ui/link';
import { VersionDiff } from '@/components/versions/diff-view';
import { useApi, useApiPages } from '@/lib/apps/console/queries';
import type { SkillSummary, VersionSummary } from '@/lib/control/registry/schema';
import type { AuditAction, AuditEvent } from '@/lib/domain/audit';
import { routes } from '@/lib/domain/console-routes';
import type { SignalCounts } from '@/lib/domain/rollout/schema';
import type { LifecycleStage } from '@/lib/domain/skill/version';
import { Versions } from './versions';

const ACTION_TONES: Partial<Record<AuditAction, Tone>> = {
  'skill.released': 'good',
  'skill.rolled_back': 'warn',
  'skill.failing': 'bad',
  'review.approved': 'good',
  'review.rejected': 'bad',
  'rollout.started': 'accent',
  'rollout.moved': 'accent',
  'rollout.held': 'warn',
  'rollout.proven': 'good',
  'rollout.rolled_back': 'warn',
  'rollout.withdrawn': 'bad',
};

export function History({ skill }: { skill: SkillSummary }) {
  const { name } = skill;
  const t = useTranslations('history');
  const events = useApiPages('getHistory', { name });
  const versions = useApi('listVersions', { name });
  const entryOf = useHistoryEntry();
  return (
    <div className="grid items-start gap-5 @4xl:grid-cols-2">
      <Panel title={t('timeline')}>
        <Loaded query={events}>{(loaded) => <Timeline entries={loaded.map(entryOf)} />}</Loaded>
        <LoadMore query={events} />
      </Panel>
      <Loaded query={versions}>
        {({ items }) => (
          <div className="min-w-0 space-y-5">
            <Versions skill={skill} versions={items} />
            <Compare name={name} versions={items} />
          </div>
        )}
      </Loaded>
    </div>
  );
}

interface HistoryEventDetails {
  version?: string | null;
  percent?: number;
  stage?: LifecycleStage;
  reason?: string;
  review_id?: string;
  rollout_id?: string;
  self_approved?: boolean;
  emergency?: boolean;
  rebased?: boolean;
  candidate?: { calls: number; failures: number };
  stable?: { calls: number; failures: number } | null;
  cause?: SignalCounts;
}

export function useHistoryEntry(): (event: AuditEvent) => TimelineEntry {
  const t = useTranslations();
  return ({ id, at, actor, action, before, after }) => {
    const { version, percent, stage, reason, review_id, rollout_id, candidate, stable, cause, ...marks } = (after ??
      {}) as HistoryEventDetails;
    const href = rollout_id ? routes.rollout(rollout_id) : review_id && routes.review(review_id);
    const label = t(`audit.actions.${action}`);
    const facts = [
      [before?.version, version].filter(Boolean).join(' → '),
      percent !== undefined && `${percent}%`,
      stage && t(`skill.stages.${stage}`),
    ];
    const counts = candidate && {
      ...candidate,
      stableFailures: stable?.failures ?? 0,
      stableCalls: stable?.calls ?? 0,
    };
    const failures = counts ? t(stable ? 'rollout.counts' : 'alerts.texts.counts', counts) : reason;
    const why = cause ? t('rollout.cause', cause) : failures;
    const title = (
      <span className="flex flex-wrap items-center gap-x-2">
        {href ? (
          <Link href={href} className="link">
            {label}
          </Link>
        ) : (
          label
        )}
        <span className="ident font-normal">{facts.filter(Boolean).join(' · ')}</span>
        {(['self_approved', 'emergency', 'rebased'] as const).map(
          (mark) =>
            marks[mark] && (
              <Badge key={mark} tone={mark === 'rebased' ? 'neutral' : 'warn'}>
                {t(`history.${mark}`)}
              </Badge>
            ),
        )}
      </span>
    );
    return { id, at, tone: ACTION_TONES[action], title, text: [actor.name, why].filter(Boolean).join(' · ') };
  };
}

function Compare({ name, versions }: { name: string; versions: VersionSummary[] }) {
  const t = useTranslations('history');
  const [chosen, setChosen] = useQueryStates({ base: parseAsString, compared: parseAsString });
  const pair = { from: chosen.base ?? versions[1]?.version ?? '', to: chosen.compared ?? versions[0]?.version ?? '' };
  const choice = (side: 'from' | 'to') => (
    <Select
      aria-label={t(side)}
      className="w-36"
      value={pair[side]}
      onChange={({ target }) =>
        setChosen({
          base: side === 'from' ? target.value : pair.from,
          compared: side === 'to' ? target.value : pair.to,
        })
      }
    >
      {side === 'from' && <option value="">{t('nothing')}</option>}
      {versions.map(({ version, stable }) => (
        <option key={version} value={version}>
          {stable ? t('stable', { version }) : version}
        </option>
      ))}
    </Select>
  );
  return (
    <Panel
      title={t('compare')}
      actions={
        <>
          {choice('from')}→{choice('to')}
        </>
      }
    >
      <VersionDiff name={name} from={pair.from || null} to={pair.to} />
    </Panel>
  );
}
