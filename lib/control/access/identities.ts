import { SYSTEM } from '@/lib/domain/access/actor';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { type Change, change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Row } from '@/lib/platform/db';
import { log } from '@/lib/platform/log';
import type { OidcSettings } from '@/lib/platform/settings';
import { newId } from '@/lib/util/ids';
import { confirmEmail, createPerson } from './accounts';
import { type ClaimedGroups, type Claims, claimedGroups, SignOnError, verifiedPerson } from './claims';
import { invitationsTo } from './links';
import type { Person } from './schema';
import { followGroups, pauseGroupRoles } from './teams/sign-on-groups';

const providerId = 'oidc';

interface ProviderAnswer {
  idToken: Claims & { iss: string; sub: string };
  fetchUserinfo(): Promise<Claims>;
}

/** The role across the install of an address that has no account yet. */
async function roleFor(
  { tx }: Change,
  { role, domains }: OidcSettings,
  email: string,
  invitations: Row.Link[],
  groups: ClaimedGroups | null,
): Promise<Person['role']> {
  const invitation = invitations.findLast(({ team }) => !team);
  if (invitation) return personRoleSchema.parse(invitation.role);
  const isAllowed = !domains.length || domains.some((domain) => email.endsWith(`@${domain}`));
  if (role && isAllowed) return role;
  const isInGroup =
    groups && 'names' in groups && (await tx.signOnGroup.count({ where: { name: { in: groups.names } } }));
  if (invitations.length || (isInGroup && isAllowed)) return 'member';
  const why = role || isInGroup ? 'its domain is not in SKILLOPS_OIDC_DOMAINS' : 'SKILLOPS_OIDC_ROLE is not set';
  const aboutGroups =
    !groups || isInGroup ? '' : ` ${'problem' in groups ? groups.problem : 'It is in no mapped group.'}`;
  throw new SignOnError('signup_disabled', `${email} has no account and no invitation, and ${why}.${aboutGroups}`);
}

/**
 * Finds or creates the person for an identity at the provider. The first sign-on matches by verified email address and
 * links the identity to that account. Later sign-ons use the link, even if the address changes.
 */
async function findOrCreatePerson(
  context: Omit<ActorContext, 'actor'>,
  settings: OidcSettings,
  { idToken, fetchUserinfo }: ProviderAnswer,
  groups: ClaimedGroups | null,
): Promise<Row.User> {
  const { db } = context;
  // A subject is unique only within its issuer. Version 0.1.0 stored the subject alone, and tokens that nothing reads.
  const identity = { providerId, accountId: `${idToken.iss} ${idToken.sub}` };
  await db.account.updateMany({
    where: { providerId, accountId: idToken.sub },
    data: { ...identity, idToken: null, accessToken: null, refreshToken: null },
  });
  const linked = await db.user.findFirst({ where: { accounts: { some: identity } } });
  if (linked) return linked;

  const { name, email } = await verifiedPerson(idToken, fetchUserinfo);
  const id = newId('usr');
  // This only names a newcomer in the audit log. Their role is decided under the lock.
  const actor = { type: 'person', id, name, role: 'viewer', personId: id } as const;
  return change({ ...context, actor }, async (work) => {
    const { tx, at } = work;
    let user = await tx.user.findUnique({ where: { email } });
    if (user?.unconfirmedEmail) await confirmEmail(work, user);
    if (!user) {
      const invitations = await invitationsTo(tx, email, at);
      const role = await roleFor(work, settings, email, invitations, groups);
      user = await createPerson(work, { id, name, email, role }, invitations, { sso: true });
    }
    if (!(await tx.account.count({ where: identity })))
      await tx.account.create({ data: { ...identity, id: newId('acc'), userId: user.id, createdAt: at } });
    return user;
  });
}

/** The person who has signed on, with their roles in teams brought up to date. */
export async function signOnPerson(
  context: Omit<ActorContext, 'actor'>,
  settings: OidcSettings,
  answer: ProviderAnswer,
): Promise<Row.User> {
  const usesGroups = (await context.db.signOnGroup.count()) > 0;
  const groups = usesGroups ? await claimedGroups(settings.groupsClaim, answer.idToken, answer.fetchUserinfo) : null;
  const user = await findOrCreatePerson(context, settings, answer, groups);
  if (!groups) return user;
  if ('problem' in groups) log.warn(`${user.email} signed on, and has no roles from groups. ${groups.problem}`);
  await change({ ...context, actor: SYSTEM }, (work) =>
    'names' in groups ? followGroups(work, user, groups.names) : pauseGroupRoles(work, user, groups.problem),
  );
  return user;
}
