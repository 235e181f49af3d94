import { Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import { useFormatter, useTranslations } from 'use-intl';
import { EmptyState } from '@/components/patterns/empty-state';
import { ButtonLink } from '@/components/ui/button';
import { isInstallWide, type OperationId, operations } from '@/lib/api/contract';
import { useApi, useSkills } from '@/lib/apps/console/queries';
import { authorize, rolesToAskFor } from '@/lib/domain/access/authorize';
import type { Permission } from '@/lib/domain/access/roles';
import { INSTALL, type Owned } from '@/lib/domain/access/team';
import { routes } from '@/lib/domain/console-routes';

export function useMe() {
  return useApi('getMe', {}, { staleTime: 60_000 });
}

/** The operation that a control or page calls, or a permission where it calls several. */
export type AccessRequirement = OperationId | Permission;

function permissionFor(need: AccessRequirement): Permission {
  const permission = need in operations ? operations[need as OperationId].permission : (need as Permission);
  return permission === 'public' ? 'list' : permission;
}

/**
 * Says whether to offer a control. The server still checks every request.
 * `target` is what the control acts on: a skill's name, anything that has a team, or null for no skill.
 * With no `target`, a role in any team is enough, unless the operation is for the whole install.
 */
export function useCan(): (need: AccessRequirement, target?: Owned | string | null) => boolean {
  const me = useMe().data;
  const skills = useSkills(Boolean(me?.teams.length)).data;
  return (need, target) => {
    const forInstall = need in operations && isInstallWide(operations[need as OperationId]);
    const owned = typeof target === 'string' ? (skills?.find(({ name }) => name === target) ?? INSTALL) : target;
    return me !== undefined && authorize(me, permissionFor(need), forInstall ? INSTALL : owned);
  };
}

/** Renders its children if the person has the permission, and otherwise says which roles have it. */
export function RequirePermission({ to, children }: { to: AccessRequirement; children: ReactNode }) {
  const t = useTranslations();
  const format = useFormatter();
  if (useCan()(to)) return children;

  const names = rolesToAskFor(permissionFor(to))
    .filter((role) => role !== 'agent')
    .map((role) => t(`roles.${role}.name`));
  const roles = format.list(names, { type: 'disjunction' });
  return (
    <div className="card">
      <EmptyState
        icon={Lock}
        tone="neutral"
        title={t('shell.notPermitted')}
        text={t('shell.notPermittedText', { roles })}
      >
        <ButtonLink href={routes.home}>{t('shell.backHome')}</ButtonLink>
      </EmptyState>
    </div>
  );
}
