import { MessageError, messageOf, Refusal } from './errors';
import { type Message, msg, withPath } from './message';

// These are not in errors.ts, which every runner process loads, because they need the catalogs.

/** What went wrong. An error that is not ours keeps its own words in every language. */
export const reasonOf = (error: unknown): Message =>
  error instanceof MessageError ? error.reason : msg('common.untranslated', { text: messageOf(error) });

export const databaseUnavailable = (): Refusal =>
  new Refusal('database_unavailable', msg('request.database_unavailable'));

/** Refuses a request because of one field, which a form can then mark. */
export function refuseField(path: string, message: Message): never {
  throw new Refusal('invalid_request', withPath({ path, message }), [{ path, message }]);
}
