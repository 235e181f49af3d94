import { MASK } from './mask';

/** Letters, digits and signs in one run, or a number in groups such as "138 0013 8000". */
const TOKEN = /[\w+#@]+(?:(?:[.:/-]|(?<=\d) (?=\d))[\w+@]+)*/g;
/** An email address, four digits or more, or a code such as ORD123. It leaves "2FA", "S3" and "top 10". */
const LOOKS_LIKE_VALUE = /.@.|(?:\d\D*){4}|^[a-z#]\D*\d{3}/i;
const FULL_WIDTH = /[０-９Ａ-Ｚａ-ｚ＠＋－．]/g;

/** Replaces the masks in a phrase, and whatever looks like an order number, a phone number or an email address. */
export const replaceValues = (phrase: string, replacement: string): string =>
  phrase
    .replaceAll(MASK, replacement)
    .replace(FULL_WIDTH, (character) => character.normalize('NFKC'))
    .replace(TOKEN, (token) => (LOOKS_LIKE_VALUE.test(token) ? replacement : token));
