import type { RegistryContext } from '@/lib/control/registry';
import { scopeWarnings } from '@/lib/domain/access/key-scope';
import { keyRoleSchema, type Role, roleSchema } from '@/lib/domain/access/roles';
import type { Catalogue } from '@/lib/gateway';
import { lastCallOfKey } from '@/lib/observe/traces';
import type { Change } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { hashSecret, newId, newSecret } from '@/lib/util/ids';
import { type Message, msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { adminChange } from './admin-change';
import type { Keyring } from './keyring';
import type { ApiKey, ApiKeyDetail, NewApiKey } from './schema';

function warningsFor(row: Row.ApiKey, { skills }: Catalogue): Message[] | undefined {
  if (row.revokedAt) return undefined;
  const released = [...skills.values()]
    .filter(({ stable, rollout, stage }) => (stable ?? rollout) && stage !== 'archived')
    .map(({ shown }) => shown.definition);
  const warnings = scopeWarnings(row, released);
  return warnings.length ? warnings : undefined;
}

function keyOf(row: Row.ApiKey, catalogue: Catalogue): ApiKey {
  return {
    id: row.id,
    name: row.name,
    role: keyRoleSchema.parse(row.role),
    team: row.team,
    tags: row.tags,
    groups: row.groups,
    prefix: row.prefix,
    created_by: row.createdByName,
    created_at: row.createdAt.toISOString(),
    last_used_at: row.lastUsedAt?.toISOString() ?? null,
    revoked_at: row.revokedAt?.toISOString() ?? null,
    warnings: warningsFor(row, catalogue),
  };
}

export async function listKeys({
  db,
  catalogue,
  keyring,
}: RegistryContext & { keyring: Keyring }): Promise<Page<ApiKey>> {
  await keyring.saveUse();
  const rows = await db.apiKey.findMany({ orderBy: { createdAt: 'desc' } });
  return singlePage(rows.map((row) => keyOf(row, catalogue)));
}

export async function getKey({ db, catalogue }: RegistryContext, { id }: { id: string }): Promise<ApiKeyDetail> {
  const row = await db.apiKey.findUnique({ where: { id } });
  if (!row) throw new Refusal('not_found', msg('access.no_such_key'));
  return { ...keyOf(row, catalogue), last_call: await lastCallOfKey(db, row) };
}

export function createKey(context: RegistryContext, input: NewApiKey): Promise<ApiKey & { key: string }> {
  const { name, role, tags, groups } = input;
  if (role !== 'agent' && tags.length + groups.length)
    throw new Refusal('invalid_request', msg('access.scope_needs_agent_role'));
  const key = `sko_${newSecret()}`;
  const prefix = key.slice(0, 10);
  const { personId: createdBy, name: createdByName } = context.actor;
  return adminChange(context, async ({ tx, at, record }) => {
    await requireTeam(tx, input.team);
    const data = { ...input, id: newId('key'), prefix, hash: hashSecret(key), createdBy, createdByName, createdAt: at };
    record('key.created', name, {
      after: { role, prefix, ...(tags.length && { tags }), ...(groups.length && { groups }) },
    });
    return { ...keyOf(await tx.apiKey.create({ data }), context.catalogue), key };
  });
}

async function revoke({ tx, at, record }: Change, { id, name, role, prefix }: Row.ApiKey): Promise<Row.ApiKey> {
  record('key.revoked', name, { before: { role, prefix } });
  return tx.apiKey.update({ where: { id }, data: { revokedAt: at } });
}

export function revokeKey(context: RegistryContext, { id }: { id: string }): Promise<ApiKey> {
  return adminChange(context, async (work) => {
    const key = await work.tx.apiKey.findUnique({ where: { id } });
    if (!key) throw new Refusal('not_found', msg('access.no_such_key'));
    return keyOf(key.revokedAt ? key : await revoke(work, key), context.catalogue);
  });
}

export const rolesAbove = (role: Role): Role[] => roleSchema.options.slice(roleSchema.options.indexOf(role) + 1);

/** Revokes the keys that a person created with a higher role than `role`. Agents' keys keep working. */
export async function revokeKeysAbove(work: Change, personId: string, role: Role): Promise<void> {
  const where = { createdBy: personId, revokedAt: null, role: { in: rolesAbove(role) } };
  for (const key of await work.tx.apiKey.findMany({ where })) await revoke(work, key);
}
