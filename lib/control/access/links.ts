import { authorize, teamsWhere } from '@/lib/domain/access/authorize';
import { personRoleSchema } from '@/lib/domain/access/roles';
import { INSTALL } from '@/lib/domain/access/team';
import type { Change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import type { Prisma, Row, Transaction } from '@/lib/platform/db';
import { requireTeam } from '@/lib/platform/teams';
import { Refusal } from '@/lib/util/errors';
import { hashSecret, newId, newSecret } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { type Page, singlePage } from '@/lib/util/pagination';
import { addMs, DAY_MS } from '@/lib/util/time';
import { adminChange } from './admin-change';
import type { Invitation, IssuedLink, LinkPreview, NewInvitation } from './schema';

const VALID_DAYS: Record<LinkPreview['purpose'], number> = { setup: 1, reset: 1, invitation: 7 };

/** `origin` is where links point. */
export type LinkContext = ActorContext & { origin: string };

interface LinkRequest {
  purpose: LinkPreview['purpose'];
  role: string;
  email?: string;
  userId?: string;
  team?: string;
  teamRole?: string;
}

/** What a link gives: a role in a team, or else across the install. */
const grantOf = ({ role, team, teamRole }: Row.Link) => ({
  role: personRoleSchema.parse(teamRole ?? role),
  team: team ?? undefined,
});

const auditFieldsOf = ({ purpose, role, team, teamRole }: Row.Link) => ({
  purpose,
  role: teamRole ?? role,
  ...(team && { team }),
});

export async function refuseTakenEmail(tx: Transaction, email: string): Promise<void> {
  if (await tx.user.findUnique({ where: { email } }))
    throw new Refusal('email_taken', msg('access.email_taken', { email }));
}

export async function revokeLinks({ tx, record }: Change, where: Prisma.LinkWhereInput): Promise<number> {
  const links = await tx.link.findMany({ where });
  for (const link of links) record('link.revoked', link.email ?? link.role, { before: auditFieldsOf(link) });
  return (await tx.link.deleteMany({ where })).count;
}

/** Makes a one-time link. A setup link or a reset link replaces the one before it. */
export function issueLink(context: LinkContext, request: LinkRequest): Promise<IssuedLink> {
  const { purpose, role, email, userId, team } = request;
  const token = newSecret();
  async function issue({ tx, at, record }: Change) {
    await requireTeam(tx, team);
    if (purpose !== 'invitation') await tx.link.deleteMany({ where: { purpose, userId } });
    else if (email) await refuseTakenEmail(tx, email);
    const expiresAt = addMs(at, VALID_DAYS[purpose] * DAY_MS);
    const made = { id: newId('lnk'), tokenHash: hashSecret(token), createdBy: context.actor.personId, createdAt: at };
    const byTeamAdmin = !authorize(context.actor, 'administer', INSTALL);
    const link = await tx.link.create({ data: { ...made, ...request, byTeamAdmin, expiresAt } });
    record('link.created', email ?? role, { after: auditFieldsOf(link) });
    return { id: link.id, url: `${context.origin}/join#${token}`, expires_at: expiresAt.toISOString() };
  }
  return adminChange(context, issue, { team });
}

export function createInvitation(context: LinkContext, { role, email, team }: NewInvitation): Promise<IssuedLink> {
  if (team && role === 'member') throw new Refusal('invalid_request', msg('team.member_is_no_role'));
  const grant = team ? { role: 'member', team, teamRole: role } : { role };
  return issueLink(context, { purpose: 'invitation', email, ...grant });
}

/** Version 0.1.0 kept a person's invitations when it removed them. */
async function predatesRemoval(db: Transaction, { email, createdAt }: Row.Link): Promise<boolean> {
  if (!email) return false;
  return (await db.auditEvent.count({ where: { action: 'person.removed', target: email, at: { gt: createdAt } } })) > 0;
}

/** The open invitations to an address, oldest first. */
export async function invitationsTo(db: Transaction, email: string, now: Date): Promise<Row.Link[]> {
  const links = await db.link.findMany({
    where: { purpose: 'invitation', email, expiresAt: { gt: now } },
    orderBy: { createdAt: 'asc' },
  });
  const open: Row.Link[] = [];
  for (const link of links) if (!(await predatesRemoval(db, link))) open.push(link);
  return open;
}

export async function findLink(db: Transaction, token: string, now: Date): Promise<Row.Link> {
  const link = await db.link.findUnique({ where: { tokenHash: hashSecret(token), expiresAt: { gt: now } } });
  if (link && !(await predatesRemoval(db, link))) return link;
  throw new Refusal('link_gone', msg('access.link_gone'));
}

export async function previewLink({ db, now }: ActorContext, { token }: { token: string }): Promise<LinkPreview> {
  const link = await findLink(db, token, now());
  return { purpose: link.purpose as LinkPreview['purpose'], ...grantOf(link), email: link.email };
}

export async function listInvitations({ db, now, actor }: ActorContext): Promise<Page<Invitation>> {
  const teams = teamsWhere(actor, 'administer');
  const links = await db.link.findMany({
    where: { purpose: 'invitation', expiresAt: { gt: now() }, ...(teams && { team: { in: teams } }) },
    orderBy: { createdAt: 'desc' },
  });
  const invitations = links.map((link) => ({
    id: link.id,
    ...grantOf(link),
    email: link.email,
    created_at: link.createdAt.toISOString(),
    expires_at: link.expiresAt.toISOString(),
  }));
  return singlePage(invitations);
}

export async function revokeInvitation(context: ActorContext, { id }: { id: string }): Promise<void> {
  const where = { id, purpose: 'invitation' };
  const link = await context.db.link.findFirst({ where });
  if (!link || !(await adminChange(context, (work) => revokeLinks(work, where), link)))
    throw new Refusal('not_found', msg('access.no_such_invitation'));
}
