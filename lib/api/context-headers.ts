import type { IncomingMessage } from 'node:http';
import type { Actor } from '@/lib/domain/access/actor';
import { authorize } from '@/lib/domain/access/authorize';
import type { Catalogue } from '@/lib/gateway';
import { combine } from '@/lib/util/collections';
import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

const MAX_CHARS = 256;
/** MCP's way to put any text in a header. */
const BASE64 = /^=\?base64\?(.*)\?=$/i;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

export interface ContextNames {
  subject?: string | null;
  user?: string | null;
}

function asUtf8(bytes: Buffer): string | null {
  try {
    return UTF8.decode(bytes);
  } catch {
    return null;
  }
}

/** Node reads a header as Latin-1, which is what `fetch` sends for "José". curl sends UTF-8. Null if it is broken. */
function decode(value: string): string | null {
  const encoded = BASE64.exec(value)?.[1];
  if (encoded === undefined) return /[^ -~]/.test(value) ? (asUtf8(Buffer.from(value, 'latin1')) ?? value) : value;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64').replace(/=+$/, '') === encoded.replace(/=+$/, '') ? asUtf8(bytes) : null;
}

function readHeader(request: IncomingMessage, header: string, key: string): string | undefined {
  const given = request.headers[key];
  if (!given) return undefined;
  // Node joins repeated headers with commas, and the result would name nobody.
  const isRepeated = given.includes(',') && request.headersDistinct[key]?.length !== 1;
  const value = decode(String(given));
  if (isRepeated || value === null || value.length > MAX_CHARS || value.includes('\0'))
    throw new Refusal('invalid_request', msg('request.bad_context_header', { header, max: MAX_CHARS }));
  return value || undefined;
}

/** A header that cannot be read is refused: ignoring it would run the call for another user, or in another arm. */
export const readContextHeaders = (request: IncomingMessage): ContextNames => ({
  subject: readHeader(request, 'SkillOps-Subject', 'skillops-subject'),
  user: readHeader(request, 'SkillOps-User', 'skillops-user'),
});

/** Fills in the subject and end user that the request's own fields leave out. */
export function withContextHeaders<Fields extends ContextNames>(
  fields: Fields,
  { subject, user }: ContextNames,
): Fields {
  return subject || user ? combine(fields, { subject: fields.subject ?? subject, user: fields.user ?? user }) : fields;
}

/** The client of a person who has signed in acts only for that person. */
export function requireOwnUser({ grant, email }: Actor, user: ContextNames['user']): void {
  if (grant && user && user !== email) throw new Refusal('forbidden', msg('grant.other_user'));
}

/** A key vouches for any end user. A person acts as themselves, unless they try a skill as its operator. */
export function requireMayActFor(actor: Actor, user: ContextNames['user'], catalogue: Catalogue, skill: unknown): void {
  if (!user || actor.type !== 'person' || user === actor.email) return;
  if (!authorize(actor, 'operate', catalogue.skills.get(catalogue.resolveAlias(String(skill))) ?? null))
    throw new Refusal('forbidden', msg('request.other_user_forbidden'));
}
