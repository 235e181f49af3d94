import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import type { Rollout } from '@/lib/control/changes/rollouts/schema';
import type { Arm } from '@/lib/domain/rollout/tally';

interface ArmsTableProps {
  label: string;
  rollout: Rollout;
  rows: [label: string, figure: (arm: Arm) => ReactNode][];
}

/** Figures with a column for each arm. A new skill has no stable arm. */
export function ArmsTable({ label, rollout: { control, version }, rows }: ArmsTableProps) {
  const t = useTranslations('rollout');
  const arms: Arm[] = control ? ['stable', 'candidate'] : ['candidate'];
  return (
    <table aria-label={label} className="w-full table-fixed text-right tabular-nums">
      <thead>
        <tr className="h-11">
          <td className="w-[38%]" />
          {arms.map((arm) => (
            <th key={arm} scope="col" className="pr-4 font-semibold">
              {t(arm)}{' '}
              <span className="ident font-normal text-muted wrap-anywhere">{arm === 'stable' ? control : version}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, figure]) => (
          <tr key={name} className="h-9 border-t">
            <th scope="row" className="pl-4 text-left font-normal text-muted">
              {name}
            </th>
            {arms.map((arm) => (
              <td key={arm} className="pr-4 font-medium">
                {figure(arm)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
