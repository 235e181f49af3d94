import { sumOf } from './collections';

/** `bad` of `total` trials. */
export interface Trials {
  total: number;
  bad: number;
}

/** Fisher's exact test, one-sided: the chance of at least this many bad trials `after`, if nothing has changed. */
export function fisherExactP(before: Trials, after: Trials): number {
  const [bad, total] = [before.bad + after.bad, before.total + after.total];
  const [least, most] = [Math.max(0, bad - before.total), Math.min(bad, after.total)];
  const mode = Math.floor(((after.total + 1) * (bad + 1)) / (total + 2));
  const ratio = (k: number): number => ((bad - k) * (after.total - k)) / ((k + 1) * (before.total - bad + k + 1));
  // Terms are taken outward from the likeliest count, relative to it, so no factorial is needed.
  let [all, tail] = [0, 0];
  const add = (k: number, term: number): void => {
    all += term;
    if (k >= after.bad) tail += term;
  };
  for (let k = mode, term = 1; k <= most && term > 1e-30; term *= ratio(k++)) add(k, term);
  for (let k = mode - 1, term = 1 / ratio(k); k >= least && term > 1e-30; term /= ratio(--k)) add(k, term);
  return tail / all;
}

/** Benjamini-Hochberg: the largest p-value that counts as a discovery, with this share of them false on average. */
export function falseDiscoveryCutoff(chances: number[], falseShare: number): number {
  return (
    chances
      .toSorted((a, b) => a - b)
      .findLast((chance, index) => chance <= (falseShare * (index + 1)) / chances.length) ?? -1
  );
}

/** The index where a rate most likely rose: the minimum of its cumulative sum (CUSUM) around the mean. */
export function findChangePoint(series: Trials[]): number {
  const rate = sumOf(series.map(({ bad }) => bad)) / sumOf(series.map(({ total }) => total));
  let [excess, lowest, onset] = [0, 0, 0];
  series.forEach(({ total, bad }, index) => {
    if (excess <= lowest) [lowest, onset] = [excess, index];
    excess += bad - rate * total;
  });
  return onset;
}

/** Solves `matrix · x = values` by Cholesky's method. The matrix is positive definite, and given as its lower triangle. */
export function solve(matrix: number[][], values: number[]): number[] {
  const factor: number[][] = [];
  const reduce = (given: number[]): number[] => {
    const row: number[] = [];
    factor.forEach((earlier, column) => {
      let rest = given[column] as number;
      for (let at = 0; at < column; at++) rest -= (earlier[at] as number) * (row[at] as number);
      row.push(rest / (earlier[column] as number));
    });
    return row;
  };
  for (const given of matrix) {
    const row = reduce(given);
    const rest = row.reduce((left, value) => left - value ** 2, given[row.length] as number);
    // Rounding could take it just below zero.
    factor.push([...row, Math.sqrt(Math.max(rest, 1e-9))]);
  }
  const x = reduce(values);
  for (let column = x.length - 1; column >= 0; column--) {
    const row = factor[column] as number[];
    (x[column] as number) /= row[column] as number;
    for (let at = 0; at < column; at++) (x[at] as number) -= (row[at] as number) * (x[column] as number);
  }
  return x;
}
