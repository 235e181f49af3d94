import type { RegistryContext } from '@/lib/control/registry';
import { requirePermission, teamsWhere } from '@/lib/domain/access/authorize';
import { isLimited, scopeWarnings } from '@/lib/domain/access/key-scope';
import { isProgramRole, keyRoleSchema, type Role, roleSchema } from '@/lib/domain/access/roles';
import { lastCallOfKey } from '@/lib/observe/traces';
import { aheadOfChanges, type Change, type ChangeOptions } from '@/lib/platform/change';
import type { Row } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { newId, newSecret } from '@/lib/util/ids';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, HOUR_MS } from '@/lib/util/time';
import { adminChange } from '../admin-change';
import { lifetimeOf, needsReplacing } from './key-expiry';
import { type Keyring, storedHashOf } from './keyring';
import type { ApiKey, ApiKeyDetail, CreatedKey, KeyReplacement, NewApiKey } from './schema';

type KeysContext = RegistryContext & { keyring: Keyring };
type KeyTerms = Pick<
  Row.ApiKey,
  'name' | 'role' | 'team' | 'tags' | 'groups' | 'skills' | 'ratePerMinute' | 'expiresAt' | 'replaces'
>;

function statusOf({ revokedAt, expiresAt, replacedBy }: Row.ApiKey, now: Date): ApiKey['status'] {
  if (revokedAt) return 'revoked';
  if (expiresAt && expiresAt <= now) return 'expired';
  return replacedBy ? 'replaced' : 'active';
}

/** Makes the function that shows a key. The catalogue is read once, however many keys it shows. */
function keyView({ catalogue, now }: RegistryContext): (row: Row.ApiKey) => ApiKey {
  const released = [...catalogue.skills.values()]
    .filter(({ stable, rollout, stage }) => (stable ?? rollout) && stage !== 'archived')
    .map(({ name, team, shown: { definition } }) => ({ name, team, tags: definition.tags, group: definition.group }));
  return (row) => {
    const status = statusOf(row, now());
    const warnings = status === 'active' ? scopeWarnings(row, released) : [];
    return {
      id: row.id,
      name: row.name,
      role: keyRoleSchema.parse(row.role),
      team: row.team,
      tags: row.tags,
      groups: row.groups,
      skills: row.skills,
      rate_per_minute: row.ratePerMinute,
      prefix: row.prefix,
      created_by: row.createdByName,
      created_at: row.createdAt.toISOString(),
      last_used_at: row.lastUsedAt?.toISOString() ?? null,
      expires_at: row.expiresAt?.toISOString() ?? null,
      revoked_at: row.revokedAt?.toISOString() ?? null,
      status,
      replaced_by: row.replacedBy,
      needs_replacing: needsReplacing(row, now()),
      warnings: warnings.length ? warnings : undefined,
    };
  };
}

/** What the audit log keeps of a key. Limits that it does not have are left out. */
function auditedKey({ role, prefix, team, tags, groups, skills, ratePerMinute, expiresAt }: Row.ApiKey): JsonObject {
  const limits = { team, tags, groups, skills, rate_per_minute: ratePerMinute, expires_at: expiresAt?.toISOString() };
  const given = Object.entries(limits).filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return { role, prefix, ...Object.fromEntries(given) };
}

async function findKey({ actor, db }: RegistryContext, id: string): Promise<Row.ApiKey> {
  const key = await db.apiKey.findUnique({ where: { id } });
  if (!key) throw new Refusal('not_found', msg('access.no_such_key'));
  requirePermission(actor, 'administer', key);
  return key;
}

/** Changes one key, as an admin of its team. `work` gets the key as it is under the lock. */
async function changeKey<Result>(
  context: RegistryContext,
  id: string,
  work: (change: Change, key: Row.ApiKey) => Promise<Result>,
  options?: ChangeOptions,
): Promise<Result> {
  const onKey = async (change: Change) => work(change, await change.tx.apiKey.findUniqueOrThrow({ where: { id } }));
  return adminChange(context, onKey, await findKey(context, id), options);
}

export async function listKeys(context: KeysContext, query: { needs_replacing?: boolean }): Promise<Page<ApiKey>> {
  const { db, actor, keyring, now } = context;
  await keyring.saveUse();
  const teams = teamsWhere(actor, 'administer');
  const rows = await db.apiKey.findMany({
    where: { ...(teams && { team: { in: teams } }), ...(query.needs_replacing && { expiresAt: { not: null } }) },
    orderBy: { createdAt: 'desc' },
  });
  return singlePage(rows.filter((row) => !query.needs_replacing || needsReplacing(row, now())).map(keyView(context)));
}

export async function getKey(context: KeysContext, { id }: { id: string }): Promise<ApiKeyDetail> {
  await context.keyring.saveUse();
  const row = await findKey(context, id);
  return { ...keyView(context)(row), last_call: await lastCallOfKey(context, row) };
}

/** A key cannot make one that outlives it or has a higher rate. Its team has been checked as a permission. */
async function requireWithinMaker({ tx, actor }: Change, { expiresAt, ratePerMinute }: KeyTerms): Promise<void> {
  const maker = actor.type === 'key' ? await tx.apiKey.findUnique({ where: { id: actor.id } }) : null;
  if (maker?.expiresAt && (!expiresAt || expiresAt > maker.expiresAt))
    throw new Refusal('forbidden', msg('access.key_outlives_maker', { time: maker.expiresAt.toISOString() }));
  if (maker?.ratePerMinute && (!ratePerMinute || ratePerMinute > maker.ratePerMinute))
    throw new Refusal('forbidden', msg('access.key_faster_than_maker', { limit: maker.ratePerMinute }));
}

