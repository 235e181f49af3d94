import { translatePhrases } from '@/lib/apps/console/phrases';
import type { AuditEvent } from '@/lib/domain/audit';
import { isObject } from '@/lib/util/json';
import type { Language } from '@/lib/util/message';
import { nameOf } from '@/lib/util/names';

/** Fields whose values are ours. Any other value may be a user's, such as a team named "admin". */
const ENUMS = ['role', 'origin', 'stage', 'purpose', 'cause', 'action', 'signal', 'on', 'topics', 'format', 'locale'];
/** The target of these actions is a word of ours, and not a name. */
const HAS_OWN_TARGET = /^(evals|scenarios|misses|sample|link)\./;

export const auditTarget = ({ action, target }: AuditEvent, language: Language): string =>
  HAS_OWN_TARGET.test(action) ? nameOf('values', target, language) : target;

/** A person's reason stays as it was typed. */
export const auditReason = ({ actor, reason }: AuditEvent, language: Language): string | null =>
  reason && actor.type === 'system' ? translatePhrases(reason, language) : reason;

/** The value of an event's field, with our keys and words in it translated. */
export function auditValue(field: string, value: unknown, language: Language): unknown {
  if (language === 'en' || field === 'expect_params') return value;
  if (Array.isArray(value)) return value.map((item) => auditValue(field, item, language));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [nameOf('fields', key, language), auditValue(key, inner, language)]),
    );
  const isOurs = typeof value === 'boolean' || (typeof value === 'string' && ENUMS.includes(field));
  return isOurs ? nameOf('values', String(value), language) : value;
}
