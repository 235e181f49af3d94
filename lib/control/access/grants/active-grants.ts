import { createLocalJWKSet, decodeJwt, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Actor } from '@/lib/domain/access/actor';
import { ACCESS_TOKEN_PREFIX, AUDIENCE } from '@/lib/domain/access/grant-tokens';
import { personRoleSchema } from '@/lib/domain/access/roles';
import type { Database, Row } from '@/lib/platform/db';
import { Refusal } from '@/lib/util/errors';
import { hashSecret } from '@/lib/util/ids';
import { msg } from '@/lib/util/message';
import { rolesInForce } from '../teams/memberships';
import { rolesTimeLeft } from '../watched-people';

const MAX_VERIFIED = 10_000;

interface LoadedGrant {
  client: string;
  user: Row.User & { memberships: Row.Membership[] };
}

interface AccessClaims {
  grant: string;
  exp: number;
}

/** The grant that a token names. Its signature is not checked, so this is only good for choosing who checks it. */
export function claimedGrantOf(token: string): string | undefined {
  try {
    return String(decodeJwt(token.slice(ACCESS_TOKEN_PREFIX.length)).grant);
  } catch {
    return undefined;
  }
}

/** The grants and their people's roles, in memory, so that checking an access token needs no query. */
export class ActiveGrants {
  private byId = new Map<string, LoadedGrant>();
  private publicKeys = createLocalJWKSet({ keys: [] });
  /** By the token's hash. A signature costs more to check than the rest of a call. */
  private readonly verified = new LRUCache<string, AccessClaims>({ max: MAX_VERIFIED });

  constructor(
    private readonly db: Database,
    private readonly now: () => Date,
  ) {}

  async reload(): Promise<void> {
    const rows = await this.db.oauthConsent.findMany({
      where: { user: { role: { in: personRoleSchema.options } } },
      include: {
        client: { select: { name: true } },
        user: { include: { memberships: { orderBy: { teamName: 'asc' } } } },
      },
    });
    if (rows.length) {
      const keys = await this.db.jwks.findMany({ select: { id: true, publicKey: true } });
      this.publicKeys = createLocalJWKSet({ keys: keys.map((key) => ({ ...JSON.parse(key.publicKey), kid: key.id })) });
    }
    this.byId = new Map(rows.map(({ id, client, user }) => [id, { client: client.name, user }]));
  }

  /** The person of an access token. `catchUp` loads a grant that another server made a moment ago. */
  async requireActor(token: string, catchUp: () => Promise<void>): Promise<Actor> {
    const hash = hashSecret(token);
    let claims = this.verified.get(hash);
    if (!claims) {
      claims = await this.verify(token);
      if (!claims || !this.byId.has(claims.grant)) await catchUp();
      claims ??= await this.verify(token);
      if (claims) this.verified.set(hash, claims);
    }
    const actor = claims && claims.exp * 1000 > this.now().getTime() && this.actorOf(claims.grant);
    if (!actor) throw new Refusal('unauthenticated', msg('grant.token_invalid'));
    return actor;
  }

  /** The grant's person, with the roles that they have now. Undefined if it is revoked. */
  actorOf(id: string): Actor | undefined {
    const grant = this.byId.get(id);
    if (!grant) return undefined;
    const { user, client } = grant;
    return {
      type: 'person',
      id: user.id,
      name: user.name,
      email: user.email,
      role: personRoleSchema.parse(user.role),
      teams: rolesInForce(user.memberships, this.now()),
      personId: user.id,
      grant: { id, client },
    };
  }

  /** How many milliseconds the actor's roles stay as they are: 0 if they have changed, or the grant is revoked. */
  timeLeft(id: string, actor: Actor): number {
    return rolesTimeLeft(this.byId.get(id)?.user, actor, this.now());
  }

  private async verify(token: string): Promise<AccessClaims | undefined> {
    const options = { audience: AUDIENCE, typ: 'at+jwt', algorithms: ['EdDSA'], currentDate: this.now() };
    const verifying = jwtVerify<AccessClaims>(token.slice(ACCESS_TOKEN_PREFIX.length), this.publicKeys, options);
    return (await verifying.catch(() => undefined))?.payload;
  }
}
