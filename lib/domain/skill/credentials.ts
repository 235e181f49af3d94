import { Masker } from '@/lib/domain/call/mask';
import { mapValues } from '@/lib/util/collections';
import { isObject } from '@/lib/util/json';
import { type Message, msg } from '@/lib/util/message';
import type { Definition } from './definition';

/** A credential that was typed in place of a secret's name. `where` names its header, parameter or flag. */
interface FoundCredential {
  where: string;
  value: string;
}

const PARTS = ['url', 'headers', 'body', 'command', 'env'];
const NAME = String.raw`[\w-]*(?:key|token|secret|passw(?:or)?d|pwd|auth(?:orization)?|credentials?|signature|cookie)`;
const VALUE = String.raw`(?:(?:bearer|basic|token) +)?(?<value>[^\s&"',;]+)`;
const NAMED = [
  new RegExp(String.raw`(?<![\w-])(?<where>${NAME})["']? *[=:] *["']?${VALUE}`, 'gi'),
  new RegExp(String.raw`(?<![\w-])(?<where>--${NAME}) +${VALUE}`, 'gi'),
];
const IN_URL = /:\/\/[^\s/:@]*:(?<value>[^\s/@{}]+)@/g;
/** Known key prefixes: OpenAI, Anthropic, Stripe, GitHub, GitLab, Slack and Google; and any JWT. */
const PREFIXED = /(?<![\w-])(?<value>(?:sk[-_]|gh[opsu]_|github_pat_|glpat-|xox[abp]-|AIza|eyJ)[\w.-]{16,})/g;

/** An ordinary word such as `postgres` or `created_at` cannot be hidden without hiding normal text too. */
export const looksRandom = (value: string): boolean =>
  value.length >= 16 || (value.length >= 8 && /\d/.test(value) && /[a-z]/i.test(value));

/** Many things are called a key, such as `partition_key`, so most need a long value to be taken for a credential. */
const isCredential = (where: string, value: string): boolean =>
  /(?<!^|^-+|(api|access|secret|private|subscription|app|license)[-_]?)key$/i.test(where)
    ? /^(?=.*\d)[\w+=-]{20,}$/.test(value)
    : looksRandom(value);

function credentialsInText(text: string, part: string): FoundCredential[] {
  const found = new Map<string, string>();
  for (const pattern of [...NAMED, IN_URL, PREFIXED])
    for (const { groups: { where = part, value = '' } = {} } of text.matchAll(pattern))
      if (!found.has(value) && !value.includes('{') && (pattern === IN_URL || isCredential(where, value)))
        found.set(value, where);
  return [...found].map(([value, where]) => ({ where, value }));
}

/**
 * Finds what looks like a credential in the URL, headers, body or command of an HTTP skill or an MCP server. Each is
 * masked only in that place. A URL's host is never masked, so that a reviewer always sees where a skill sends its data.
 */
function inspect<Address>(address: Address): { found: FoundCredential[]; masked: Address } {
  const found: FoundCredential[] = [];
  function mask<Value>(value: Value, text: string, part: string): Value {
    const here = credentialsInText(text, part);
    found.push(...here);
    return new Masker(here.map((one) => one.value)).hide(value);
  }
  function visit(value: unknown, part: string, key = ''): unknown {
    if (typeof value === 'string' && part === 'url') {
      const [, start = '', host = '', rest = value] = /^(\w+:\/\/(?:[^/\\?#]*@)?)([^/\\?#]*)(.*)/s.exec(value) ?? [];
      return mask(start, start, part) + host + mask(rest, rest, part);
    }
    if (typeof value === 'string') return mask(value, key ? `${key}: ${value}` : value, part);
    if (Array.isArray(value))
      return part === 'command' ? mask(value, value.join(' '), part) : value.map((item) => visit(item, part));
    return isObject(value) ? mapValues(value, (inner, name) => visit(inner, part, name)) : value;
  }
  if (!isObject(address)) return { found, masked: address };
  const masked = mapValues(address, (value, part) => (PARTS.includes(part) ? visit(value, part) : value));
  return { found, masked: masked as Address };
}

export const findCredentials = (address: unknown): FoundCredential[] => inspect(address).found;

export const maskAddress = <Address>(address: Address): Address => inspect(address).masked;

export const credentialWarnings = (address: unknown): Message[] =>
  findCredentials(address).map(({ where }) => msg('skill.typed_credential', { field: where }));

export const withoutCredentials = (definition: Definition): Definition => ({
  ...definition,
  remote: maskAddress(definition.remote),
});
