import { emailSchema, type SignOnReason } from './schema';

export type Claims = Record<string, unknown>;

/** Why a sign-on ended without a session. The page explains `reason`, and the log gets the message. */
export class SignOnError extends Error {
  constructor(
    readonly reason: SignOnReason,
    message: string,
  ) {
    super(message);
  }
}

const GOOGLE = 'https://accounts.google.com';
const MAX_NAME_CHARS = 80;

/** A person's groups, or why they are unknown. */
export type ClaimedGroups = { names: string[] } | { problem: string };

/** A claim's name may hold dots, as a URL does. Otherwise dots lead into an object, as in `realm_access.roles`. */
const claimIn = (claims: Claims, name: string): unknown =>
  claims[name] ?? name.split('.').reduce<unknown>((value, key) => Object(value)[key], claims);

export async function claimedGroups(
  claim: string,
  idToken: Claims,
  fetchUserinfo: () => Promise<Claims>,
): Promise<ClaimedGroups> {
  const inToken = claimIn(idToken, claim) ?? null;
  // For a person in over 200 groups, Entra ID sends one of these in place of the list.
  if (inToken === null && (Object(idToken._claim_names)[claim] || (claim === 'groups' && idToken.hasgroups)))
    return { problem: `The provider left out the ${claim} claim, because the person is in too many groups.` };
  const value = inToken ?? claimIn(await fetchUserinfo(), claim) ?? null;
  if (value === null) return { problem: `The provider sent no ${claim} claim.` };
  // Some providers send a single group as a string.
  const names = [value].flat();
  return names.every((name) => typeof name === 'string')
    ? { names: names.filter((name) => !name.includes('\0')) }
    : { problem: `The provider's ${claim} claim is not a list of names.` };
}

/** Entra ID sends `xms_edov` in place of `email_verified`. */
const verificationIn = (claims: Claims): string | undefined =>
  ['email_verified', 'xms_edov'].find((name) => (claims[name] ?? null) !== null);

/**
 * The person's name and address, provided that the provider vouches for the address. The address and its verification
 * are read from the same answer: the ID token, or else userinfo, which is the only place where Okta gives both.
 */
export async function verifiedPerson(
  idToken: Claims,
  fetchUserinfo: () => Promise<Claims>,
): Promise<{ name: string; email: string }> {
  const claims = idToken.email && verificationIn(idToken) ? idToken : await fetchUserinfo();
  const email = emailSchema.safeParse(claims.email ?? idToken.email).data;
  if (!email)
    throw new SignOnError('email_not_found', `the provider sent no valid email claim for the subject ${idToken.sub}.`);
  const verification = claims.email ? verificationIn(claims) : undefined;
  if (!verification) {
    throw new SignOnError(
      'verification_missing',
      `the provider sent ${email} without email_verified. For Entra ID, add the optional claim xms_edov to the ID token.`,
    );
  }
  if (!['true', '1'].includes(String(claims[verification]).toLowerCase()))
    throw new SignOnError('email_not_verified', `the provider has not verified ${email}: ${verification} is false.`);
  // A personal Google account keeps `email_verified` after its owner has lost the mailbox, say by leaving a company.
  if (idToken.iss === GOOGLE && !idToken.hd && !/@(gmail|googlemail)\.com$/.test(email))
    throw new SignOnError('personal_account', `${email} is a personal Google account: its token has no hd claim.`);
  return { email, name: String(claims.name || idToken.name || email).slice(0, MAX_NAME_CHARS) };
}
