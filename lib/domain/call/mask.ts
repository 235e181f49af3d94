import { getOrCreate } from '@/lib/util/collections';
import { isObject } from '@/lib/util/json';
import { jsonOf } from '@/lib/util/large-json';
import { escapeRegExp } from '@/lib/util/regex';
import { storable, storableText } from '@/lib/util/storable';
import { MASK } from './mask-text';

export { MASK };

/** What replaces the name and the texts of an end user who was erased. */
export const ERASED = '[erased]';

export const SECRET_IN_RESULT = `The result held a secret, which was replaced with ${MASK}.`;

/** A stored input, output or printed text is cut after this many characters. */
export const STORED_CHARS = 32_768;
const PREVIEW_CHARS = 8192;
/** A shorter value is masked only as a whole word, or "1" would mask every id and date. */
const MIN_SUBSTRING = 4;
/** A runner never cuts a text that is shorter than this. */
const MAY_BE_CUT_CHARS = 1000;
/** A pattern has a limited size, and a secret may be a whole file. So the quick look is for the start of each value. */
const QUICK_LOOK_CHARS = 100;
const WORD = /[a-z0-9]/i;
const UNSTORABLE_ESCAPE = /\\u(0000|d[89a-f])/;

const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** The punctuation that URL encoders leave as it is: JavaScript's three, Python's two (as Go's) and PHP's. */
const KEPT_IN_URLS = ["!'()*~", '*', "!'()*~;/?:@&=+$,#", '~', '~/', ''];

function urlEncodedForms(value: string): string[] {
  const known = new Map<string, string>();
  const escaped = (char: string): string =>
    getOrCreate(known, char, () =>
      Array.from(new TextEncoder().encode(char), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join(''),
    );
  return KEPT_IN_URLS.flatMap((kept) => {
    const lower = value.replace(/[^\w.-]/gu, (char) => (kept.includes(char) ? char : escaped(char)));
    const both = [lower, lower.replace(/%../g, (hex) => hex.toUpperCase())];
    return [...both, ...both.map((url) => url.replaceAll('%20', '+'))];
  });
}

/** A value as it reads when a handler prints it plainly, as JSON (Python's escapes all but ASCII, PHP's every `/`) or in a URL. */
function encodedForms(value: string): string[] {
  const json = jsonEscaped(value);
  const asciiJson = json.replace(/[^ -\x7f]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return [value, value.trim(), json, asciiJson, asciiJson.replaceAll('/', '\\/'), ...urlEncodedForms(value)].filter(
    Boolean,
  );
}

/** A long trace masks the same values in every call, and encoding hundreds of them takes milliseconds. */
const knownForms = new Map<string, string[]>();
const KNOWN_FORMS = { values: 5000, valueChars: 128 };

function needlesOf(value: string): string[] {
  if (/^[\w.-]+$/.test(value)) return [value];
  if (value.length > KNOWN_FORMS.valueChars) return encodedForms(value);
  if (knownForms.size >= KNOWN_FORMS.values) knownForms.clear();
  return getOrCreate(knownForms, value, () => [...new Set(encodedForms(value))]);
}

function maskText(whole: string, needles: string[], limit: number): string {
  const text = whole.slice(0, limit);
  let hidden: Uint8Array | undefined;
  for (const needle of needles) {
    // It looks past the limit, so that a value which the cut would halve is found too.
    const haystack = whole.slice(0, limit + needle.length);
    for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + 1)) {
      const touchesWord = WORD.test(whole.charAt(at - 1) + whole.charAt(at + needle.length));
      if (needle.length < MIN_SUBSTRING && WORD.test(needle) && touchesWord) continue;
      hidden ??= new Uint8Array(text.length);
      hidden.fill(1, at, at + needle.length);
    }
  }
  if (!hidden) return text;
  let [masked, end] = ['', 0];
  for (let at = hidden.indexOf(1); at >= 0; at = hidden.indexOf(1, end)) {
    masked += text.slice(end, at) + MASK;
    end = at;
    while (hidden[end]) end++;
  }
  return masked + text.slice(end);
}

/** The beginnings of these values that stand at the end of a line, where a runner may have cut the rest off. */
function cutOffParts(text: string, needles: string[]): string[] {
  const parts = new Set<string>();
  for (const needle of needles) {
    const start = needle.slice(0, MIN_SUBSTRING);
    for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
      let length = start.length;
      while (length < needle.length && text[at + length] === needle[length]) length++;
      if ((text[at + length] ?? '\n') === '\n') parts.add(needle.slice(0, length));
    }
  }
  return [...parts];
}

