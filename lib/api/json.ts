import type { IncomingMessage } from 'node:http';
import { secretMasker } from '@/lib/platform/secrets';
import type { JsonObject } from '@/lib/util/json';
import { stringifyAround } from '@/lib/util/large-json';
import { isLanguage, type Language, localize, Message } from '@/lib/util/message';
import { LANGUAGE_HEADER } from './contract';

/** A replacer for `JSON.stringify`. It reads from `this`, because `toJSON` has already made `value` English. */
const inLanguage = (language: Language) =>
  function (this: JsonObject, key: string, value: unknown): unknown {
    return this[key] instanceof Message ? localize(this[key], language) : value;
  };

/** An answer's body, with its messages in the language that the request asks for. */
export function serializeResponse(answer: unknown, { headers }: IncomingMessage): string {
  const language = headers[LANGUAGE_HEADER];
  const json =
    isLanguage(language) && language !== 'en'
      ? JSON.stringify(answer, inLanguage(language))
      : stringifyAround(answer, 'data');
  // A last check, for a secret that was pasted into a text or logged before it was declared.
  const masker = secretMasker();
  return masker.mayHide(json) ? JSON.stringify(masker.hide(JSON.parse(json))) : json;
}
