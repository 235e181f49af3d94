// Turns security schemes into named secrets.

import { sha256 } from '@/lib/domain/skill/digest';
import type { Placement } from '@/lib/domain/skill/encoding';
import { MessageError } from '@/lib/util/errors';
import type { JsonObject } from '@/lib/util/json';
import { msg } from '@/lib/util/message';
import { listOf, objectOf, resolve, textOf } from './document';
import { checkHeaderName } from './parameters';
import type { SecretChoices } from './schema';
import { isSwagger, schemesFromSwagger } from './swagger';

/** Where one scheme or parameter goes. */
export interface Credential extends Pick<Placement, 'in' | 'style'> {
  /** The scheme or parameter, as the document names it. */
  for: string;
  name: string;
  /** The word before a token, such as `Bearer`. */
  prefix?: string;
}

const AUTHORIZATION = { in: 'header', name: 'Authorization' } as const;
/** These are more than a fixed value in each request. */
const INTERACTIVE = /^(digest|hoba|mutual|negotiate|ntlm|oauth|scram-.*|vapid|dpop|aws4.*)$/;

const upperWords = (text: string): string =>
  text
    .replace(/(?<=[a-z]{2})(?=[A-Z])/g, ' ')
    .toUpperCase()
    .match(/[A-Z\d]+/g)
    ?.join('_')
    .slice(0, 60) ?? sha256(text).slice(0, 6).toUpperCase();

/**
 * The document chooses only the end of the name. With no prefix, the title "OpenAI" and the scheme "api_key" would get
 * the server's own OPENAI_API_KEY.
 */
export function secretNameOf(api: string, scheme: string): string {
  const name = `OPENAPI_${upperWords(api)}_${upperWords(scheme)}`;
  // The ending makes masking treat it as a credential everywhere.
  return /(KEY|TOKEN|SECRET|AUTH)$/.test(name) ? name : `${name}_KEY`;
}

function credentialOf(name: string, scheme: JsonObject): Credential | null {
  const type = textOf(scheme.type).toLowerCase();
  const place = (['header', 'query', 'cookie'] as const).find((one) => one === scheme.in);
  // Amazon's documents describe a signature of the whole request as an API key.
  if (/sigv4/i.test(textOf(scheme['x-amazon-apigateway-authtype']))) return null;
  if (type === 'apikey' && place && textOf(scheme.name))
    return {
      for: name,
      in: place,
      name: place === 'header' ? checkHeaderName(textOf(scheme.name)) : textOf(scheme.name),
    };
  if (type === 'oauth2' || type === 'openidconnect') return { for: name, ...AUTHORIZATION, prefix: 'Bearer' };
  const word = textOf(scheme.scheme);
  if (type !== 'http' || !/^[\w-]+$/.test(word) || INTERACTIVE.test(word.toLowerCase())) return null;
  if (word.toLowerCase() === 'basic') return { for: name, ...AUTHORIZATION, style: 'basic' };
  return { for: name, ...AUTHORIZATION, prefix: word.toLowerCase() === 'bearer' ? 'Bearer' : word };
}

/** The credentials of one of the operation's alternatives: one that the person named, or else one that does not expire. */
export function credentialsOf(root: JsonObject, operation: JsonObject, choices: SecretChoices): Credential[] {
  const all = isSwagger(root) ? schemesFromSwagger(root) : objectOf(objectOf(root.components).securitySchemes);
  const schemeOf = (name: string): JsonObject => resolve(root, all[name]);
  const isChosen = (name: string): boolean => Object.hasOwn(choices, name);
  const costOf = (names: string[]): number => {
    if (names.some(isChosen)) return names.every((name) => choices[name] === null) ? 2 : -1;
    return names.length
      ? Number(names.some((name) => /^(oauth2|openIdConnect)$/.test(textOf(schemeOf(name).type))))
      : 3;
  };
  const alternatives = listOf(operation.security ?? root.security)
    .map((one) => Object.keys(objectOf(one)))
    .sort((a, b) => costOf(a) - costOf(b));
  const usable = alternatives
    .map((names) => names.filter((name) => choices[name] !== null).map((name) => credentialOf(name, schemeOf(name))))
    .find((credentials) => credentials.every((one) => one !== null));
  if (usable || !alternatives.length) return usable ?? [];
  const scheme = alternatives[0]?.find((name) => !credentialOf(name, schemeOf(name))) ?? '';
  throw new MessageError(
    msg(Object.hasOwn(all, scheme) ? 'openapi.unknown_security' : 'openapi.undefined_security', { scheme }),
  );
}
