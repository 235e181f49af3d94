import type { RegistryContext } from '@/lib/control/registry';
import { authorize } from '@/lib/domain/access/authorize';
import { variableOf } from '@/lib/gateway/runtimes/process';
import type { Row } from '@/lib/platform/db';
import type { Encryption } from '@/lib/platform/encryption';
import type { Settings } from '@/lib/platform/settings';
import { secretId } from '@/lib/platform/stored-secrets';
import { groupBy } from '@/lib/util/collections';
import type { Secret, SecretList } from './schema';
import { listNeeds, usesOf } from './uses';

export interface SecretsContext extends RegistryContext {
  settings: Settings;
  encryption: Encryption;
}

/** Every secret, whoever asks, and the needs that nothing meets. A need goes to its team's secret, or else the install's. */
export async function readSecrets(context: SecretsContext): Promise<Pick<SecretList, 'items' | 'missing'>> {
  const { db, settings, encryption } = context;
  const [rows, needs] = await Promise.all([db.secret.findMany({ orderBy: { id: 'asc' } }), listNeeds(context)]);
  const stored = new Set(rows.map(({ id }) => id));
  const needsById = groupBy(needs, ({ name, team }) =>
    stored.has(secretId(name, team)) || !stored.has(name) ? secretId(name, team) : name,
  );
  const secretOf = ({ id, name, team, value, updatedAt, updatedBy }: Row.Secret): Secret => ({
    id,
    name,
    team,
    updated_at: updatedAt.toISOString(),
    updated_by: updatedBy,
    readable: encryption.tryDecrypt(value) !== null,
    used_by: usesOf(needsById.get(id) ?? [], settings.skillEnv.includes(name)),
    overrides: team && stored.has(name) ? 'install' : variableOf(name) ? 'variable' : null,
  });
  const missing = [...needsById].flatMap(([id, unmet]) => {
    const { name = '', team = null } = unmet[0] ?? {};
    return stored.has(id) || variableOf(name) ? [] : { id, name, team, used_by: usesOf(unmet) };
  });
  return { items: rows.map(secretOf), missing: missing.sort((a, b) => (a.id < b.id ? -1 : 1)) };
}

export async function listSecrets(context: SecretsContext): Promise<SecretList> {
  const { actor, encryption } = context;
  const { items, missing } = await readSecrets(context);
  const isVisible = ({ team }: Pick<Secret, 'team'>): boolean => authorize(actor, 'operate', { team });
  return {
    items: items.filter(isVisible),
    next_cursor: null,
    missing: missing.filter(isVisible),
    key: { state: encryption.state, problem: encryption.problem },
  };
}
