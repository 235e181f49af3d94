import { Masker } from './mask';

const CREDENTIAL_HEADER = /auth|key|token|secret|pass|session|credential|signature|jwt/i;
/** A shorter value, such as a language or a version, would hide harmless parts of a result. */
const MIN_IN_RESULTS = 8;

/** A service often repeats a token without its scheme, such as `Bearer`, or repeats one of several values. */
const partsOf = (value: string): string[] => [
  value.replace(/^(bearer|basic|token) +/i, ''),
  ...value.split(/[\s,;]+/).filter((part) => part.length >= 2 * MIN_IN_RESULTS),
];

/** Hides the values of forwarded headers. As with secrets, a `result` keeps a short value that is not named like a credential. */
export function forwardedMasker(headers: Record<string, string>, use: 'result' | 'log', base?: Masker): Masker {
  const hidden = Object.entries(headers).filter(
    ([name, value]) => use === 'log' || value.length >= MIN_IN_RESULTS || CREDENTIAL_HEADER.test(name),
  );
  return new Masker(
    hidden.flatMap(([, value]) => [value, ...partsOf(value)]),
    base,
  );
}
