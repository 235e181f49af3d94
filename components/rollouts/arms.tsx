import { useFormatter, useTranslations } from 'use-intl';
import { formatDuration, formatSuccess } from '@/components/patterns/format';
import { Panel } from '@/components/patterns/panel';
import { ButtonLink } from '@/components/ui/button';
import { routes } from '@/lib/client/routes';
import type { Rollout } from '@/lib/features/rollouts/schema';

type Arm = Rollout['stable'];

export function Arms({ rollout }: { rollout: Rollout }) {
  const t = useTranslations('rollout');
  const format = useFormatter();
  const { skill, control, version, stable, candidate, expected_share } = rollout;
  const arms = [
    ...(control ? [{ label: t('stable'), version: control, arm: stable }] : []),
    { label: t('candidate'), version, arm: candidate },
  ];
  const share = (part: number) => format.number(part, { style: 'percent', maximumFractionDigits: 1 });
  const withShare = (count: 'calls' | 'subjects') => (arm: Arm) => (
    <>
      {control && arm[count] > 0 && (
        <span className="mr-2 text-xs font-normal text-muted">
          {share(arm[count] / (stable[count] + candidate[count]))}
        </span>
      )}
      {format.number(arm[count])}
    </>
  );
  const duration = (ms: number | null) => (ms === null ? '–' : formatDuration(ms));
  const measures = [
    ['calls', withShare('calls')],
    ['subjects', withShare('subjects')],
    ['success', ({ calls, failures }: Arm) => (calls ? formatSuccess(calls, Math.min(calls, failures)) : '–')],
    ['failures', (arm: Arm) => format.number(arm.failures)],
    ['invalid', (arm: Arm) => format.number(arm.invalid)],
    ['wrong_skill', (arm: Arm) => format.number(arm.wrong_skill)],
    ['completed', (arm: Arm) => format.number(arm.completed)],
    ['p50', (arm: Arm) => duration(arm.p50_ms)],
    ['p95', (arm: Arm) => duration(arm.p95_ms)],
  ] as const;
  const failed = (
    <ButtonLink size="small" href={routes.traces({ skill, outcome: 'error', range: '7d' })}>
      {t('failedCalls')}
    </ButtonLink>
  );

  return (
    <Panel title={t('arms')} actions={failed} flush>
      <table aria-label={t('arms')} className="w-full table-fixed text-right tabular-nums">
        <thead>
          <tr className="h-11">
            <td className="w-[38%]" />
            {arms.map(({ label, version }) => (
              <th key={label} scope="col" className="pr-4 font-semibold">
                {label} <span className="ident font-normal text-muted wrap-anywhere">{version}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {measures.map(([measure, show]) => (
            <tr key={measure} className="h-9 border-t">
              <th scope="row" className="pl-4 text-left font-normal text-muted">
                {t(`measures.${measure}`)}
              </th>
              {arms.map(({ label, arm }) => (
                <td key={label} className="pr-4 font-medium">
                  {show(arm)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {expected_share !== null && (
        <p className="border-t bg-canvas px-4 py-2.5 text-xs text-muted">
          {t('drawn', {
            drawn: share(candidate.calls / (stable.calls + candidate.calls)),
            expected: share(expected_share),
          })}
        </p>
      )}
    </Panel>
  );
}
