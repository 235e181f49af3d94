/** The limit of RE2. */
const MAX_REPEAT = 1000;
/** One escape, the start of a special group, an empty class, or a counted repeat. */
const SYNTAX = /\\u[\da-fA-F]{4}|\\.|\(\?.|\[\^?\]|\{\d+(?:,\d*)?\}/gs;

/** The same pattern in the syntax that JavaScript, Python and RE2 share, or null if it cannot be written in it. */
export function portablePattern(pattern: string): string | null {
  let isPortable = true;
  const rewritten = pattern.replace(SYNTAX, (token) => {
    if (token.startsWith('\\u') && token.length > 2) {
      const code = Number.parseInt(token.slice(2), 16);
      if (code >= 0xd800 && code <= 0xdfff) isPortable = false;
      return code <= 0xff ? `\\x${token.slice(4)}` : String.fromCharCode(code);
    }
    const repeats = token.startsWith('{') ? (token.match(/\d+/g) ?? []) : [];
    if (/^(\\[pPkcu1-9]|\(\?[^:]|\[)/.test(token) || repeats.some((count) => Number(count) > MAX_REPEAT))
      isPortable = false;
    return token;
  });
  return isPortable ? rewritten : null;
}
