// Python, Go and Rust set flags inside a pattern, as in `(?i)`. JSON Schema has no flags, so their effect is spelled out.

/** Flags, the start of a group, a class, an escape, or one character. */
const TOKEN =
  /\(\?[imsu]*(?:-[imsu]+)?[:)]|\((?:\?(?:<?[=!]|<\w+>))?|\[(?:\\.|[^\]\\])*\]|\\(?:[pPu]\{[^}]*\}|k<\w+>|u\w{4}|x\w\w|c\w|.)|./gsu;
const FLAGS = /^\(\?([imsu]*)(?:-([imsu]+))?([:)])$/;
/** JavaScript takes the long s for an s and the Kelvin sign for a k. They would only make a pattern harder to read. */
const RARE_LETTERS = /[\u017f\u212a]/g;

let casedLetters: string | undefined;

/** The letters that a class matches only when case is ignored, with runs written as ranges. */
function otherCases(members: string): string {
  casedLetters ??= Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code))
    .filter((letter) => letter.toLowerCase() !== letter.toUpperCase())
    .join('')
    .replace(RARE_LETTERS, '');
  const exact = new RegExp(`[${members}]`, 'u');
  const letters = casedLetters.match(new RegExp(`[${members}]`, 'giu'))?.filter((letter) => !exact.test(letter)) ?? [];
  const codes = new Set(letters.map((letter) => letter.charCodeAt(0)));
  const isInsideRun = (code: number): boolean => codes.has(code - 1) && codes.has(code + 1);
  return letters
    .map((letter) => (isInsideRun(letter.charCodeAt(0)) ? '-' : letter))
    .join('')
    .replace(/-+/g, '-');
}

function inAnyCase(token: string): string {
  const [, negation = '', inClass] = /^\[(\^?)(.*)\]$/su.exec(token) ?? [];
  if (inClass === undefined && !/^(\p{Cased}|\\[pux].+)$/u.test(token)) return token;
  const members = inClass ?? token;
  const others = otherCases(members);
  // A dash at the end would join the added letters into a range.
  return others ? `[${negation}${members.replace(/\\.|-$/gs, (end) => (end === '-' ? '\\-' : end))}${others}]` : token;
}

function withFlags(token: string, flags: string): string {
  if (token === '.' && flags.includes('s')) return '[\\s\\S]';
  if (token === '^' && flags.includes('m')) return '(?:^|(?<=\\n))';
  if (token === '$' && flags.includes('m')) return '(?=\\n|$)';
  return flags.includes('i') ? inAnyCase(token) : token;
}

/** The same pattern without the flags `i`, `m`, `s` and `u`: `(?i)ok` becomes `[oO][kK]`. It may throw for an invalid pattern. */
export function withoutInlineFlags(pattern: string): string {
  const outer: string[] = [];
  let flags = '';
  return pattern.replace(TOKEN, (token) => {
    const [, on = '', off = '', end] = FLAGS.exec(token) ?? [];
    if (token.startsWith('(') && end !== ')') outer.push(flags);
    if (token === ')') flags = outer.pop() ?? '';
    if (!end) return withFlags(token, flags);
    flags = [...flags, ...on].filter((flag) => !off.includes(flag)).join('');
    return end === ':' ? '(?:' : '';
  });
}