async function insertKey(work: Change, terms: KeyTerms): Promise<{ row: Row.ApiKey; key: string }> {
  const { tx, at, actor } = work;
  if (terms.expiresAt && terms.expiresAt <= at) {
    const message = msg('access.expiry_in_past');
    throw new Refusal('invalid_request', message, [{ path: 'expires_at', message }]);
  }
  await requireTeam(tx, terms.team);
  await requireWithinMaker(work, terms);
  const key = `sko_${newSecret()}`;
  const identity = { id: newId('key'), prefix: key.slice(0, 10), hash: storedHashOf(key, terms) };
  const maker = { createdBy: actor.personId, createdByName: actor.name, createdAt: at };
  return { row: await tx.apiKey.create({ data: { ...terms, ...identity, ...maker } }), key };
}

export function createKey(context: RegistryContext, input: NewApiKey): Promise<CreatedKey> {
  const { team = null, expires_at, rate_per_minute: ratePerMinute = null, ...fields } = input;
  requirePermission(context.actor, 'administer', { team });
  if (!isProgramRole(fields.role) && isLimited(fields))
    throw new Refusal('invalid_request', msg('access.scope_needs_agent_role'));
  const expiresAt = expires_at ? new Date(expires_at) : null;
  async function create(work: Change): Promise<CreatedKey> {
    const { row, key } = await insertKey(work, { ...fields, team, expiresAt, ratePerMinute, replaces: [] });
    work.record('key.created', row.name, { after: auditedKey(row) });
    return { ...keyView(context)(row), key };
  }
  return adminChange(context, create, { team });
}

/** Makes a key with the same rights, which takes over what the old key owns. The old key expires after the overlap. */
export function replaceKey(
  context: RegistryContext,
  { id, overlap_hours, expires_at }: KeyReplacement,
): Promise<CreatedKey> {
  return changeKey(context, id, async (work, old) => {
    const { tx, at, record } = work;
    const { name, role, team, tags, groups, skills, ratePerMinute } = old;
    if (old.revokedAt) throw new Refusal('conflict', msg('access.replace_revoked_key', { name }));
    if (old.replacedBy) throw new Refusal('conflict', msg('access.key_already_replaced', { name }));
    const lifetime = lifetimeOf(old);
    const asked = expires_at === undefined ? lifetime && addMs(at, lifetime) : expires_at;
    const rights = { name, role, team, tags, groups, skills, ratePerMinute };
    const { row, key } = await insertKey(work, {
      ...rights,
      expiresAt: asked ? new Date(asked) : null,
      replaces: [...old.replaces, id],
    });
    const overlapEnd = addMs(at, overlap_hours * HOUR_MS);
    const expiresAt = old.expiresAt && old.expiresAt < overlapEnd ? old.expiresAt : overlapEnd;
    const replaced = await tx.apiKey.update({ where: { id }, data: { replacedBy: row.id, expiresAt } });
    record('key.replaced', name, { before: auditedKey(replaced), after: auditedKey(row) });
    return { ...keyView(context)(row), key };
  });
}

async function revoke({ tx, at, record }: Change, key: Row.ApiKey): Promise<Row.ApiKey> {
  const { id, name, replacedBy } = key;
  record('key.revoked', name, { before: auditedKey(key) });
  // The key that this one replaced is still in its overlap, and now needs another replacement.
  if (!replacedBy)
    await tx.apiKey.updateMany({
      where: { replacedBy: id, expiresAt: { gt: at } },
      data: { replacedBy: null, alertedAt: null },
    });
  return tx.apiKey.update({ where: { id }, data: { revokedAt: at } });
}

export function revokeKey(context: RegistryContext, { id }: { id: string }): Promise<ApiKey> {
  const onKey = async (work: Change, key: Row.ApiKey) =>
    keyView(context)(key.revokedAt ? key : await revoke(work, key));
  return aheadOfChanges(context, () => changeKey(context, id, onKey, { isStop: true }));
}

/** An expired key could still be replaced, so it must not outlast its team. */
export async function revokeExpiredKeys(work: Change, team: string): Promise<void> {
  const where = { team, revokedAt: null, expiresAt: { lte: work.at } };
  for (const key of await work.tx.apiKey.findMany({ where })) await revoke(work, key);
}

export const rolesAbove = (role: Role): Role[] => roleSchema.options.slice(roleSchema.options.indexOf(role) + 1);

/**
 * Revokes the keys that a person created with a higher role than `role`, which is their new role in `team`, or else across
 * the install. A key stays if the person's other role still covers it. Programs' keys always stay. For a person who is
 * removed from the install, give the role `agent` and no team.
 */
export async function revokeKeysAbove(work: Change, personId: string, role: Role, team?: string): Promise<void> {
  const { tx } = work;
  const isRemoved = role === 'agent' && !team;
  const person = isRemoved
    ? null
    : await tx.user.findUnique({ where: { id: personId }, include: { memberships: true } });
  const where = { createdBy: personId, revokedAt: null, role: { in: rolesAbove(role) }, team };
  for (const key of await tx.apiKey.findMany({ where })) {
    const other = team ? person?.role : person?.memberships.find(({ teamName }) => teamName === key.team)?.role;
    const isCovered = !rolesAbove(roleSchema.catch('agent').parse(other)).some((higher) => higher === key.role);
    if (!isCovered) await revoke(work, key);
  }
}
