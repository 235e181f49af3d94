import type { Actor } from '@/lib/domain/access/actor';
import { authorize, requirePermission } from '@/lib/domain/access/authorize';
import { mayBeStored } from '@/lib/gateway/runtimes/process';
import { change } from '@/lib/platform/change';
import { followInstallKey } from '@/lib/platform/secret-key';
import { secretId } from '@/lib/platform/stored-secrets';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import { fieldRefusal } from '@/lib/util/reasons';
import { readSecrets, type SecretsContext } from './queries';
import { type ChangedSecret, type NewSecret, type Secret, type SecretRef, usersOf } from './schema';

const AFTER_REMOVAL = {
  unset: 'secret.now_unset',
  install: 'secret.now_install',
  variable: 'secret.now_variable',
} as const;

/** Stores a secret, or replaces its value. */
export async function setSecret(
  context: SecretsContext,
  { name, team = null, value }: NewSecret,
): Promise<ChangedSecret> {
  const { actor, settings, encryption } = context;
  requirePermission(actor, 'administer', { team });
  if (!mayBeStored(name)) throw fieldRefusal('name', msg('secret.reserved', { name }));
  const id = secretId(name, team);
  await change(context, async ({ tx, at, record }) => {
    await requireTeam(tx, team);
    // Under the lock, so that the key cannot be changed before this commits.
    await followInstallKey(tx, settings, encryption);
    if (encryption.problem) throw new Refusal('conflict', encryption.problem);
    const replaced = (await tx.secret.count({ where: { id } })) > 0;
    const columns = { value: encryption.encrypt(value), updatedAt: at, updatedBy: actor.name };
    await tx.secret.upsert({ where: { id }, create: { id, name, team, ...columns }, update: columns });
    record(replaced ? 'secret.replaced' : 'secret.set', name, { after: { team } });
  });
  const secret = (await readSecrets(context)).items.find((one) => one.id === id);
  if (!secret) throw new Refusal('not_found', msg('secret.not_found', { name }));
  return /^\s|[ \t]$/.test(value) ? { ...secret, warnings: [msg('secret.has_spaces')] } : secret;
}

/** A request with no `team` means the install's secret. If the install has none of that name, it means the only team's. */
function meantBy({ name, team }: SecretRef, secrets: Secret[], actor: Actor): Secret {
  const named = secrets.filter((secret) => secret.name === name);
  const exact = named.find((secret) => secret.team === (team ?? null));
  if (team !== undefined || exact) requirePermission(actor, 'administer', { team });
  if (exact) return exact;
  if (team !== undefined || !named.length) throw new Refusal('not_found', msg('secret.not_found', { name }));
  const own = named.filter((secret) => authorize(actor, 'administer', secret));
  if (own.length > 1)
    throw new Refusal('conflict', msg('secret.name_team', { name, teams: own.flatMap(({ team }) => team ?? []) }));
  if (!own[0]) throw new Refusal('forbidden', msg('secret.of_other_team', { name }));
  return own[0];
}

/** It needs no key. The answer is the secret as it was, with a warning if something used it. */
export async function removeSecret(context: SecretsContext, ref: SecretRef): Promise<ChangedSecret> {
  const secret = meantBy(ref, (await readSecrets(context)).items, context.actor);
  const { id, name, team, used_by, overrides } = secret;
  const users = usersOf(used_by);
  await change(context, async ({ tx, record }) => {
    if (!(await tx.secret.deleteMany({ where: { id } })).count)
      throw new Refusal('not_found', msg('secret.not_found', { name }));
    record('secret.removed', name, { before: { team, used_by: users } });
  });
  const affected = used_by.every_skill ? [msg('secret.every_skill')] : users;
  const warning = msg(AFTER_REMOVAL[overrides ?? 'unset'], { name, users: affected });
  return affected.length ? { ...secret, warnings: [warning] } : secret;
}
