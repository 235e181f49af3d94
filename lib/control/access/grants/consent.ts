import { teamsWhere } from '@/lib/domain/access/authorize';
import { change } from '@/lib/platform/change';
import type { ActorContext } from '@/lib/platform/context';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';
import type { Session, Sessions } from '../sessions';
import { saveGrant } from './grants';
import type { Consent } from './schema';

type ConsentContext = ActorContext & { session: Session | null; sessions: Sessions; origin: string };

const expired = (): Refusal => new Refusal('invalid_request', msg('grant.request_expired'));

async function readRequest({ db, session, sessions }: ConsentContext, request: string) {
  if (!session) throw new Refusal('forbidden', msg('grant.needs_person'));
  if (!(await sessions.oauth.isSigned(request))) throw expired();
  const query = new URLSearchParams(request);
  const client = await db.oauthClient.findUnique({ where: { clientId: query.get('client_id') ?? '' } });
  if (!client) throw expired();
  return { session, client, redirectUri: query.get('redirect_uri') ?? '' };
}

export async function previewConsent(context: ConsentContext, { request }: { request: string }): Promise<Consent> {
  const { client, redirectUri } = await readRequest(context, request);
  const teams = teamsWhere(context.actor, 'execute');
  return {
    client: client.name,
    redirect_uri: redirectUri,
    email: context.actor.email ?? '',
    may_call_all: teams === null,
    teams: teams ?? [],
  };
}

export async function decideConsent(
  context: ConsentContext,
  { request, allow }: { request: string; allow: boolean },
): Promise<{ redirect_to: string }> {
  const { origin, sessions } = context;
  const { session, client, redirectUri } = await readRequest(context, request);
  // The grant is made first, with its audit event. The library then finds it, and only issues the code.
  if (allow) {
    await sessions.oauth.prepareSigningKey(origin);
    await change(context, async (work) => {
      // The person may have been removed, or their password reset, since this request began.
      if (!(await work.tx.session.count({ where: { id: session.id } }))) throw expired();
      await saveGrant(work, client.clientId, redirectUri);
    });
  }
  const response = await sessions.oauth.send('POST', 'consent', {
    origin,
    address: '',
    headers: { cookie: session.cookieHeader, 'content-type': 'application/json' },
    text: JSON.stringify({ accept: allow, oauth_query: request }),
  });
  if (!response.ok) throw expired();
  return { redirect_to: ((await response.json()) as { url: string }).url };
}
