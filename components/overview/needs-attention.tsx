import { type ReactNode, useState } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { useApi } from '@/lib/apps/console/queries';
import { useAttentionRows } from './attention-rows';

const ROWS_SHOWN = 3;

/** Everything that waits for a person, in the server's order of urgency. */
export function NeedsAttention({ team }: { team?: string }) {
  const t = useTranslations('overview');
  const format = useFormatter();
  const query = useApi(
    'getAttention',
    { team },
    { refetchInterval: ({ state }) => (state.data?.counting ? 1000 : 10_000) },
  );
  const teams = query.data?.teams;
  const rowsOf = useAttentionRows(teams?.length === 1 ? teams[0] : undefined);
  const note = teams?.length && !team ? t('ownTeams', { teams: format.list(teams) }) : undefined;
  return (
    <Loaded query={query} skeleton={null}>
      {({ groups, counting }) =>
        groups.length > 0 ? (
          <Panel title={t('needs')} note={note} flush>
            <ul className="divide-y">
              {groups.map((group) => (
                <Group
                  key={group.kind}
                  rows={rowsOf(group)}
                  unlisted={'items' in group ? group.count - group.items.length : 0}
                />
              ))}
            </ul>
          </Panel>
        ) : (
          !counting && (
            <Notice tone="good" title={t('allClear')}>
              {note}
            </Notice>
          )
        )
      }
    </Loaded>
  );
}

/** It shows only its first rows at first, so that one kind cannot push the others out of sight. */
function Group({ rows, unlisted }: { rows: ReactNode[]; unlisted: number }) {
  const t = useTranslations();
  const [isOpen, setOpen] = useState(false);
  const hidden = rows.length - ROWS_SHOWN;
  return (
    // A notice loses its box here, so that it looks like the rows around it.
    <li className="py-0.5 *:data-notice:rounded-none *:data-notice:bg-transparent *:data-notice:px-4 *:data-notice:py-2">
      {isOpen ? rows : rows.slice(0, ROWS_SHOWN)}
      {isOpen && unlisted > 0 && (
        <p className="py-2 pr-4 pl-10.5 text-muted">{t('overview.unlisted', { count: unlisted })}</p>
      )}
      {hidden > 0 && (
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} className="link mb-2 ml-10.5">
          {isOpen ? t('common.showFewer') : t('common.showMore', { count: hidden + unlisted })}
        </button>
      )}
    </li>
  );
}
