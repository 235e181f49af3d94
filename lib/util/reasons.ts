import { MessageError, messageOf, Refusal } from './errors';
import { type Message, msg, withPath } from './message';

// These are not in errors.ts, which every runner process loads, because they need the catalogs.

/** What went wrong. An error that is not ours keeps its own words in every language. */
export const reasonOf = (error: unknown): Message =>
  error instanceof MessageError ? error.reason : msg('common.untranslated', { text: messageOf(error) });

export const databaseUnavailable = (): Refusal =>
  new Refusal('database_unavailable', msg('request.database_unavailable'));

/** A refusal that names its field, so that a form can mark it. */
export const fieldRefusal = (path: string, message: Message): Refusal =>
  new Refusal('invalid_request', message, [{ path, message }]);

/** Throws such a refusal, with the field's name in front of the message too. */
export function refuseField(path: string, message: Message): never {
  throw new Refusal('invalid_request', withPath({ path, message }), [{ path, message }]);
}
