import { isObject, withDigits } from './json';
import { storableText } from './storable';

/** What stands in for a sensitive value or a secret. */
export const MASK = '[masked]';

/** A stored input, output or printed text is cut after this many characters. */
export const STORED_CHARS = 32_768;
const PREVIEW_CHARS = 8192;
/** A shorter value is masked only as a whole word, or "1" would blot out every id and date. */
const MIN_SUBSTRING = 4;
const WORD = /[a-z0-9]/i;
const UNSTORABLE_ESCAPE = /\\u(0000|d[89a-f])/;

const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** A value as it reads when a handler prints it plainly, as JSON (Python's escapes all but ASCII) or in a URL. */
function spellings(value: string): string[] {
  const json = jsonEscaped(value);
  const asciiJson = json.replace(/[^ -\x7f]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const url = encodeURIComponent(value.toWellFormed());
  return [value, value.trim(), json, asciiJson, url, url.replaceAll('%20', '+')].filter(Boolean);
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
  let masked = hidden ? '' : text;
  for (let at = 0; hidden && at < text.length; at++) masked += hidden[at] ? (hidden[at - 1] ? '' : MASK) : text[at];
  return storableText(masked);
}

function maskValue(value: unknown, needles: string[]): unknown {
  if (typeof value === 'string') return value === MASK ? value : maskText(value, needles, value.length);
  if (typeof value === 'number' || typeof value === 'bigint') {
    const masked = maskText(String(value), needles, Number.POSITIVE_INFINITY);
    return masked === String(value) ? withDigits('', value) : masked;
  }
  if (Array.isArray(value)) return value.map((item) => maskValue(item, needles));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [maskValue(key, needles), maskValue(child, needles)]),
  );
}

/** Makes the copies that are stored: no known value shows in them, Postgres takes them, and they are bounded. */
export class Masker {
  private readonly needles: string[];

  constructor(values: Iterable<string>) {
    this.needles = [...new Set([...values].flatMap(spellings))];
  }

  text(text: string): string {
    const cut = text.length > STORED_CHARS ? `\n[${text.length - STORED_CHARS} more characters were not stored]` : '';
    return maskText(text, this.needles, STORED_CHARS) + cut;
  }

  value(value: unknown): unknown {
    const json = JSON.stringify(value ?? null, withDigits);
    if (json.length > STORED_CHARS) {
      return {
        $truncated: true,
        bytes: new TextEncoder().encode(json).length,
        preview: maskText(json, this.needles.map(jsonEscaped), PREVIEW_CHARS),
      };
    }
    const present = this.needles.filter((needle) => json.includes(jsonEscaped(needle)));
    return present.length || UNSTORABLE_ESCAPE.test(json) || /\d{16}/.test(json)
      ? maskValue(value, present)
      : (value ?? null);
  }
}
