// What every figure counts, as docs/health.md defines it. A call is a span of the kind `call`, nested ones included.

/** With these codes no skill was run: it is switched off, there is none of that name, or there was no room. */
const REFUSAL_CODES = ['SKILL_DISABLED', 'SKILL_NOT_FOUND', 'OVERLOADED'];

/** With these codes the call needed something of its user: an answer to a question, or a connected account. */
export const needsUser = (code?: string | null): boolean => code === 'INPUT_REQUIRED' || code === 'ACCOUNT_REQUIRED';

/** With these codes the call ended for a reason on its caller's side. Such a span has the kind `cancelled`. */
export const isGivenUp = (code?: string | null): boolean => code === 'CANCELLED' || needsUser(code);

/** In a filter, it stands for the calls that have no version, or no error code. */
export const NONE = '(none)';

const REFUSED = `(error_code IS NOT NULL AND error_code IN (${REFUSAL_CODES.map((code) => `'${code}'`).join(', ')}))`;
const TRIAL = "(source = 'playground' OR dry_run)";

/** Conditions in SQL. Each holds for a row of `spans` and for the row of `rollups` that counts it. */
export const CALL_IS = {
  trial: TRIAL,
  refused: REFUSED,
  /** Only these calls are in the health figures. */
  production: `(NOT ${TRIAL} AND NOT ${REFUSED})`,
  /** It ended in an error, or a fallback had to answer it. */
  failed: `((coalesce(error_code, '') <> '' OR fallback) AND NOT ${REFUSED})`,
  succeeded: "(coalesce(error_code, '') = '' AND NOT fallback)",
};

interface CallCounts {
  calls: number;
  failures: number;
}

export const successRate = ({ calls, failures }: CallCounts): number | null =>
  calls ? (calls - failures) / calls : null;

/** A share from 0 to 1, to the nearest tenth of a percent. Only all is 100%, and only none is 0%. */
export function formatRate(share: number | null): string {
  if (share === null) return '–';
  // The margin makes `1 - 1 / 16` and `15 / 16` round the same way.
  const tenths = Math.round(share * 1000 + 1e-9);
  return `${(share > 0 && share < 1 ? Math.min(999, Math.max(1, tenths)) : tenths) / 10}%`;
}