/** `inNumbers` also masks a value among the digits of a longer number, which in a result would turn a harmless number into text. */
function maskValue(whole: unknown, needles: string[], { inNumbers }: { inNumbers: boolean }): unknown {
  function visit(value: unknown): unknown {
    if (typeof value === 'string') return value === MASK ? value : maskText(value, needles, value.length);
    if (typeof value === 'number' || typeof value === 'bigint') {
      const masked = maskText(String(value), needles, Number.POSITIVE_INFINITY);
      return masked === MASK || (inNumbers && masked !== String(value)) ? masked : value;
    }
    if (Array.isArray(value)) return value.map(visit);
    return isObject(value) ? Object.fromEntries(Object.entries(value).map((entry) => entry.map(visit))) : value;
  }
  return visit(whole);
}

const inJson = (needles: string[], json: string): string[] =>
  needles.filter((needle) => json.includes(jsonEscaped(needle)));

/** Hides known values. `text` and `value` make the copies that are stored: Postgres takes them, and they are bounded. */
export class Masker {
  private readonly own: string[];
  private readonly isEmpty: boolean;
  private pattern?: RegExp;

  /** It also hides what `base` hides. A base is reused, so it can afford to search for many values in one pass. */
  constructor(
    values: Iterable<string>,
    private readonly base?: Masker,
  ) {
    this.own = [...new Set([...values].flatMap(needlesOf))];
    this.isEmpty = !this.own.length && (base?.isEmpty ?? true);
  }

  /** The value itself if it holds nothing to hide, and otherwise a copy that differs only there. */
  hide<Value>(value: Value): Value {
    if (this.isEmpty) return value;
    const json = jsonOf(value);
    const present = inJson(this.needlesFor(json), json);
    const masked = present.length ? (maskValue(value, present, { inNumbers: false }) as Value) : value;
    // A short value may have been found only inside longer words, where it stays.
    return masked === value || jsonOf(masked) === json ? value : masked;
  }

  text(text: string): string {
    const cut = text.length > STORED_CHARS ? `\n[${text.length - STORED_CHARS} more characters were not stored]` : '';
    const parts = text.length < MAY_BE_CUT_CHARS ? [] : cutOffParts(text.slice(0, STORED_CHARS), this.allNeedles());
    return storableText(maskText(text, [...this.needlesFor(text), ...parts], STORED_CHARS)) + cut;
  }

  value(value: unknown): unknown {
    const json = jsonOf(value);
    const needles = this.needlesFor(json.slice(0, STORED_CHARS));
    if (json.length > STORED_CHARS) {
      return {
        $truncated: true,
        bytes: new TextEncoder().encode(json).length,
        preview: storableText(maskText(json, needles.map(jsonEscaped), PREVIEW_CHARS)),
      };
    }
    const present = inJson(needles, json);
    const masked = present.length ? maskValue(value, present, { inNumbers: true }) : (value ?? null);
    return UNSTORABLE_ESCAPE.test(json) || /\d{16}/.test(json) ? storable(masked) : masked;
  }

  /** A quick look at text or JSON, which is false only if there is nothing to hide. */
  mayHide(text: string): boolean {
    if (this.base?.mayHide(text)) return true;
    if (!this.own.length) return false;
    const startsOf = (one: string): string[] => [one, jsonEscaped(one)].map((form) => form.slice(0, QUICK_LOOK_CHARS));
    this.pattern ??= new RegExp([...new Set(this.own.flatMap(startsOf))].map(escapeRegExp).join('|'));
    return this.pattern.test(text);
  }

  private allNeedles(): string[] {
    return [...this.own, ...(this.base?.allNeedles() ?? [])];
  }

  private needlesFor(text: string): string[] {
    return this.base?.mayHide(text) ? [...this.own, ...this.base.needlesFor(text)] : this.own;
  }
}
