// The keys of a SKILL.md that SkillOps does not act on, but keeps for the tools that do.

import { isObject, type JsonObject } from '@/lib/util/json';
import { foldKey } from '../parsing/spelling';

/** Those of the Agent Skills specification, and those that coding agents add. */
export const EXTRA_KEYS = [
  'license',
  'compatibility',
  'allowed-tools',
  'argument-hint',
  'model',
  'user-invocable',
  'context',
  'agent',
  'hooks',
  'metadata',
];

/** An export writes these keys of `metadata` itself. */
export const isOwnMetadata = (key: string): boolean => key === 'version' || key.startsWith('skillops-');

function withoutOwnMetadata(metadata: unknown): unknown {
  if (!isObject(metadata)) return undefined;
  const others = Object.entries(metadata).filter(([key]) => !isOwnMetadata(key));
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

/** The extra keys among `keys`, always in the same order and spelling. Undefined if there are none. */
export function extraFrontmatterIn(keys: unknown): JsonObject | undefined {
  const given = new Map(Object.entries(isObject(keys) ? keys : {}).map(([key, value]) => [foldKey(key), value]));
  given.set('metadata', withoutOwnMetadata(given.get('metadata')));
  const found = EXTRA_KEYS.map((key) => [key, given.get(foldKey(key)) ?? null]).filter(([, value]) => value !== null);
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

const ELLIPSIS = '…';

/** A text of at most `limit` characters, which ends after a whole word. */
export function shortenedTo(limit: number, text: string): string {
  const characters = [...text];
  if (characters.length <= limit) return text;
  const start = characters.slice(0, limit).join('');
  // Chinese has no spaces, so a text with no break near its end is cut anywhere.
  const kept = /^(.*\S)[\s，。；、][^\s，。；、]{0,60}$/su.exec(start)?.[1] ?? characters.slice(0, limit - 1).join('');
  return kept + ELLIPSIS;
}

export const isShortened = (short: unknown, whole: unknown): boolean =>
  typeof short === 'string' &&
  typeof whole === 'string' &&
  short.endsWith(ELLIPSIS) &&
  whole.startsWith(short.slice(0, -1));
